//! Gets an answer in spite of errors: by working around a quirk, then by retries with backoff, then from a fallback.

use std::time::Duration;

use async_trait::async_trait;
use toolkeep_core::model::{Error, OnProgress, Progress, Provider, Reply, Request};

use crate::failure::{Failure, Kind};
use crate::quirks::{QuirkCache, Quirks, Workaround, with_fitting_pictures};

const RETRIES: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(400);
/// A server that asks for a longer wait is treated as unavailable.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// The most forms in which one request is sent.
const MAX_VARIANTS: usize = 8;

/// A protocol's client, which makes one attempt at a time.
#[async_trait]
pub(crate) trait Client: Send + Sync {
    /// Sends `request` as `quirks` demand, and adds to them what the reply shows.
    async fn attempt(
        &self,
        request: Request<'_>,
        quirks: &mut Quirks,
        progress: OnProgress<'_>,
    ) -> Result<Reply, Failure>;
    /// The ways in which its requests can be changed.
    fn workarounds(&self) -> &'static [Workaround];
    async fn context_window(&self, model: &str) -> Option<u64>;
    async fn models(&self) -> Result<Vec<String>, Failure>;
    fn address(&self) -> &str;
}

pub(crate) struct Retrying {
    client: Box<dyn Client>,
    quirks: QuirkCache,
    fallbacks: Vec<String>,
}

impl Retrying {
    pub(crate) fn new(client: Box<dyn Client>, quirks: QuirkCache, fallbacks: Vec<String>) -> Self {
        Self { client, quirks, fallbacks }
    }

    /// Changes the request for as long as the server's errors suggest a way. A change is remembered once it has worked.
    async fn adapt(&self, request: Request<'_>, progress: OnProgress<'_>) -> Result<Reply, Failure> {
        let known = self.quirks.get(request.model);
        let mut quirks = known.clone();
        quirks.reconsider_pictures(request);
        let mut tried = Vec::new();
        let reply = loop {
            let messages = with_fitting_pictures(request.messages, &quirks).await;
            let sent = Request { messages: &messages, ..request };
            let failure = match self.client.attempt(sent, &mut quirks, progress).await {
                Ok(reply) => break reply,
                Err(failure) => failure,
            };
            let answers = quirks.answers_to(&failure, sent, self.client.workarounds());
            tried.push(quirks);
            quirks = match answers.into_iter().find(|answer| !tried.contains(answer)) {
                Some(answer) if tried.len() < MAX_VARIANTS => answer,
                _ => return Err(failure),
            };
            if quirks.takes_no_pictures() && !tried.iter().any(Quirks::takes_no_pictures) {
                let model = request.model;
                progress(Progress::Notice(&format!("the model {model} takes no images, so it gets a note instead")));
            }
        };
        if quirks != known {
            self.quirks.set(request.model, &quirks);
        }
        Ok(reply)
    }

    async fn persist(&self, request: Request<'_>, progress: OnProgress<'_>) -> Result<Reply, Failure> {
        let mut retries = 0;
        loop {
            let failure = match self.adapt(request, progress).await {
                Err(failure) if retries < RETRIES => failure,
                done => return done,
            };
            // Jitter keeps chats that failed together from returning together.
            let backoff = (FIRST_BACKOFF * 2u32.pow(retries)).mul_f64(1.0 + fastrand::f64() / 4.0);
            let wait = match failure.kind {
                Kind::Passing(None) | Kind::Internal | Kind::Unreachable => backoff,
                Kind::Passing(Some(asked)) if asked <= LONGEST_WAIT => asked,
                _ => return Err(failure),
            };
            let cause = failure.message.rsplit_once(". ").map_or(&*failure.message, |(cause, _)| cause);
            progress(Progress::Restart(&format!("{cause}; trying again in {:.1} s", wait.as_secs_f64())));
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }
}

#[async_trait]
impl Provider for Retrying {
    async fn complete(&self, request: Request<'_>, progress: OnProgress<'_>) -> Result<Reply, Error> {
        let mut fallbacks = self.fallbacks.iter().filter(|model| *model != request.model);
        let mut model = request.model;
        loop {
            let mut failure = match self.persist(Request { model, ..request }, progress).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            failure.message = format!("no answer from the model {model}: {}", failure.message);
            if is_stale_reasoning(&failure, request) {
                return Err(Error::ReasoningRefused(failure.message));
            }
            match (&failure.kind, fallbacks.next()) {
                // A fallback's smaller window says nothing about the model that was asked for.
                (Kind::Overflow(_), _) if model != request.model => {
                    return Err(Error::Overflow { window: None, cause: failure.message });
                }
                (Kind::Overflow(_) | Kind::Unreachable, _) | (_, None) => return Err(failure.into()),
                (_, Some(next)) => model = next,
            }
            progress(Progress::Restart(&format!("{}. Falling back to {model}", failure.message)));
        }
    }

    async fn context_window(&self, model: &str) -> Option<u64> {
        self.client.context_window(model).await
    }

    async fn models(&self) -> Result<Vec<String>, Error> {
        Ok(self.client.models().await?)
    }

    fn address(&self) -> &str {
        self.client.address()
    }
}

/// Reasoning that another model or key made is one session's trouble, and no quirk of the server.
fn is_stale_reasoning(failure: &Failure, request: Request<'_>) -> bool {
    let has_reasoning = request.messages.iter().any(|message| message.echo.is_some());
    failure.kind == Kind::Rejected && has_reasoning && failure.complaint.is_about_reasoning()
}

impl From<Failure> for Error {
    fn from(Failure { kind, message, .. }: Failure) -> Self {
        match kind {
            Kind::Overflow(window) => Self::Overflow { window, cause: message },
            Kind::Rejected | Kind::Filtered | Kind::Internal => Self::Rejected(message),
            Kind::Unauthorized => Self::Unauthorized(message),
            Kind::HeaderNeeded(name) => Self::HeaderNeeded { name, cause: message },
            Kind::Unreachable | Kind::Passing(_) | Kind::Lasting => Self::Failed(message),
        }
    }
}
