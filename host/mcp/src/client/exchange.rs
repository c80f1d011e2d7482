//! One call's dealings with a server: its requests, and the progress, the forms and the traffic that come of them.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use rmcp::model::{
    ClientRequest, ElicitRequestParams, ElicitResult, ElicitationAction, InputRequest, InputRequiredResult,
    InputResponses, ProgressNotificationParam, ProgressToken, ServerResult,
};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::sync::{broadcast, mpsc};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use toolkeep_core::deadline;
use toolkeep_core::text::one_line;
use toolkeep_exec::confine::Confinement;
use toolkeep_gate::Context;

use super::errors::{failure, lacked_token};
use super::handler::FormRequest;
use super::keeper::Keeper;
use super::server::Server;
use super::{consent, form};

/// After a call has timed out, a server that is silent for this long too is stuck.
const SIGN_OF_LIFE: Duration = Duration::from_secs(2);
const MAX_ROUNDS: usize = 20;
const RESUME_AFTER: Duration = Duration::from_millis(500);
/// With more forms than this in one call, a server could wear the owner down.
const MAX_FORMS: usize = 10;
const PROGRESS_AT_MOST_EVERY: Duration = Duration::from_secs(1);
const MAX_PROGRESS_CHARS: usize = 200;
const OUTCOME_UNKNOWN: &str = "The call may or may not have taken effect, and was not repeated";
const NOT_OFFERED: &str =
    "the server wants a model, a list of roots or a task for this call, which toolkeep does not offer";

pub(super) struct Exchange<'a> {
    server: &'a Server,
    context: &'a Context,
    peer: Peer<RoleClient>,
    /// Ends the connection, so that another is made.
    end: CancellationToken,
    forms_shown: AtomicUsize,
    _traffic: ReportsTraffic<'a>,
}

/// Puts the server's traffic into the call's report, however the call ends.
struct ReportsTraffic<'a>(&'a Server, &'a Context);

impl Drop for ReportsTraffic<'_> {
    fn drop(&mut self) {
        let Self(server, context) = self;
        server.traffic.move_to(&mut context.report.lock(), &server.name, &server.fingerprint());
    }
}

/// Dropping this tells the server to stop the request, since nobody waits for its answer any more.
struct Unanswered(Option<RequestHandle<RoleClient>>);

impl Drop for Unanswered {
    fn drop(&mut self) {
        if let Some(request) = self.0.take() {
            tokio::spawn(request.cancel(None));
        }
    }
}

impl<'a> Exchange<'a> {
    /// Connects, after asking the owner if the server may not run yet.
    pub(super) async fn begin(keeper: &'a Arc<Keeper>, context: &'a Context) -> Result<Self> {
        let server = &keeper.server;
        consent::obtain(server, context).await?;
        // The label comes first, since an error holds the server's words too.
        context.label_result(server.origin());
        let traffic = ReportsTraffic(server, context);
        let (peer, end) =
            keeper.peer().await.map_err(|error| report_missing_token(server, context).unwrap_or(error))?;
        for opened in server.opened.lock().iter() {
            let access = if opened.is_writable { "write" } else { "read" };
            context.report.lock().folders.push(format!("{} ({access})", opened.path.display()));
        }
        Ok(Self { server, context, peer, end, forms_shown: AtomicUsize::new(0), _traffic: traffic })
    }

    /// Sends `request`, and waits for its final result. The time that the owner takes over a form does not count.
    pub(super) async fn request(&self, request: ClientRequest) -> Result<ServerResult> {
        let Server { name, settings, .. } = self.server;
        let seconds = settings.timeout_secs;
        let paused = || self.context.caller.pauses.total();
        if let Some(result) = deadline::within(Duration::from_secs(seconds.into()), paused, self.rounds(request)).await
        {
            return result;
        }
        if timeout(SIGN_OF_LIFE, self.peer.list_tools(None)).await.is_err() {
            self.end.cancel();
        }
        bail!(
            "the server gave no answer within {seconds} s (mcp.{name}.timeout_secs), and was told to stop. {OUTCOME_UNKNOWN}"
        )
    }

    /// `error` with its cause, if that is that a confined server tried to connect without the proxy.
    pub(super) fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        match Confinement::explain_network_error(&error.to_string()) {
            Some(cause) if self.server.is_confined() => anyhow!("{error}\n{cause}"),
            _ => error,
        }
    }

    /// A server may put a request off, and have it sent again with the state that it gave and the answers to its forms.
    async fn rounds(&self, mut request: ClientRequest) -> Result<ServerResult> {
        for _ in 0..MAX_ROUNDS {
            match self.send(request.clone()).await.map_err(|error| self.failure(error))? {
                ServerResult::InputRequiredResult(required) => self.supply(required, &mut request).await?,
                ServerResult::CreateTaskResult(_) => bail!(NOT_OFFERED),
                result => return Ok(result),
            }
        }
        bail!("the server has put this call off {MAX_ROUNDS} times")
    }

    async fn supply(&self, required: InputRequiredResult, request: &mut ClientRequest) -> Result<()> {
        let mut answers = InputResponses::new();
        for (key, input) in required.input_requests.unwrap_or_default() {
            let InputRequest::Elicitation(form) = input else { bail!(NOT_OFFERED) };
            answers.insert(key, serde_json::to_value(self.fill_in(form.params).await)?);
        }
        if answers.is_empty() {
            // With neither, the same request would run a second time.
            ensure!(required.request_state.is_some(), NOT_OFFERED);
            sleep(RESUME_AFTER).await;
        }
        let (responses, state) = match request {
            ClientRequest::CallToolRequest(call) => (&mut call.params.input_responses, &mut call.params.request_state),
            ClientRequest::GetPromptRequest(get) => (&mut get.params.input_responses, &mut get.params.request_state),
            ClientRequest::ReadResourceRequest(read) => {
                (&mut read.params.input_responses, &mut read.params.request_state)
            }
            _ => bail!(NOT_OFFERED),
        };
        *responses = Some(answers).filter(|answers| !answers.is_empty());
        *state = required.request_state;
        Ok(())
    }

    async fn send(&self, request: ClientRequest) -> Result<ServerResult, ServiceError> {
        let progress = self.server.incoming.progress();
        let forms = self.server.incoming.forms();
        let handle = self.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
        let token = handle.progress_token.clone();
        let mut unanswered = Unanswered(None);
        let answer = tokio::select! {
            biased;
            answer = &mut unanswered.0.insert(handle).rx => answer,
            never = self.show_progress(progress, token) => match never {},
            never = self.answer_forms(forms) => match never {},
        };
        unanswered.0 = None;
        answer.unwrap_or(Err(ServiceError::TransportClosed))
    }

    async fn show_progress(
        &self,
        mut updates: broadcast::Receiver<ProgressNotificationParam>,
        token: ProgressToken,
    ) -> Infallible {
        let mut next_at = Instant::now();
        loop {
            // The server holds the sender, so an error only means that some updates were skipped.
            let Ok(update) = updates.recv().await else { continue };
            if update.progress_token == token && Instant::now() >= next_at {
                next_at = Instant::now() + PROGRESS_AT_MOST_EVERY;
                (self.context.caller.progress)(&self.progress_line(update));
            }
        }
    }

    fn progress_line(
        &self,
        ProgressNotificationParam { progress, total, message, .. }: ProgressNotificationParam,
    ) -> String {
        let amount = match total {
            Some(total) if total > 0.0 => format!("{:.0}%", (progress / total * 100.0).clamp(0.0, 100.0)),
            _ => progress.to_string(),
        };
        let words = self.server.redacted(message.unwrap_or_default());
        one_line(&format!("{}: {amount} {words}", self.server.name), MAX_PROGRESS_CHARS)
    }

    async fn answer_forms(&self, mut forms: mpsc::Receiver<FormRequest>) -> Infallible {
        while let Some((form, mut way_back)) = forms.recv().await {
            tokio::select! {
                answer = self.fill_in(form) => drop(way_back.send(answer)),
                // The server has withdrawn the form.
                () = way_back.closed() => {}
            }
        }
        std::future::pending().await
    }

    async fn fill_in(&self, form: ElicitRequestParams) -> ElicitResult {
        let answer = if self.forms_shown.fetch_add(1, Relaxed) < MAX_FORMS {
            form::fill_in(self.server, form, self.context).await
        } else {
            Err(anyhow!("one call may show only {MAX_FORMS}"))
        };
        answer.unwrap_or_else(|why| {
            self.context
                .report
                .lock()
                .deny(format!("A form of the MCP server {} was cancelled: {why}.", self.server.name));
            ElicitResult::new(ElicitationAction::Cancel)
        })
    }

    fn failure(&self, error: ServiceError) -> anyhow::Error {
        if lacked_token(&error)
            && let Some(error) = report_missing_token(self.server, self.context)
        {
            return error;
        }
        if matches!(
            error,
            ServiceError::TransportClosed | ServiceError::TransportSend(_) | ServiceError::Cancelled { .. }
        ) {
            self.end.cancel();
            return anyhow!("the MCP server {}: {}. {OUTCOME_UNKNOWN}", self.server.name, failure(self.server, error));
        }
        failure(self.server, error)
    }
}

/// Puts the problem with the server's sign-in into the call's report, if there is one, and returns the call's error.
fn report_missing_token(server: &Server, context: &Context) -> Option<anyhow::Error> {
    server.bearer.problem()?.add_to(&mut context.report.lock());
    Some(anyhow!("toolkeep has no token that the MCP server {} takes for this call, so it did not run", server.name))
}
