use std::time::Duration;

use async_trait::async_trait;

use crate::text::visible;
use crate::{Approval, Origin};

/// A call that waits for the owner.
#[derive(Clone, Debug)]
pub struct Question<'a> {
    /// The tool that would run.
    pub tool: &'a str,
    /// Who wants to run it.
    pub origin: &'a Origin,
    /// What it would do, and why that asks.
    pub approval: &'a Approval,
    /// What "always" would allow, and for how long. `None` where it is not offered.
    pub always: Option<&'a str>,
    /// How long the owner has to answer, counted from the question's delivery.
    pub timeout: Duration,
}

impl Question<'_> {
    /// Who asks and why, safe to show.
    pub fn headline(&self) -> String {
        let asker = match self.origin {
            Origin::Owner => String::new(),
            other => format!(", for the {other},"),
        };
        visible(&format!("{}{asker} needs your approval: {}.", self.tool, self.approval.reason)).into_owned()
    }

    /// The line that tells what "always" would do, safe to show.
    pub fn meaning_of_always(&self) -> Option<String> {
        Some(format!("Always means: {}", visible(&self.always?.replace('\n', "\\n"))))
    }
}

/// How a [`Question`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The owner allowed this one call.
    Once,
    /// The owner allowed it, and from now on whatever the approval's rules cover.
    Always,
    /// The owner refused.
    Deny,
    /// The owner did not answer in time.
    Expired,
    /// No owner could be reached.
    Nobody,
}

/// How far the leave to run goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leave {
    /// For this call.
    Once,
    /// The owner has just answered "always".
    Always,
}

/// A call that was not approved. The text names the rule and the remedy.
#[derive(Debug)]
pub struct Denied(pub String);

impl std::fmt::Display for Denied {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Denied {}

/// Puts questions to the owner.
#[async_trait]
pub trait Approver: Send + Sync {
    /// Asks and waits. Dropping the future withdraws the question.
    async fn ask(&self, question: &Question<'_>) -> Answer;

    /// What to do when it finds nobody to ask, short of changing the config. It is the start of a sentence.
    fn remedy(&self) -> &'static str {
        "Run it in a terminal, pass --yes to `tool call`"
    }
}

/// A fixed answer to every question, as `--yes` gives.
#[async_trait]
impl Approver for Answer {
    async fn ask(&self, _: &Question<'_>) -> Answer {
        *self
    }
}
