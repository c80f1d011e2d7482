//! What a running call is given: who called, the way to other tools, and the way to the rules for its later steps.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use serde_json::Value;
use toolkeep_core::{Denied, Labels, Origin, Report};
use toolkeep_exec::risk::Level;
use toolkeep_journal::{Target, TooLarge};

use crate::action::{Action, Change};
use crate::asking::denial;
use crate::caller::Caller;
use crate::changes::Watches;
use crate::command::Command;
use crate::gate::Gate;
use crate::permit::{Consent, Permit};
use crate::policy::Decision;
use crate::principal::Principal;
use crate::rule::Rule;
use crate::summary::Summary;
use crate::text::Leaf;
use crate::tool::{NO_REASON, Tool, may_hear_why};
use crate::wish::Wish;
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
    pub(crate) watches: Arc<Mutex<Watches>>,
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
        match self.gate.decide(self.tool.name(), step, &self.caller) {
            Decision::Allow(rule) => {
                // A step that needs nobody's word leaves the call's own rule in the audit log.
                if Consent::behind(rule).is_some() {
                    self.note_allowed(rule);
                }
                self.give_receipt(step);
            }
            Decision::Refuse(rule, why) => return Err(self.refuse(rule, &why)),
            Decision::Ask(request) => {
                let wish = Wish::new(self.tool.name(), step, &Value::Null, request);
                let consent = self.ask(&wish).await?;
                self.gate.asking(&self.caller).remember(&wish, consent);
            }
        }
        self.permit.lock().recipients.extend(step.recipients());
        Ok(())
    }

    /// As [`authorize`](Self::authorize), unless the call was let run as one that sends something.
    pub async fn authorize_destination(&self, action: &Action) -> Result<(), Denied> {
        let rule = self.permit.lock().rule;
        if rule == Some(Rule::Reads) { self.authorize(action).await } else { Ok(()) }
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

    /// Whether the owner's word covers the call's text. A standing approval, such as for a recipient, was given unseen.
    pub fn is_text_approved(&self) -> bool {
        let consent = self.permit.lock().consent;
        self.was_approved() && !matches!(consent, Some(Consent::InAdvance(Rule::StandingApproval | Rule::TurnApproved)))
    }

    /// Whether an owner has seen what the call does, by typing it or by answering its question.
    pub fn was_seen_by_owner(&self) -> bool {
        self.principal().is_owner_typing() || self.was_answered()
    }

    /// Whether an owner was shown the call, and has allowed it.
    pub fn was_answered(&self) -> bool {
        self.permit.lock().consent == Some(Consent::Once)
    }

    /// The labels that whatever the call stores now must get: those of its caller, and of what it has read itself.
    pub fn labels_for_storing(&self) -> Labels {
        self.watches.lock().labels()
    }

    /// Keeps what `target` holds, so that the call's changes there can be undone, and get its labels. If that is too
    /// much to keep, the owner is asked about `summary`.
    pub async fn watch(&self, target: Target, summary: Summary) -> Result<()> {
        let Some(TooLarge(why)) = self.watch_if_possible(target.clone()).await? else { return Ok(()) };
        let why = format!("{} {why}", target.path.display());
        Ok(self.authorize(&Action::step(summary).changing(Change::TooLargeToUndo(why))).await?)
    }

    /// As [`watch`](Self::watch), for a call that may do more than can be undone anyway. Says why nothing was kept.
    pub async fn watch_if_possible(&self, target: Target) -> Result<Option<TooLarge>> {
        let watches = self.watches.lock().clone();
        let path = target.path.clone();
        let Err(too_large) = watches.add(self.journal_turn()?, target).await? else { return Ok(None) };
        // Which files of a folder will change is not known, and marking them all would mark every later reader.
        let labels = self.labels_for_storing();
        self.gate.journal().add_labels(&path, &if path.is_dir() { labels.carried() } else { labels })?;
        Ok(Some(too_large))
    }

    /// Takes over the call's watches, for work that goes on after the call.
    pub fn take_watches(&self) -> Watches {
        let none = Watches::new(self.gate.journal(), &self.caller.labels, self.report.clone());
        std::mem::replace(&mut self.watches.lock(), none)
    }

    fn journal_turn(&self) -> Result<i64> {
        let mut known = self.caller.turn.journal_id.lock();
        if let Some(id) = *known {
            return Ok(id);
        }
        let id = self.gate.journal().begin_turn(self.principal().conversation().map(|session| &**session))?;
        Ok(*known.insert(id))
    }

    /// The labels to keep with a task, a probe or a contact that the call makes. The owner's approval of its text clears them.
    pub fn labels_unless_approved(&self) -> Labels {
        if self.is_text_approved() {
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
        let labels = if own.is_marked() { own } else { &self.caller.labels };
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
        let is_steered = steered_by.is_marked();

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
        self.gate.preview(self.tool.name(), action, &self.caller, 0)
    }

    pub(crate) fn is_refused(&self, action: &Action) -> bool {
        matches!(self.decide(action), Decision::Refuse(..))
    }

    /// Has the owner shown what leaves toolkeep unasked, wherever untrusted content could have shaped it.
    pub(crate) fn give_receipt(&self, action: &Action) {
        let labels = &self.caller.labels;
        let Some(outside) = action.outside() else { return };
        let has_destination = || Leaf::all_of(&outside.arguments).iter().any(Leaf::is_destination);
        if labels.is_marked() || (!labels.is_clean() && has_destination()) {
            let Summary { title, detail, .. } = action.summary_or_call(self.tool.name(), &outside.arguments);
            let receipt = format!("Without asking, the assistant was allowed to {title}:\n{detail}");
            self.report.lock().receipts.push(receipt);
        }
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
    pub(crate) async fn ask(&self, wish: &Wish) -> Result<Consent, Denied> {
        tracing::debug!("the rule {} asks the owner", wish.request.rule);
        self.permit.lock().rule = Some(wish.request.rule);
        let consent = self.gate.asking(&self.caller).ask(std::slice::from_ref(wish)).await;
        self.note_answer(wish, consent)?;
        Ok(consent)
    }

    /// Fails unless `consent` lets the call run.
    pub(crate) fn note_answer(&self, wish: &Wish, consent: Consent) -> Result<(), Denied> {
        tracing::debug!("the answer: {}", consent.as_str());
        let mut permit = self.permit.lock();
        permit.rule = Some(wish.request.rule);
        permit.consent = Some(consent);
        self.gate.asking(&self.caller).check(wish, consent)
    }
}
