//! What the rules say of an action.

use super::rule::Rule;
use crate::approvals::Scope;

/// The verdict of one rule, or of all of them together.
#[derive(Debug)]
pub enum Decision {
    /// It runs.
    Allow(Rule),
    /// It runs only if the owner agrees.
    Ask(Request),
    /// It does not run, whoever agrees. The text gives the cause and the remedy.
    Refuse(Rule, String),
}

/// What the owner is asked for.
#[derive(Debug)]
pub struct Request {
    /// The rule that asks. Where several do, it is the first.
    pub rule: Rule,
    /// Why each of them applies.
    pub reason: String,
    /// What an answer of "always" would store. With none, that answer is not offered.
    pub always: Vec<Scope>,
    /// What an answer of "once" allows for the rest of the session.
    pub for_session: Option<Scope>,
    /// The change to the config that would allow this call and little else, as in "add … to KEY".
    pub setting: Option<String>,
}

impl Decision {
    /// The rule that gave this verdict.
    pub fn rule(&self) -> Rule {
        match self {
            Self::Allow(rule) | Self::Refuse(rule, _) => *rule,
            Self::Ask(request) => request.rule,
        }
    }
}

impl Request {
    /// A request that can only be granted for this one call.
    pub(super) fn new(rule: Rule, reason: impl Into<String>) -> Self {
        Self { rule, reason: reason.into(), always: Vec::new(), for_session: None, setting: None }
    }

    /// One question in place of two. A way to avoid future questions is offered only if it avoids both.
    pub(super) fn merge(mut self, other: Self) -> Self {
        if !self.reason.contains(&other.reason) {
            self.reason = format!("{}, and {}", self.reason, other.reason);
        }
        if self.always.is_empty() || other.always.is_empty() {
            self.always.clear();
        } else {
            self.always.extend(other.always);
        }
        Self { for_session: None, setting: None, ..self }
    }
}
