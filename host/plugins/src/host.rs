//! toolkeep's side of one call of a plugin.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Result;
use futures::future::BoxFuture;
use tokio_util::task::AbortOnDropHandle;
use toolkeep_core::{Attachment, Caller, Context, FollowUp, RefusedHost, Status};
use toolkeep_packages::permissions::SecretGrant;
use toolkeep_packages::remedies::grant_command;
use toolkeep_sandbox::{Act, Denial, Host, HostError};

use super::leave::Leave;
use super::remedies;
use super::tool::PluginTool;

/// How many plugins' calls may enclose one another.
const MAX_DEPTH: u32 = 4;
const MAX_INDIRECT_CALLS: u32 = 100;

pub(super) struct CallHost {
    pub(super) tool: PluginTool,
    pub(super) context: Context,
    pub(super) may_attach: bool,
    pub(super) secrets: Vec<SecretGrant>,
    /// The folders that it may only read, and that no grant would let it write.
    pub(super) never_writable: Vec<PathBuf>,
    pub(super) leave: Leave,
    /// The caller of the tools that the plugin calls, which counts its prompts.
    pub(super) inner_caller: Caller,
}

impl CallHost {
    pub(super) fn tell(&self, denial: String) {
        self.context.report.lock().deny(denial);
    }

    fn tell_of_refused_secrets(&self, origin: &str, status: u16) {
        for secret in self.secrets.iter().filter(|secret| secret.host.in_full() == origin) {
            let command = secret.replacement(self.tool.setup(), self.tool.skill());
            self.tell(remedies::refused_secret(secret, status, &command));
        }
    }
}

/// Calls a tool as `caller`, from inside the call that `context` belongs to.
pub(super) async fn call_through_gate(
    name: &str,
    args: &str,
    caller: &Caller,
    context: &Context,
) -> Result<String, HostError> {
    let Caller { depth, nested, .. } = caller;
    let made = nested.as_ref().filter(|_| *depth > 1).map_or(0, |nested| nested.calls.fetch_add(1, Relaxed));
    if *depth >= MAX_DEPTH || made >= MAX_INDIRECT_CALLS {
        let why = format!(
            "plugins may call one another only to a depth of {MAX_DEPTH}, and {MAX_INDIRECT_CALLS} times below the first"
        );
        context.report.lock().deny(format!("Denied: {why}."));
        return Err(HostError::Limit(why));
    }
    // As a task, so that nested calls do not pile up on one thread's stack.
    let (gate, caller, name, args) = (context.gate.clone(), caller.clone(), name.to_owned(), args.to_owned());
    let call = tokio::spawn(async move { gate.dispatch(&name, &args, &caller).await });
    let outcome = AbortOnDropHandle::new(call).await.map_err(|error| HostError::Failed(error.to_string()))?;

    context.report.lock().absorb(&outcome.report);
    match outcome.status {
        Status::Ok => Ok(outcome.text),
        Status::Denied => Err(HostError::Denied(outcome.text)),
        Status::Failed | Status::Invalid | Status::Cancelled => Err(HostError::Failed(outcome.text)),
    }
}

impl Host for CallHost {
    fn call_tool<'a>(&'a self, name: &'a str, args: &'a str) -> BoxFuture<'a, Result<String, HostError>> {
        Box::pin(call_through_gate(name, args, &self.inner_caller, &self.context))
    }

    fn permit<'a>(&'a self, act: Act<'a>) -> BoxFuture<'a, bool> {
        Box::pin(
            async move { self.leave.seek(act, &self.tool, &self.context).await.map_err(|why| self.tell(why)).is_ok() },
        )
    }

    fn attach(&self, file_name: &str, _media_type: &str, data: &[u8]) -> Result<(), HostError> {
        if !self.may_attach {
            let (tool, command) = (self.tool.spec(), grant_command(self.tool.skill(), "attachments", ""));
            self.tell(format!(
                "Denied: {} tried to attach a file, which is not granted. To allow it: {command}",
                tool.name
            ));
            return Err(HostError::Denied("attachments are not granted".into()));
        }
        let path = self
            .tool
            .setup()
            .home
            .save_attachment(file_name, data)
            .map_err(|error| HostError::Failed(format!("cannot save the file: {error:#}")))?;
        self.context.report.lock().attachments.push(Attachment { path, ..Attachment::default() });
        Ok(())
    }

    fn answer(&self, method: &str, url: &str, body: &[u8]) -> Option<(u16, Vec<(String, String)>, Vec<u8>)> {
        Some(self.tool.runtime().canned.as_ref()?.answer(method, url, body))
    }

    fn reached(&self, origin: &str) {
        self.context.report.lock().hosts.insert(origin.to_owned());
    }

    fn denied(&self, denial: Denial) {
        if let Denial::Secret(origin, status) = &denial {
            return self.tell_of_refused_secrets(origin, *status);
        }
        if let Denial::Write(folder) = &denial
            && self.never_writable.contains(folder)
        {
            let tool = &self.tool.spec().name;
            return self.tell(format!(
                "Denied: {tool} tried to write in {}, which it may only read. No grant allows that in the inbox, or to \
                 one of a manifest's read_only_tools.",
                folder.display()
            ));
        }
        let (skill, words) = (self.tool.skill(), remedies::denial(self.tool.skill(), &self.tool.spec().name, &denial));
        // A plugin chooses the host, and one with a `*` would grant many.
        if let Denial::Host(origin) | Denial::PrivateAddress(origin) = &denial
            && !origin.contains(['*', '{'])
        {
            let is_private = matches!(denial, Denial::PrivateAddress(_));
            let refused = RefusedHost {
                skill: skill.into(),
                origin: origin.clone(),
                is_private,
                digest: self.tool.digest().into(),
                denial: words.clone(),
            };
            self.context.report.lock().follow_up(FollowUp::Grant(refused));
        }
        self.tell(words);
    }

    fn printed(&self, text: &str) {
        if let Ok(redactor) = self.tool.setup().secrets.redactor() {
            tracing::debug!("{} printed: {}", self.tool.spec().name, redactor.redact(text.trim_end()));
        }
    }

    fn paused(&self) -> Duration {
        self.context.caller.pauses.total()
    }
}
