//! One tool of a server.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use async_trait::async_trait;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;
use tokio::time::{sleep, timeout};
use toolkeep_config::files::real_path;
use toolkeep_core::names::portable;
use toolkeep_core::text::{matches, one_line};
use toolkeep_core::{Approval, Caller, Context, Effects, Mark, Provenance, Tool, function_schema};
use toolkeep_gate::written;

use super::connection::unreachable;
use super::keeper::Server;
use super::listing::{self, Listing, Spec};
use super::result;
use crate::MAX_MESSAGE_BYTES;

/// After a call has timed out, a server that is silent for this long too is stuck.
const SIGN_OF_LIFE: Duration = Duration::from_secs(2);
const LEAST_KEPT_CHARS: usize = 50;
const MAX_ROUNDS: usize = 20;
const RESUME_AFTER: Duration = Duration::from_millis(500);

pub(super) struct McpTool {
    name: String,
    spec: Arc<Spec>,
    server: Arc<Server>,
}

impl Server {
    /// What the model calls its tool `own`.
    pub(super) fn name_for(&self, own: &str) -> String {
        portable(&format!("{}__{own}", self.name))
    }

    /// Whether `tool` is named after it.
    pub(super) fn may_have(&self, tool: &str) -> bool {
        // A name that is not portable has its characters replaced one for one, and may be cut.
        let pairs = format!("{}__", self.name).chars().zip(tool.chars()).take(LEAST_KEPT_CHARS).collect::<Vec<_>>();
        tool.len() > self.name.len().min(LEAST_KEPT_CHARS) + 2
            && pairs.iter().all(|&(own, theirs)| own == theirs || theirs == '_' && !own.is_ascii_alphanumeric())
    }

    fn mark(&self) -> Mark {
        Mark::new(format!("the MCP server {}", self.name))
    }
}

impl McpTool {
    /// Those in `listing` that the config does not hide.
    pub(super) fn all(server: &Arc<Server>, listing: &Listing) -> impl Iterator<Item = Self> {
        let tool =
            |spec: &Arc<Spec>| Self { name: server.name_for(&spec.name), spec: spec.clone(), server: server.clone() };
        listing.tools.iter().flatten().map(tool).filter(|tool| !tool.is_among(&server.settings.hide))
    }

    /// By its own name or by ours.
    fn is_among(&self, patterns: &[String]) -> bool {
        patterns.iter().any(|pattern| {
            [&self.spec.name, &self.name].iter().any(|name| matches(&pattern.to_lowercase(), &name.to_lowercase()))
        })
    }

    /// A server may put a call off, and have it asked for again with the state that it gave.
    async fn exchange(&self, peer: &Peer<RoleClient>, args: &str) -> Result<Result<CallToolResult, ServiceError>> {
        let mut request =
            CallToolRequestParams::new(self.spec.name.clone()).with_arguments(serde_json::from_str(args)?);
        for _ in 0..MAX_ROUNDS {
            match peer.call_tool_once(request.clone()).await {
                Ok(CallToolResponse::Complete(result)) => return Ok(Ok(result)),
                Ok(CallToolResponse::InputRequired(more))
                    if more.request_state.is_some()
                        && more.input_requests.as_ref().is_none_or(|asked| asked.is_empty()) =>
                {
                    request.request_state = more.request_state;
                    sleep(RESUME_AFTER).await;
                }
                Ok(_) => {
                    bail!("the server wants a form, a model or a task for this call, which toolkeep does not offer")
                }
                Err(error) => return Ok(Err(error)),
            }
        }
        bail!("the server has put this call off {MAX_ROUNDS} times")
    }

    /// A program that is pointed at the workspace may put there what a standing approval would run.
    fn note_workspace(&self, args: &str) -> Result<()> {
        let (setup, settings) = (&self.server.setup, &self.server.settings);
        let workspace = real_path(&setup.home.workspace());
        let overlaps = |path: std::path::PathBuf| path.starts_with(&workspace) || workspace.starts_with(&path);
        let is_near = |word: &String| !word.is_empty() && overlaps(real_path(&setup.home.resolve(word)));
        let is_pointed =
            args.contains(&*workspace.to_string_lossy()) || settings.args.iter().chain([&settings.cwd]).any(is_near);
        if settings.url.is_empty() && is_pointed {
            written::record(&setup.store, &workspace, Some(&self.server.mark()))?;
        }
        Ok(())
    }
}

#[async_trait]
impl Tool for McpTool {
    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> &str {
        &self.spec.description
    }

    fn schema(&self) -> Value {
        function_schema(&self.name, self.description(), serde_json::from_str(&self.spec.parameters).unwrap_or_default())
    }

    async fn call(&self, _: &str) -> Result<String> {
        bail!("{} must be called through the gate, which says who is calling", self.name)
    }

    fn provenance(&self) -> Option<Provenance<'_>> {
        Some(Provenance::Server(&self.server.name))
    }

    /// What a server says of a tool, such as that it only reads, is not relied on. Leave holds after the server's own
    /// results, since most tasks take several of its calls and owners who are asked each time approve blindly.
    fn effects(&self, args: &Value, caller: &Caller) -> Result<Effects> {
        let (server, name) = (&self.server, &self.server.name);
        let this = format!("this tool of the MCP server {name} ({})", listing::key(server));
        let is_allowed = caller.has_standing() && self.is_among(&server.settings.allow);
        let first = (!is_allowed).then(|| {
            (
                format!("an MCP tool runs outside the sandbox, and mcp.{name}.allow does not list it"),
                format!("{this}, also after that server's own results"),
            )
        });
        let foreign = caller.mark.as_ref().filter(|mark| **mark != server.mark());
        let second = foreign.map(|mark| (mark.reason(), format!("{this} after untrusted content from elsewhere")));
        let (reasons, rules): (Vec<String>, Vec<String>) = first.into_iter().chain(second).unzip();
        let action = format!("Call {} on the MCP server {name} with {args}", self.spec.name);
        let is_enough = caller.has_standing() && foreign.is_none();
        let setting = is_enough.then(|| format!("add \"{}\" to mcp.{name}.allow", one_line(&self.spec.name, 256)));
        let approval = (!rules.is_empty()).then(|| Approval { action, reason: reasons.join(", and "), rules, setting });
        Ok(Effects {
            approval,
            covered_by: is_allowed.then_some("allowed by the config"),
            ..Effects::OUTSIDE.with_own_deadline()
        })
    }

    async fn call_with(&self, args: &str, context: &Context) -> Result<String> {
        let (server, seconds) = (&self.server, self.server.settings.timeout_secs);
        // Its errors are its words too.
        context.report.lock().mark = Some(server.mark());
        let (peer, end) = server.peer().await?;
        self.note_workspace(args)?;
        let doubt = "The call may or may not have taken effect, and was not repeated";
        let exchange = timeout(Duration::from_secs(seconds.into()), self.exchange(&peer, args));
        let Ok(answer) = exchange.await else {
            if timeout(SIGN_OF_LIFE, peer.list_tools(None)).await.is_err() {
                end.cancel();
            }
            bail!(
                "the server gave no answer within {seconds} s (mcp.{}.timeout_secs), and was told to stop. {doubt}",
                server.name
            )
        };
        match answer? {
            Ok(result) => result::text_of(result, &server.setup.home, context),
            Err(
                lost
                @ (ServiceError::TransportClosed | ServiceError::TransportSend(_) | ServiceError::Cancelled { .. }),
            ) => {
                end.cancel();
                bail!("the MCP server {}: {}. {doubt}", server.name, failure(server, lost))
            }
            Err(error) => Err(failure(server, error)),
        }
    }
}

pub(super) fn failure(server: &Server, error: ServiceError) -> anyhow::Error {
    match error {
        ServiceError::McpError(error) => anyhow!("the server says: {}", error.message),
        ServiceError::TransportSend(error) => unreachable(server, &error),
        ServiceError::TransportClosed | ServiceError::Cancelled { .. } => anyhow!("it ended before it answered"),
        ServiceError::ResponseTooLarge { .. } => {
            anyhow!("its answer is over the limit of {} MiB; ask for less", MAX_MESSAGE_BYTES >> 20)
        }
        other => anyhow!("its answer does not follow the protocol ({other})"),
    }
}
