//! The seam between the agent loop and a model provider.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::value::RawValue;

use crate::Message;

/// One request to a model.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The model's name at its provider.
    pub model: &'a str,
    /// The system prompt.
    pub system: &'a str,
    /// The conversation. It begins with a user's message and holds whole call and result pairs.
    pub messages: &'a [Message],
    /// The tools on offer.
    pub tools: &'a [Offer],
    /// Whether the model may call them. They stay in the request either way, for its cache's sake.
    pub may_call: bool,
}

/// A tool as a request offers it.
#[derive(Clone, Debug)]
pub struct Offer {
    /// The tool's name.
    pub name: String,
    /// Its entry in OpenAI's `tools` array.
    pub schema: Arc<RawValue>,
}

/// A model's whole answer.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// The model that answered, which may be a fallback.
    pub model: String,
    /// The answer without its reasoning. Call ids and arguments are as the model wrote them.
    pub message: Message,
    /// What the provider counted, if it said.
    pub usage: Option<Usage>,
    /// Why the answer is not whole, if it is not.
    pub cut_off: Option<CutOff>,
}

/// What stopped an answer before its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CutOff {
    /// The model's limit on output.
    OutputLimit,
    /// The provider's filter for harmful content.
    ContentFilter,
    /// The provider's filter for published text.
    Recitation,
    /// Anything else that the provider reports.
    Unfinished,
}

impl CutOff {
    /// What the reader is told of it.
    pub fn remark(self) -> &'static str {
        match self {
            Self::OutputLimit => "The answer is cut off, since the model reached its limit on output.",
            Self::ContentFilter => "The answer is cut off, since the provider's content filter stopped it.",
            Self::Recitation => "The answer is cut off, since the provider took it for a recitation of published text.",
            Self::Unfinished => "The answer is cut off, since the provider ended it early.",
        }
    }
}

/// Tokens counted for one request or many.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Usage {
    /// Tokens sent, the cached ones included.
    pub input_tokens: u64,
    /// Tokens that the provider's cache served.
    pub cached_tokens: u64,
    /// Tokens written, reasoning included.
    pub output_tokens: u64,
    /// The price in US dollars, where the provider reports one.
    pub cost: f64,
}

impl Usage {
    /// Input and output together.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens += other.input_tokens;
        self.cached_tokens += other.cached_tokens;
        self.output_tokens += other.output_tokens;
        self.cost += other.cost;
    }
}

/// What happens while a request runs.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// More of the answer.
    Text(&'a str),
    /// The request starts over for this reason, and the text so far is void.
    Restart(&'a str),
    /// Something that the owner should know, such as why the answer will take long.
    Notice(&'a str),
}

/// Receives [`Progress`].
pub type OnProgress<'a> = &'a (dyn Fn(Progress<'_>) + Sync);

/// Why a request got no answer, sorted by what the loop can do about it. Each text names the cause and the remedy.
#[derive(Debug)]
pub enum Error {
    /// The request does not fit the model's context.
    Overflow {
        /// The context's size in tokens, if the provider said.
        window: Option<u64>,
        /// What the provider answered.
        cause: String,
    },
    /// The provider does not take the earlier reasoning that was sent back to it.
    ReasoningRefused(String),
    /// The provider objects to the request, possibly because of something in the conversation.
    Rejected(String),
    /// The provider does not take the key.
    Unauthorized(String),
    /// The provider wants a header that the config does not set.
    HeaderNeeded {
        /// The header's name.
        name: String,
        /// What the provider answered.
        cause: String,
    },
    /// The provider says that it is busy, down or out of credit. Some say that of a request that is only too large.
    Unavailable {
        /// The limit in tokens that the provider named, if the request seems to exceed it.
        window: Option<u64>,
        /// How long a rate limit may take to reset, if one could be the cause and has not been waited for.
        reset_after: Option<Duration>,
        /// What the provider answered.
        cause: String,
    },
    /// Anything else, after retries and fallbacks.
    Failed(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Overflow { cause, .. } => {
                write!(f, "the request does not fit the model's context, even with the history shortened; {cause}")
            }
            Self::ReasoningRefused(cause)
            | Self::Rejected(cause)
            | Self::Unauthorized(cause)
            | Self::HeaderNeeded { cause, .. }
            | Self::Unavailable { cause, .. }
            | Self::Failed(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for Error {}

/// A service that runs models.
#[async_trait]
pub trait Provider: Send + Sync {
    /// Sends `request` and streams the answer's text to `progress`.
    async fn complete(&self, request: Request<'_>, progress: OnProgress<'_>) -> Result<Reply, Error>;

    /// Sends `request` to learn whether its model takes it. It tries no fallback, guesses at no workaround and waits
    /// for no outage to end, so a refusal costs few requests.
    async fn probe(&self, request: Request<'_>) -> Result<Reply, Error>;

    /// Asks how many tokens of context `model` has.
    async fn context_window(&self, model: &str) -> Option<u64>;

    /// The names of the models that it offers.
    async fn models(&self) -> Result<Vec<String>, Error>;

    /// The service's address, without credentials.
    fn address(&self) -> &str;
}
