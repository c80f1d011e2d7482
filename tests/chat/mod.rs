//! The real daemon, against fakes of Telegram and Slack.

mod approvals;
mod database;
mod delivery;
mod edits;
mod files;
mod inbox;
mod isolation;
mod markup;
mod pairing;
mod parts;
mod people;
mod polling;
mod restarts;
mod rich;
mod skills;
mod slack;
mod supergroups;
mod turns;
mod undelivered;
mod web;

use serde_json::{Value, json};

use crate::support::model::{call, content, delta, events, last, say};
use crate::support::telegram::Telegram;
use crate::support::{Daemon, Home, Model, Response, eventually};

/// A daemon on Telegram, with one owner and one guest user.
pub struct Bot {
    pub daemon: Option<Daemon>,
    pub telegram: Telegram,
    pub model: Model,
    pub home: Home,
}

impl Bot {
    /// `more` goes on under `[telegram]`.
    pub fn start(model: Model, more: &str) -> Self {
        let mut bot = Self::prepare(model, more);
        bot.restart();
        bot
    }

    pub fn prepare(model: Model, more: &str) -> Self {
        let telegram = Telegram::new();
        let home = model.home(&telegram.config(&format!("allowed_user_ids = [1, 2]\n{more}")));
        Self { daemon: None, telegram, model, home }
    }

    /// After a kill.
    pub fn restart(&mut self) {
        self.daemon = None;
        self.daemon = Some(self.home.daemon());
    }

    pub fn logs(&self, text: &str) -> String {
        self.daemon.as_ref().unwrap().logs(text)
    }

    #[track_caller]
    pub fn await_requests(&self, count: usize) {
        eventually("the model's requests", || self.model.posts().len() >= count);
    }

    /// Waits until all that Telegram holds is stored and confirmed.
    fn await_intake(&self) {
        eventually("the updates to be confirmed", || self.telegram.state().updates.is_empty());
    }

    pub fn last_request(&self) -> String {
        self.model.posts().last().unwrap().body.clone()
    }

    /// All that is in the database and its log.
    pub fn stored(&self) -> String {
        let read = |name| std::fs::read(self.home.state.join(name)).unwrap_or_default();
        String::from_utf8_lossy(&[read("toolkeep.db"), read("toolkeep.db-wal")].concat()).into()
    }
}

/// Answers with the last line that it was sent.
pub fn echo() -> Model {
    Model::new(|request| say(&format!("echo {}", content(last(request)).lines().last().unwrap())))
}

/// A command that runs until the file `go` is in the workspace.
const WAIT: &str = "until [ -e go ]; do sleep 0.05; done";
const UNASKED: &str = "[approvals]\nauto_approve = true";

pub fn hang(text: &str) -> Response {
    events(&[delta(json!({"content": text}))]).hanging()
}

pub fn run(command: &str) -> Response {
    call("terminal", json!({"command": command}))
}

pub fn with(mut value: Value, more: Value) -> Value {
    value.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    value
}
