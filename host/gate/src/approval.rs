//! Asks the owner about one call.

use std::sync::atomic::Ordering;
use std::time::Duration;

use toolkeep_config::Config;
use toolkeep_core::{Answer, Approval, Caller, Context, Denied, Leave, Question};
use toolkeep_store::Store;

use crate::standing::Standing;

/// More than this, and a plugin could wear its owner down.
const MAX_PROMPTS_FOR_A_PLUGIN: u32 = 3;

pub(crate) fn guests_reason(guest: &str) -> String {
    format!("the guest user {guest} wants this")
}

pub(crate) struct Approvals {
    settings: toolkeep_config::Approvals,
    standing: Standing,
}

impl Approvals {
    pub(crate) fn new(config: &Config, store: &Store) -> Self {
        Self { settings: config.approvals.clone(), standing: Standing::new(config, store) }
    }

    /// Gets leave for a call, and notes in its report how that went.
    pub(crate) async fn seek(&self, tool: &str, approval: &Approval, context: &Context) -> Result<Leave, Denied> {
        let (word, verdict) = self.decide(tool, approval, &context.caller).await;
        context.report.lock().approval = Some(word);
        // The whole reason can name the owner's files.
        let reason = context.caller.guest.as_ref().map_or(approval.reason.clone(), |guest| guests_reason(guest));
        verdict.map_err(|why| Denied(format!("Denied: {tool} needs approval ({reason}), and {why}")))
    }

    pub(crate) fn remember(&self, leave: Leave, tool: &str, approval: &Approval, caller: &Caller) {
        if leave == Leave::Always
            && let Err(error) = self.standing.grant(tool, &approval.rules, caller)
        {
            tracing::warn!("the approval holds only this once: {error:#}");
        }
    }

    /// The word for the audit log, and either leave to run or why there is none.
    async fn decide(&self, tool: &str, approval: &Approval, caller: &Caller) -> (&'static str, Result<Leave, String>) {
        if self.settings.auto_approve && caller.guest.is_none() {
            return ("auto_approve", Ok(Leave::Once));
        }
        if !approval.rules.is_empty() && approval.rules.iter().all(|rule| self.standing.holds(tool, rule, caller)) {
            return (Standing::WORD, Ok(Leave::Once));
        }
        let raised = caller.nested.as_ref().map_or(0, |nested| nested.prompts.fetch_add(1, Ordering::Relaxed));
        if raised >= MAX_PROMPTS_FOR_A_PLUGIN {
            let why =
                format!("one call of a plugin may ask only {MAX_PROMPTS_FOR_A_PLUGIN} times. Call the plugin again.");
            return ("too many", Err(why));
        }

        let (seconds, always) = (self.settings.timeout_secs, self.standing.offer(&approval.rules, caller));
        let (origin, timeout) = (&caller.origin, Duration::from_secs(seconds));
        let _pause = caller.pauses.pause();
        match caller.approver.ask(&Question { tool, origin, approval, always: always.as_deref(), timeout }).await {
            Answer::Always if always.is_some() => ("owner, always", Ok(Leave::Always)),
            Answer::Once | Answer::Always => ("owner", Ok(Leave::Once)),
            Answer::Deny => ("refused", Err("the owner refused. Do not try it another way.".into())),
            Answer::Expired => ("expired", Err(format!("no answer came within {seconds} s (approvals.timeout_secs)."))),
            Answer::Nobody => {
                let setting = approval.setting.as_deref().unwrap_or("set approvals.auto_approve");
                ("nobody to ask", Err(format!("there is nobody to ask. {}, or {setting}.", caller.approver.remedy())))
            }
        }
    }
}
