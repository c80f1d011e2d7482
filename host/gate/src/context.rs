//! What a running call is given: who called, the way to other tools, and the way to the rules for its later steps.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use toolkeep_core::{Denied, Labels, Origin, Report};
use toolkeep_exec::risk::Level;

use crate::action::Action;
use crate::asking::{Asking, denial};
use crate::caller::Caller;
use crate::command::Command;
use crate::gate::Gate;
use crate::permit::{Consent, Permit};
use crate::policy::{Decision, Request, Rule};
use crate::principal::Principal;
use crate::tool::{NO_REASON, Tool, may_hear_why};
use crate::written;

/// One running call.
#[derive(Clone)]
pub struct Context {
    /// Who is calling, with what the call carries.
    pub caller: Caller,
    /// The gate, for a tool that calls other tools.
    pub gate: Arc<Gate>,
    /// What the call has to tell beside its result. It is kept even if the call fails.
    pub report: Arc<Mutex<Report>>,
    pub(crate) tool: Arc<dyn Tool>,
    pub(crate) permit: Arc<Mutex<Permit>>,
}

impl Context {
    /// Who is calling.
    pub fn principal(&self) -> &Principal {
        &self.caller.principal
    }

    /// Says that the result holds untrusted content from `origin`.
    pub fn label_result(&self, origin: Origin) {
        self.report.lock().labels.add(origin);
    }

    /// Says that the result holds something which was stored with `labels`.
    pub fn pass_on_labels(&self, labels: &Labels) {
        self.report.lock().labels.join(labels);
    }

    /// Puts one step of the call to the rules, and to the owner if they say so. A tool uses this for what it learns only
    /// by running, such as that a name leads to a private address.
    pub async fn authorize(&self, step: &Action) -> Result<(), Denied> {
        match self.decide(step) {
            Decision::Allow(rule) => {
                // A step that needs nobody's word leaves the call's own rule in the audit log.
                if Consent::behind(rule).is_some() {
                    self.note_allowed(rule);
                }
                Ok(())
            }
            Decision::Refuse(rule, why) => Err(self.refuse(rule, &why)),
            Decision::Ask(request) => {
                let consent = self.ask(&request, step.summary.as_deref().unwrap_or(self.tool.name())).await?;
                self.asking(&request).remember(consent);
                Ok(())
            }
        }
    }

    /// Fails unless `action`, as the tool describes it at the last moment, needs no approval or is what the owner
    /// approved. Files and settings can change between the question and the work.
    pub fn check_still_approved(&self, action: &Action) -> Result<()> {
        let is_approved = match self.decide(action) {
            Decision::Allow(_) => true,
            Decision::Ask(_) => action.summary.is_some() && action.summary == self.permit.lock().approved_summary,
            Decision::Refuse(rule, why) => return Err(self.refuse(rule, &why).into()),
        };
        ensure!(is_approved, "what it would do has just changed, so nothing was done. Call it again");
        Ok(())
    }

    /// Whether the call needed the owner's word and got it, now or in advance.
    pub fn was_approved(&self) -> bool {
        self.permit.lock().consent.is_some()
    }

    /// Whether an owner has seen what the call does, by typing it or by answering its question.
    pub fn was_seen_by_owner(&self) -> bool {
        self.principal().is_owner_typing() || self.permit.lock().consent == Some(Consent::Once)
    }

    /// The labels to keep with a task that the call makes. The owner's approval of its text clears them.
    pub fn labels_for_job(&self) -> Labels {
        if self.was_approved() {
            return Labels::default();
        }
        let mut labels = self.caller.labels.clone();
        if !self.principal().is_owner() {
            labels.add(Origin::GuestReminder);
        }
        labels
    }

    /// Notes that a plugin with the labels `own` is about to change the real folder `path`.
    pub fn note_folder_change(&self, path: &Path, own: &Labels) -> Result<()> {
        let labels = if own.is_empty() { &self.caller.labels } else { own };
        written::record(&self.gate.setup().store, path, labels)
    }

    /// Notes what `command` means for the `folders` that it can change, just before it starts. Returns whether untrusted
    /// content may be steering it. While `another_is_steered`, the folders can change at any time, so none is cleared.
    pub fn note_command_start(&self, command: &Command, folders: &[&Path], another_is_steered: bool) -> Result<bool> {
        let setup = self.gate.setup();
        let is_approved_with_job = command.needs_cover() && command.is_approved_with_job(self.principal());

        let mut steered_by = Labels::default();
        if command.risk.level > Level::Safe {
            if !is_approved_with_job {
                steered_by.join(&self.caller.labels);
            }
            // A download, or a stranger's script, may leave as much behind as a marked turn.
            steered_by.join(&command.risk.reach.source.clone().into());
        }
        let is_steered = !steered_by.is_empty();

        // What a task's own download leaves behind does not hold up its next run.
        let clears = command.needs_cover() && !another_is_steered && (!is_steered || is_approved_with_job);
        for folder in folders {
            if is_steered {
                written::record(&setup.store, folder, &steered_by)?;
            }
            if clears {
                for scope in command.scopes(self.principal(), setup.config.terminal.permission_mode) {
                    written::clear(&setup.store, folder, &scope)?;
                }
            }
        }
        Ok(is_steered)
    }

    pub(crate) fn decide(&self, action: &Action) -> Decision {
        self.gate.decide(self.tool.name(), action, &self.caller)
    }

    pub(crate) fn note_allowed(&self, rule: Rule) {
        tracing::debug!("the rule {rule} allows it");
        let mut permit = self.permit.lock();
        permit.rule = Some(rule);
        permit.consent = Consent::behind(rule);
    }

    pub(crate) fn refuse(&self, rule: Rule, why: &str) -> Denied {
        tracing::debug!("the rule {rule} refuses it");
        self.permit.lock().rule = Some(rule);
        denial(rule, if may_hear_why(self.principal(), &*self.tool) { why } else { NO_REASON })
    }

    /// Asks the owner, and notes their answer for the audit log.
    pub(crate) async fn ask(&self, request: &Request, summary: &str) -> Result<Consent, Denied> {
        tracing::debug!("the rule {} asks the owner", request.rule);
        self.permit.lock().rule = Some(request.rule);

        let asking = self.asking(request);
        let consent = asking.ask(summary).await;
        tracing::debug!("the answer: {}", consent.as_str());
        self.permit.lock().consent = Some(consent);
        asking.check(consent)?;
        Ok(consent)
    }

    pub(crate) fn asking<'a>(&'a self, request: &'a Request) -> Asking<'a> {
        Asking {
            tool: self.tool.name(),
            request,
            caller: &self.caller,
            approvals: self.gate.approvals(),
            timeout: Duration::from_secs(self.gate.setup().config.approvals.timeout_secs),
        }
    }
}
