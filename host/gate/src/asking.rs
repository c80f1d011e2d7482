//! Puts one request to the owner, and keeps what their answer allows beyond that call.

use std::time::Duration;

use toolkeep_core::Denied;

use crate::approvals::ApprovalStore;
use crate::caller::{Caller, MAX_QUESTIONS_OF_A_PLUGIN};
use crate::permit::Consent;
use crate::policy::{Request, Rule};
use crate::question::{Answer, Question};

/// One request of one call.
pub(crate) struct Asking<'a> {
    pub(crate) tool: &'a str,
    pub(crate) request: &'a Request,
    pub(crate) caller: &'a Caller,
    pub(crate) approvals: &'a ApprovalStore,
    pub(crate) timeout: Duration,
}

impl Asking<'_> {
    /// Shows the owner `summary`, and waits. The caller's deadlines stand still meanwhile.
    pub(crate) async fn ask(&self, summary: &str) -> Consent {
        if !self.caller.may_ask_again() {
            return Consent::TooManyQuestions;
        }
        let question = Question {
            tool: self.tool.into(),
            issuer: self.caller.principal.issuer().clone(),
            summary: summary.into(),
            rule: self.request.rule,
            reason: self.request.reason.clone(),
            always: self.approvals.meaning_of_always(&self.request.always, &self.caller.principal),
            timeout: self.timeout,
        };

        let _pause = self.caller.pauses.pause();
        match self.caller.approver.ask(&question).await {
            Answer::Always if question.always.is_some() => Consent::Always,
            Answer::Once | Answer::Always => Consent::Once,
            Answer::Deny => Consent::Refused,
            Answer::Expired => Consent::Expired,
            Answer::Nobody => Consent::NobodyToAsk,
        }
    }

    /// Fails, with the cause and the remedy, unless `consent` lets the call run.
    pub(crate) fn check(&self, consent: Consent) -> Result<(), Denied> {
        let why = match consent {
            Consent::InAdvance(_) | Consent::Once | Consent::Always => return Ok(()),
            Consent::Refused => "the owner refused. Do not try it another way.".into(),
            Consent::Expired => format!("no answer came within {} s (approvals.timeout_secs).", self.timeout.as_secs()),
            Consent::NobodyToAsk => {
                let setting = self.request.setting.as_deref().unwrap_or("set approvals.auto_approve");
                format!("there is nobody to ask. {}, or {setting}.", self.caller.approver.remedy())
            }
            Consent::TooManyQuestions => {
                format!("one call of a plugin may ask only {MAX_QUESTIONS_OF_A_PLUGIN} times. Call the plugin again.")
            }
        };
        // The whole reason can name the owner's files, so a guest user hears only that they need approval.
        let reason = match self.caller.principal.guest_name() {
            Some(guest) => &format!("the guest user {guest} wants this"),
            None => &self.request.reason,
        };
        Err(denial(self.request.rule, &format!("{} needs approval ({reason}), and {why}", self.tool)))
    }

    /// Keeps what `consent` allows beyond this one call.
    pub(crate) fn remember(&self, consent: Consent) {
        let principal = &self.caller.principal;
        if consent == Consent::Always {
            if let Err(error) = self.approvals.grant(self.tool, &self.request.always, principal) {
                tracing::warn!("the approval holds only this once: {error:#}");
            }
        } else if let Some(scope) = &self.request.for_session {
            self.approvals.grant_for_session(scope.clone(), principal);
        }
    }
}

/// The error for a call that `rule` did not let run.
pub(crate) fn denial(rule: Rule, why: &str) -> Denied {
    Denied(format!("Denied: {why} [rule: {rule}]"))
}
