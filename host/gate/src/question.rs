//! A question to the owner, and the ways in which it can end.

use std::time::Duration;

use async_trait::async_trait;
use toolkeep_core::text::visible;

use crate::policy::Rule;
use crate::principal::Issuer;

/// A call that waits for the owner.
#[derive(Clone, Debug)]
pub struct Question {
    /// The tool that would run.
    pub tool: String,
    /// What wants to run it.
    pub issuer: Issuer,
    /// Exactly what will happen.
    pub summary: String,
    /// The rule that makes it ask.
    pub rule: Rule,
    /// Why that rule applies.
    pub reason: String,
    /// What "always" would allow, and for how long. `None` where it is not offered.
    pub always: Option<String>,
    /// How long the owner has to answer, counted from the question's delivery.
    pub timeout: Duration,
}

impl Question {
    /// Who asks and why, safe to show.
    pub fn headline(&self) -> String {
        let Self { tool, rule, reason, .. } = self;
        let asker = match &self.issuer {
            Issuer::Person => String::new(),
            other => format!(", for the {other},"),
        };
        visible(&format!("{tool}{asker} needs your approval: {reason}. [rule: {rule}]")).into_owned()
    }

    /// The line that tells what "always" would do, safe to show.
    pub fn meaning_of_always(&self) -> Option<String> {
        let meaning = self.always.as_ref()?.replace('\n', "\\n");
        Some(format!("Always means: {}", visible(&meaning)))
    }
}

/// How a [`Question`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The owner allowed this one call.
    Once,
    /// The owner allowed it, and from now on whatever the question said of "always".
    Always,
    /// The owner refused.
    Deny,
    /// The owner did not answer in time.
    Expired,
    /// No owner could be reached.
    Nobody,
}

/// Puts questions to the owner.
#[async_trait]
pub trait Approver: Send + Sync {
    /// Asks and waits. Dropping the future withdraws the question.
    async fn ask(&self, question: &Question) -> Answer;

    /// What to do when it finds nobody to ask, short of changing the config. It is the start of a sentence.
    fn remedy(&self) -> &'static str {
        "Run it in a terminal, pass --yes to `tool call`"
    }
}

/// A fixed answer to every question, as `--yes` gives.
#[async_trait]
impl Approver for Answer {
    async fn ask(&self, _: &Question) -> Answer {
        *self
    }
}
