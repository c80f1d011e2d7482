//! Shows the broker's questions at the terminal, one at a time, and passes the answers back.

use std::sync::Arc;

use rustix::termios::{QueueSelector, tcflush};
use tokio::sync::Notify;
use toolkeep_app::{Audience, Broker, Choice, Prompt, Resolution};

use super::output::print_status;
use super::prompt;

#[derive(Clone)]
pub(super) struct Approvals {
    broker: Arc<Broker>,
    /// This is notified whenever a question begins or ends.
    changed: Arc<Notify>,
}

impl Approvals {
    pub(super) fn start(broker: &Arc<Broker>) -> Self {
        let approvals = Self { broker: broker.clone(), changed: Arc::default() };
        if prompt::is_interactive() {
            tokio::spawn(approvals.clone().ask_each());
        }
        approvals
    }

    /// Piped input never answers, since it may be the very content that is not trusted.
    pub(super) fn on_asked(&self, question: &Prompt) {
        if prompt::is_interactive() {
            self.changed.notify_one();
        } else {
            self.broker.mark_undeliverable(&question.id);
        }
    }

    pub(super) fn on_settled(&self, resolution: Resolution) {
        if resolution == Resolution::Expired {
            // Nobody has pressed Enter, so the question's line is still open.
            print_status("");
        }
        self.changed.notify_one();
    }

    async fn ask_each(self) {
        loop {
            let oldest = self.broker.pending().into_iter().find(|question| question.audience == Audience::Terminal);
            match oldest {
                Some(question) => self.ask(&question).await,
                None => self.changed.notified().await,
            }
        }
    }

    async fn ask(&self, question: &Prompt) {
        print_status(&question.headline);
        for line in question.detail.lines() {
            print_status(&format!("  │ {line}"));
        }
        if !question.footnote.is_empty() {
            print_status(&question.footnote);
        }
        // What was typed before the question was not an answer to it.
        let _ = tcflush(std::io::stdin(), QueueSelector::IFlush);
        self.broker.mark_shown(&question.id);
        tokio::select! {
            choice = read_choice(question) => {
                self.broker.answer(&question.id, choice);
            }
            () = self.until_settled(&question.id) => {}
        }
    }

    async fn until_settled(&self, id: &str) {
        while self.broker.get(id).is_some() {
            self.changed.notified().await;
        }
    }
}

async fn read_choice(question: &Prompt) -> Choice {
    let offers_always = question.choices.contains(&Choice::Always);
    let keys = if offers_always { "[y/N, or a for always]" } else { "[y/N]" };
    let typed = prompt::line(&format!("Allow it once? {keys} ")).await.unwrap_or_default();
    match typed.to_lowercase().as_str() {
        "y" | "yes" | "once" => Choice::Once,
        "a" | "always" if offers_always => Choice::Always,
        _ => Choice::Deny,
    }
}
