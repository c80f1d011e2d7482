//! Gets an answer in spite of errors: by working around a quirk, then by retries with backoff, then from a fallback.

use std::time::Duration;

use async_trait::async_trait;
use toolkeep_core::model::{Error, OnProgress, Progress, Provider, Reply, Request};

use crate::client::Client;
use crate::failure::{Failure, Kind, LONGEST_WAIT};
use crate::quirks::{Adapted, Guessing, QuirkCache, Search};

const RETRIES: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(400);

/// What a request is sent for, which decides how hard it is tried.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Answer,
    Probe,
}

/// Makes a [`Provider`] of a protocol's client.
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
    async fn adapt(&self, request: Request<'_>, purpose: Purpose, progress: OnProgress<'_>) -> Result<Reply, Failure> {
        let known = self.quirks.get(request.model);
        let mut quirks = known.clone();
        quirks.reconsider_pictures(request);
        let guessing = match purpose {
            Purpose::Answer => Guessing::Allowed,
            Purpose::Probe => Guessing::Forbidden,
        };
        let mut search = Search::new(self.client.workarounds(), guessing);
        let mut reply = loop {
            let adapted = Adapted::new(request, &quirks).await;
            let failure = match self.client.attempt(adapted.request(), &mut quirks, progress).await {
                Ok(reply) => break reply,
                Err(failure) => failure,
            };
            let took_pictures = !quirks.takes_no_pictures();
            quirks = search.next(quirks, failure, adapted.request())?;
            if took_pictures && quirks.takes_no_pictures() {
                let model = request.model;
                progress(Progress::Notice(&format!("the model {model} takes no images, so it gets a note instead")));
            }
        };
        quirks.restore_arguments(&mut reply.message.calls, request.tools);
        quirks.includes_a_guess |= search.has_guessed();
        if quirks != known {
            self.quirks.set(request.model, &quirks);
        }
        Ok(reply)
    }

    /// Repeats the request, with growing waits, while its failure may pass.
    async fn retry(&self, request: Request<'_>, purpose: Purpose, progress: OnProgress<'_>) -> Result<Reply, Failure> {
        let mut retries = 0;
        loop {
            let failure = match self.adapt(request, purpose, progress).await {
                Err(failure) if retries < RETRIES => failure,
                done => return done,
            };
            // Jitter keeps chats that failed together from returning together.
            let backoff = (FIRST_BACKOFF * 2u32.pow(retries)).mul_f64(1.0 + fastrand::f64() / 4.0);
            let wait = match failure.kind {
                // This counts as a refusal of the request, so even a probe must rule out chance.
                Kind::Internal => backoff,
                _ if purpose == Purpose::Probe => return Err(failure),
                Kind::Transient(None) | Kind::Unreachable => backoff,
                Kind::Transient(Some(asked)) if asked <= LONGEST_WAIT => asked,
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
            let mut failure = match self.retry(Request { model, ..request }, Purpose::Answer, progress).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            failure.message = format!("no answer from the model {model}: {}", failure.message);
            if failure.is_stale_reasoning(request) {
                return Err(Error::ReasoningRefused(failure.message));
            }
            match (&failure.kind, fallbacks.next()) {
                // A fallback's smaller window says nothing about the model that was asked for.
                (Kind::Overflow(_), _) if model != request.model => {
                    return Err(Error::Overflow { window: None, cause: failure.message });
                }
                (Kind::Overflow(_) | Kind::Unreachable, _) | (_, None) => {
                    return Err(failure.into_error(text_bytes(request)));
                }
                (_, Some(next)) => model = next,
            }
            progress(Progress::Restart(&format!("{}. Falling back to {model}", failure.message)));
        }
    }

    async fn probe(&self, request: Request<'_>) -> Result<Reply, Error> {
        Ok(self.retry(request, Purpose::Probe, &|_| ()).await?)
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

/// The size of the prompt, tools, messages and calls in `request`.
fn text_bytes(request: Request<'_>) -> u64 {
    let tools: usize = request.tools.iter().map(|offer| offer.schema.get().len()).sum();
    let texts: usize = request.messages.iter().map(|message| message.text.len()).sum();
    let calls = request.messages.iter().flat_map(|message| &message.calls);
    let arguments: usize = calls.map(|call| call.arguments.len()).sum();
    (request.system.len() + tools + texts + arguments) as u64
}
