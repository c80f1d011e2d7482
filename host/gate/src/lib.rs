//! The one path that every tool call takes, whoever makes it:
//!
//! validate the arguments → work out the effects → allow, ask or refuse → run under a deadline →
//! redact secrets → write the audit record.

mod approval;
mod arguments;
pub mod audit;
mod bounds;
mod coerce;
mod search;
pub mod standing;
mod toolbox;
mod unknown;
pub mod urls;
pub mod written;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use async_trait::async_trait;
use futures::FutureExt;
use serde_json::Value;
use toolkeep_config::Config;
use toolkeep_core::{Approval, Caller, Context, Denied, Dispatch, Effects, Leave, Outcome, Redactor, Status, deadline};
use toolkeep_secrets::Secrets;
use toolkeep_store::Store;

use crate::approval::Approvals;
pub use crate::arguments::{MAX_ARGUMENT_BYTES, check_schema};
use crate::audit::{Log, Pending};
pub use crate::toolbox::{Entry, Toolbox, Tools};

const MAX_ASKS: u32 = 3;

/// Runs calls. A call that fails is an [`Outcome`] like any other, never an error.
pub struct Gate {
    toolbox: Toolbox,
    approvals: Approvals,
    secrets: Arc<Secrets>,
    log: Arc<Log>,
}

/// Why a call gave no result.
struct Stop(Status, String);

impl Gate {
    /// A gate to the tools in `toolbox`.
    pub fn new(toolbox: Toolbox, config: &Config, secrets: Arc<Secrets>, store: Store) -> Arc<Self> {
        Arc::new(Self { toolbox, approvals: Approvals::new(config, &store), secrets, log: Log::new(store) })
    }

    /// The tools that can be called now.
    pub async fn tools(&self) -> Result<Arc<Tools>> {
        self.toolbox.current().await
    }

    /// Finds every secret that toolkeep knows.
    pub fn redactor(&self) -> Result<Arc<Redactor>> {
        self.secrets.redactor()
    }

    /// Writes the audit records that are still batched.
    pub fn flush(&self) -> Result<()> {
        self.log.flush()
    }

    /// Calls the tool `name` among `tools`.
    pub async fn call(self: &Arc<Self>, tools: &Tools, name: &str, args: &str, caller: &Caller) -> Outcome {
        let redactor = match self.log.check_room().and_then(|()| self.redactor()) {
            Ok(redactor) => redactor,
            Err(error) => return unrecorded(&error),
        };
        let mut record = self.log.begin(name, args, caller, redactor.clone());
        let (status, text) = match self.steps(tools, name, args, caller, &mut record).await {
            Ok(text) => (Status::Ok, text),
            Err(Stop(status, text)) => (status, text),
        };
        // The call may have made another secret known.
        let redactor = self.redactor().unwrap_or(redactor);
        let text = redactor.redact(text).into_owned();
        let report = record.finish(status, &text, redactor);
        Outcome { status, text, report }
    }

    async fn steps(
        self: &Arc<Self>,
        tools: &Tools,
        name: &str,
        args: &str,
        caller: &Caller,
        record: &mut Pending,
    ) -> Result<String, Stop> {
        let invalid = |error: anyhow::Error| match error.downcast::<Denied>() {
            Ok(denied) => Stop(Status::Denied, denied.0),
            Err(error) => Stop(Status::Invalid, format!("{error:#}")),
        };
        let entry = tools.find(name).map_err(invalid)?;
        let (parsed, effects) = entry.prepare(args, caller).map_err(invalid)?;
        let args = Value::to_string(&parsed);
        record.set_arguments(&args);

        let (on_start, caller) =
            (&caller.on_start, Caller { pauses: caller.pauses.inner(), on_start: None, ..caller.clone() });
        let context = Context { caller, gate: self.clone(), report: record.report() };
        let admitted = async {
            let effects = self.admit(entry, &parsed, effects, &context).await?;
            let unrecorded =
                |error| Stop(Status::Failed, format!("not run, since it could not be recorded first: {error:#}"));
            on_start.iter().try_for_each(|tell| tell()).map_err(unrecorded)?;
            if effects.outside {
                record.write_ahead().await.map_err(unrecorded)?;
            }
            for run in context.caller.unattended.iter().filter(|_| effects.ordered) {
                run.has_acted.store(true, Relaxed);
            }
            run(entry, &args, &effects, &context).await
        };
        let cancel = &context.caller.cancel;
        match cancel.run_until_cancelled(admitted).await {
            Some(Ok(text)) => Ok(text),
            // A tool that notices the stop before we do fails because of it.
            Some(Err(stop)) if !cancel.is_cancelled() => Err(stop),
            _ => Err(Stop(Status::Cancelled, "Stopped by the user before it finished.".into())),
        }
    }

    /// Asks until what the owner approved is still what would run, and returns those effects.
    async fn admit(
        &self,
        entry: &Entry,
        args: &Value,
        mut effects: Effects,
        context: &Context,
    ) -> Result<Effects, Stop> {
        let (tool, denied) = (entry.tool(), |denied: Denied| Stop(Status::Denied, denied.0));
        context.report.lock().approval = effects.covered_by;
        for _ in 0..MAX_ASKS {
            let Some(shown) = effects.approval else { return Ok(effects) };
            let leave = self.approvals.seek(tool.name(), &shown, context).await.map_err(denied)?;
            effects =
                entry.effects(args, &context.caller).map_err(|error| Stop(Status::Failed, format!("{error:#}")))?;
            if effects.approval.as_ref().is_none_or(|now| now.action == shown.action) {
                self.approvals.remember(leave, tool.name(), &shown, &context.caller);
                context.report.lock().approved = Some(shown.action);
                return Ok(effects);
            }
            let changed = |now: &mut Approval| now.reason.insert_str(0, "it has changed since you were asked, and ");
            effects.approval.as_mut().map(changed);
        }
        Err(Stop(
            Status::Denied,
            format!("Denied: what {} would do kept changing while the owner was asked.", tool.name()),
        ))
    }
}

async fn run(entry: &Entry, args: &str, effects: &Effects, context: &Context) -> Result<String, Stop> {
    let name = entry.tool().name();
    let call = AssertUnwindSafe(entry.tool().call_with(args, context)).catch_unwind();
    let failure = match deadline::within(effects.timeout, || context.caller.pauses.total(), call).await {
        Some(Ok(Ok(text))) => return Ok(text),
        Some(Ok(Err(error))) if error.is::<Denied>() => return Err(Stop(Status::Denied, error.to_string())),
        Some(Ok(Err(error))) => format!("{error:#}"),
        Some(Err(_panic)) => format!("{name} crashed; this is a fault in toolkeep"),
        None => format!("{name} did not finish within {} s and was stopped", effects.timeout.as_secs()),
    };
    Err(Stop(Status::Failed, failure))
}

fn unrecorded(error: &anyhow::Error) -> Outcome {
    Outcome { status: Status::Failed, text: format!("{error:#}"), report: Default::default() }
}

#[async_trait]
impl Dispatch for Gate {
    async fn dispatch(self: Arc<Self>, name: &str, args: &str, caller: &Caller) -> Outcome {
        match self.tools().await {
            Ok(tools) => self.call(&tools, name, args, caller).await,
            Err(error) => unrecorded(&error),
        }
    }

    async fn approve(&self, tool: &str, approval: &Approval, context: &Context) -> Result<(), Denied> {
        let leave = self.approvals.seek(tool, approval, context).await?;
        self.approvals.remember(leave, tool, approval, &context.caller);
        Ok(())
    }

    async fn seek(&self, tool: &str, approval: &Approval, context: &Context) -> Result<Leave, Denied> {
        self.approvals.seek(tool, approval, context).await
    }
}
