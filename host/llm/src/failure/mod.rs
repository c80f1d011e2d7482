//! Sorts a provider's errors by what can be done about them.

mod body;
#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;
use toolkeep_core::model::{Error, Request};
use toolkeep_core::text::one_line;

pub(crate) use self::body::{ErrorBody, PictureProblem};

/// A server that asks for a longer wait is treated as down.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// Providers count their limits on tokens by the minute.
const RATE_LIMIT_PERIOD: Duration = Duration::from_secs(60);
/// Hardly any text takes fewer bytes for a token.
const FEWEST_BYTES_PER_TOKEN: u64 = 2;
const USUAL_BYTES_PER_TOKEN: u64 = 3;

/// One attempt that failed.
pub(crate) struct Failure {
    pub(crate) kind: Kind,
    /// The cause and the remedy.
    pub(crate) message: String,
    /// The HTTP status, if the server answered with an error.
    status: Option<u16>,
    /// What the server said, if it answered with an error.
    pub(crate) body: Box<ErrorBody>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// The server cannot be reached, so neither can its other models.
    Unreachable,
    /// The failure may pass by itself. The duration is the wait that the server asked for, if it named one.
    Transient(Option<Duration>),
    /// The server had an internal error. That may pass, or something in the request may cause it every time.
    Internal,
    /// The server objects to something in the request.
    Rejected,
    /// The provider's filters object to what the conversation says.
    Filtered,
    /// The request is larger than the server takes, which is this many tokens if it said.
    Overflow(Option<u64>),
    /// The server refuses the key.
    Unauthorized,
    /// Every request needs this header.
    HeaderNeeded(String),
    /// Asking this model again would fail in the same way.
    Permanent,
}

impl Failure {
    pub(crate) fn new(kind: Kind, message: String) -> Self {
        Self { kind, message, status: None, body: Box::default() }
    }

    /// Reads the error that `url` answered with. `text` has had its secrets redacted.
    pub(crate) fn from_response(url: &str, status: u16, headers: &HeaderMap, text: &str) -> Self {
        let body = ErrorBody::of(text);
        let wait = retry_after(headers).or_else(|| retry_delay(text));
        let kind = kind_of(status, &body, wait);
        let said = one_line(&body.message, 500);
        let said = if said.is_empty() { "no reason given" } else { said.trim_end_matches('.') };
        let message = format!("{url} answered HTTP {status}: {said}. {}", remedy(&kind, status));
        Self { kind, message, status: Some(status), body: body.into() }
    }

    /// Whether the server refuses reasoning that another model or key made. That concerns one session, so it is no
    /// quirk.
    pub(crate) fn is_stale_reasoning(&self, request: Request<'_>) -> bool {
        let has_reasoning = request.messages.iter().any(|message| message.echo.is_some());
        self.kind == Kind::Rejected && has_reasoning && self.body.is_about_reasoning()
    }

    /// Converts the failure of a request of `request_bytes`. The error tells the agent whether to try a smaller one.
    pub(crate) fn into_error(self, request_bytes: u64) -> Error {
        let may_be_too_large = match self.kind {
            Kind::Transient(wait) => wait.is_none_or(|wait| wait <= LONGEST_WAIT),
            Kind::Permanent => self.status.is_some(),
            _ => false,
        };
        if !may_be_too_large {
            return self.into();
        }
        if self.status == Some(429) && self.kind != Kind::Permanent {
            return self.into_rate_limit_error(request_bytes);
        }
        Error::Unavailable { window: None, reset_after: None, cause: self.message }
    }

    /// A small request can also pass a rate limit that earlier ones have nearly used up, and then waiting is the cure.
    fn into_rate_limit_error(self, request_bytes: u64) -> Error {
        let allowance = self.body.token_allowance();
        let most_tokens = self.body.requested_tokens().unwrap_or(request_bytes / FEWEST_BYTES_PER_TOKEN);
        if allowance.is_some_and(|allowance| most_tokens <= allowance) {
            return self.into();
        }
        let blames_earlier_use = self.body.mentions(&["used", "remaining", "already"]);
        let seems_too_large = allowance.is_some_and(|allowance| allowance <= request_bytes / USUAL_BYTES_PER_TOKEN);
        if seems_too_large && !blames_earlier_use {
            return Error::Unavailable { window: allowance, reset_after: None, cause: self.message };
        }
        let was_waited_for = matches!(self.kind, Kind::Transient(Some(_)));
        let reset_after = if was_waited_for { None } else { Some(RATE_LIMIT_PERIOD) };
        Error::Unavailable { window: None, reset_after, cause: self.message }
    }
}

impl From<Failure> for Error {
    fn from(Failure { kind, message, .. }: Failure) -> Self {
        match kind {
            Kind::Overflow(window) => Self::Overflow { window, cause: message },
            Kind::Rejected | Kind::Filtered | Kind::Internal => Self::Rejected(message),
            Kind::Unauthorized => Self::Unauthorized(message),
            Kind::HeaderNeeded(name) => Self::HeaderNeeded { name, cause: message },
            Kind::Unreachable | Kind::Transient(_) | Kind::Permanent => Self::Failed(message),
        }
    }
}

fn kind_of(status: u16, body: &ErrorBody, wait: Option<Duration>) -> Kind {
    if let (400 | 401 | 403, Some(header)) = (status, body.wanted_header()) {
        return Kind::HeaderNeeded(header);
    }
    match status {
        402 => Kind::Permanent,
        _ if body.is_about_billing() => Kind::Permanent,
        // A plan may limit the size of a request, and its error speaks of tokens as one about a key does.
        401 | 403 if body.is_overflow() => Kind::Permanent,
        401 => Kind::Unauthorized,
        403 if body.is_about_access() => Kind::Unauthorized,
        // A firewall in front of a provider refuses some texts with 403.
        403 | 451 => Kind::Filtered,
        400 | 422 if body.is_about_a_filter() => Kind::Filtered,
        // Gemini answers a wrong key with 400.
        _ if body.names("api_key_invalid") => Kind::Unauthorized,
        413 => Kind::Overflow(body.token_limit()),
        429 if body.is_beyond_a_rate_limit() => Kind::Overflow(body.token_limit()),
        429 => Kind::Transient(wait),
        // OpenRouter says with 404 that a model takes no pictures, and OpenAI that it cannot find a piece of reasoning.
        404 if body.picture_problem() == Some(PictureProblem::NoneTaken) => Kind::Rejected,
        404 if body.mentions(&["item"]) => Kind::Rejected,
        300..=399 | 404 | 405 => Kind::Permanent,
        408 | 409 | 503 | 504 | 529 => Kind::Transient(wait),
        _ if body.is_overflow() => Kind::Overflow(body.token_limit()),
        500 | 502 if wait.is_none() => Kind::Internal,
        500.. => Kind::Transient(wait),
        400 | 406 | 415 | 422 => Kind::Rejected,
        _ => Kind::Permanent,
    }
}

fn remedy(kind: &Kind, status: u16) -> String {
    let remedy = match (kind, status) {
        (Kind::HeaderNeeded(name), _) => {
            return format!("Set that header with `toolkeep init --header {name}=VALUE`, or in provider.headers");
        }
        (Kind::Transient(wait), 429) => {
            let wait = wait.map(|wait| format!(" and asks for a wait of {} s", wait.as_secs())).unwrap_or_default();
            return format!("The provider is rate limiting{wait}: try later, or set provider.models.fallback");
        }
        (Kind::Transient(_) | Kind::Internal | Kind::Unreachable, _) => "Try again later, or look at the server's log",
        (Kind::Unauthorized, _) | (Kind::Permanent, 401) => "Check the key in provider.api_key, or run `toolkeep init`",
        (Kind::Overflow(_), _) => "Send a shorter message, or use a model with a higher limit",
        (Kind::Filtered, 403) => "Word it differently or, if every message fails, check the key in provider.api_key",
        (Kind::Filtered, _) => "The provider's filter refused it, so word it differently",
        (Kind::Rejected, _) => "If every message fails, `toolkeep doctor` checks that the model can call tools",
        (Kind::Permanent, 300..=399) => "Set provider.base_url to the address that it redirects to",
        (Kind::Permanent, 400 | 402 | 403 | 429) => "This is a billing problem: add credit at the provider",
        (Kind::Permanent, _) => {
            "Check provider.base_url (most end in /v1) and the model's name; `toolkeep init` lists the models"
        }
    };
    remedy.into()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until_date = || {
        let date = DateTimeParser::new().parse_timestamp(value).ok()?;
        Some(date.duration_since(Timestamp::now()).as_secs_f64().max(0.0))
    };
    Duration::try_from_secs_f64(value.parse().ok().or_else(until_date)?).ok()
}

/// Gemini names the wait in the error's details.
fn retry_delay(text: &str) -> Option<Duration> {
    let json: Value = serde_json::from_str(text).ok()?;
    let json = json.get(0).unwrap_or(&json);
    let error = json.get("error").unwrap_or(json);
    let delay = error["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}
