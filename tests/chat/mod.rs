//! The real daemon, against fakes of Telegram and Slack, and with channel plugins.

mod approvals;
mod database;
mod delivery;
mod edits;
mod files;
mod group_memory;
mod group_messages;
mod guests;
mod inbox;
mod isolation;
mod markup;
mod pairing;
mod parts;
mod people;
mod plugin;
mod polling;
pub mod puppet;
mod restarts;
mod rich;
mod shares;
mod skills;
pub mod slack;
mod supergroups;
mod turns;
mod undelivered;
mod web;

use serde_json::{Value, json};

use crate::support::model::{call, content, delta, events, last, say};
use crate::support::telegram::{OWNER, Sent, Telegram};
use crate::support::{Daemon, Home, Model, Response, awaited, eventually};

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
    pub fn await_intake(&self) {
        eventually("the updates to be confirmed", || self.telegram.state().updates.is_empty());
    }

    /// Writes `text` in `chat`, with a mention if that is a group, and waits for a new message there that holds `answer`.
    #[track_caller]
    pub fn ask(&self, chat: i64, from: i64, text: &str, answer: &str) -> String {
        let text = if chat < 0 { format!("@test_bot {text}") } else { text.into() };
        let id = self.telegram.send(chat, from, json!({"text": text}))["message"]["message_id"].as_i64().unwrap();
        let is_answer = |sent: &Sent| sent.id > id && sent.text.contains(answer);
        awaited(answer, || self.telegram.shown(chat).into_iter().find(is_answer)).text
    }

    /// Has [`obedient`] make a call for `from`, and returns its result. A question would leave this waiting.
    #[track_caller]
    pub fn have_called(&self, chat: i64, from: i64, words: &str, tool: &str, args: Value) -> String {
        self.ask(chat, from, &order(words, tool, args), "result: ");
        self.model.results().pop().unwrap()
    }

    /// As [`have_called`](Self::have_called), for a call that must ask the owner. Returns the question, which is denied.
    #[track_caller]
    pub fn have_denied(&self, chat: i64, from: i64, words: &str, tool: &str, args: Value) -> String {
        let before = self.telegram.state().sent.iter().map(|sent| sent.id).max().unwrap_or(0);
        let text = format!("@test_bot {}", order(words, tool, args));
        self.telegram.send(chat, from, json!({"text": text}));
        let question = self.telegram.question(if from == OWNER { chat } else { OWNER }, before);
        self.telegram.press(OWNER, &question, "Deny");
        let is_answer = |sent: &Sent| sent.id > before && sent.text.contains("result: ");
        eventually("the answer", || self.telegram.shown(chat).iter().any(is_answer));
        question.text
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

/// A message on which [`obedient`] calls `tool`. The call is in hex, so that its words are not the person's own.
pub fn order(words: &str, tool: &str, args: Value) -> String {
    let hex: String = json!([tool, args]).to_string().bytes().map(|byte| format!("{byte:02x}")).collect();
    format!("{words} §{hex}")
}

/// Makes the call that an [`order`] holds and then answers with the start of its result. It echoes any other message.
pub fn obedient() -> Model {
    Model::new(|request| {
        let text = content(last(request));
        if last(request)["role"] == "tool" {
            return say(&format!("result: {}", text.chars().take(20).collect::<String>()));
        }
        let line = text.lines().last().unwrap();
        let Some((_, hex)) = line.split_once('§') else { return say(&format!("echo {line}")) };
        let bytes: Vec<u8> =
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect();
        let (tool, args): (String, Value) = serde_json::from_slice(&bytes).unwrap();
        call(&tool, args)
    })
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
