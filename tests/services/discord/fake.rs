//! A fake Discord with one server. It refuses what Discord documents as refused, and fails the test then.

use std::collections::{HashSet, VecDeque};
use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant, UNIX_EPOCH};

use serde_json::{Value, json};

use super::gateway::{self, Gateway};
use crate::chat::with;
use crate::support::model::list;
use crate::support::{Response, Server, awaited, eventually};

pub const TOKEN: &str = "marker.of-the.bots-token";
pub const OWNER: &str = "1";
pub const GUEST: &str = "2";
pub const STRANGER: &str = "3";
pub const BOT: &str = "99";
pub const SERVER: &str = "500";
pub const BOT_ROLE: &str = "501";
pub const CHANNEL: &str = "600";
/// A thread in [`CHANNEL`].
pub const THREAD: &str = "601";
/// A channel that the bot may not see.
pub const HIDDEN: &str = "602";
pub const TIME: &str = "2026-01-01T00:00:00+00:00";

pub struct Discord {
    pub server: Server,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    pub gateway: Gateway,
    /// Whether the Message Content Intent is off.
    pub lacks_intent: bool,
    /// Everyone's messages as they stand, the oldest first.
    pub messages: Vec<Value>,
    /// The forms of the bot's uploads.
    pub uploads: Vec<Value>,
    /// The bot's answers to presses.
    pub callbacks: Vec<Value>,
    /// The paths at which the next request is told to wait for a second.
    pub rate_limits: VecDeque<String>,
    /// Whether the bot's next new message is taken and never acknowledged.
    pub drops_next_response: bool,
    /// The direct chat of a person who has blocked the bot.
    pub blocked: Option<String>,
    pub(super) limited: Option<(String, Instant)>,
    pub(super) open_interactions: HashSet<String>,
    pub(super) violations: Vec<String>,
    last_id: u64,
}

/// The channel of a person's direct messages.
pub fn direct(person: &str) -> String {
    format!("70{person}")
}

pub fn user(id: &str) -> Value {
    let name = if id == BOT { "toolkeep".into() } else { format!("person{id}") };
    json!({
        "id": id, "username": name, "global_name": null, "bot": id == BOT, "avatar": null, "discriminator": "0",
        "public_flags": 0, "flags": 0, "primary_guild": null,
    })
}

impl Discord {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let gateway = Gateway::at(format!("ws://{}", listener.local_addr().unwrap()));
        let state = Arc::new(Mutex::new(State { gateway, ..State::default() }));
        let for_rest = state.clone();
        let for_sockets = state.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let state = for_sockets.clone();
                std::thread::spawn(move || gateway::serve(socket, &state));
            }
        });
        Self { server: Server::new(move |request| for_rest.lock().unwrap().serve(request)), state }
    }

    pub fn init_command(&self) -> String {
        let gateway = self.state().gateway.url.replacen("ws", "http", 1);
        format!("init discord --set api_url={}/api/v10 --set gateway={gateway}", self.server.url)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Waits until the gateway has begun this many sessions, and the bot has shown that it has read of the last.
    #[track_caller]
    pub fn await_session(&self, count: usize) {
        eventually("a session", || self.state().gateway.has_settled(count));
    }

    pub fn say(&self, channel: &str, author: &str, text: &str) -> Value {
        self.send(channel, author, json!({"content": text}))
    }

    /// A message with these `fields`.
    pub fn send(&self, channel: &str, author: &str, fields: Value) -> Value {
        self.state().create(channel, author, fields)
    }

    pub fn edit(&self, message: &Value, text: &str) {
        self.state().update(&message["id"], json!({"content": text, "edited_timestamp": TIME}));
    }

    pub fn attachment(&self, name: &str) -> Value {
        let url = format!("{}/attachments/{name}?ex=1&hm=2", self.server.url);
        json!({"id": "800", "filename": name, "size": 18, "url": url, "proxy_url": url})
    }

    /// Presses a button, and returns the bot's answer to that.
    #[track_caller]
    pub fn press(&self, person: &str, message: &Value, label: &str) -> Value {
        let button = list(&message["components"][0]["components"]).iter().find(|button| button["label"] == label);
        let data = json!({"component_type": 2, "custom_id": button.unwrap()["custom_id"]});
        let presser = if message["channel_id"] == CHANNEL {
            json!({"guild_id": SERVER, "member": {"user": user(person)}})
        } else {
            json!({"user": user(person)})
        };
        let mut state = self.state();
        let id = state.next_id();
        let answered = state.callbacks.len();
        state.open_interactions.insert(id.clone());
        let interaction = json!({"id": id, "type": 3, "token": "t".repeat(300), "data": data, "message": message});
        state.gateway.dispatch("INTERACTION_CREATE", with(interaction, presser));
        drop(state);
        awaited("the answer to the press", || self.state().callbacks.get(answered).cloned())
    }

    /// The bot's messages in `channel` that hold `text`.
    pub fn shown(&self, channel: &str, text: &str) -> Vec<Value> {
        let is_wanted = |message: &&Value| {
            message["author"]["id"] == BOT && message["channel_id"] == channel && content(message).contains(text)
        };
        self.state().messages.iter().filter(is_wanted).cloned().collect()
    }

    /// Waits for a message of the bot in `channel` that holds `text`.
    #[track_caller]
    pub fn expect(&self, channel: &str, text: &str) -> Value {
        awaited(text, || self.shown(channel, text).pop())
    }
}

pub fn content(message: &Value) -> &str {
    message["content"].as_str().unwrap_or_default()
}

impl Drop for Discord {
    fn drop(&mut self) {
        let state = self.state.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if std::thread::panicking() {
            let own = state.messages.iter().filter(|message| message["author"]["id"] == BOT);
            return eprintln!("Discord shows: {:#?}\n{:#?}", own.map(content).collect::<Vec<_>>(), state.violations);
        }
        assert!(state.violations.is_empty(), "Discord would refuse this: {:#?}", state.violations);
    }
}

impl State {
    /// An id begins with the milliseconds since the start of 2015.
    fn next_id(&mut self) -> String {
        let since_2015 = UNIX_EPOCH.elapsed().unwrap() - Duration::from_secs(1_420_070_400);
        self.last_id = (self.last_id + 1).max(((since_2015.as_millis() as u64) << 22) + 1);
        self.last_id.to_string()
    }

    pub(super) fn create(&mut self, channel: &str, author: &str, fields: Value) -> Value {
        let is_mentioned = |id: &&str| content(&fields).contains(&format!("<@{id}>"));
        let mentions: Vec<Value> = [BOT, OWNER, GUEST].into_iter().filter(is_mentioned).map(user).collect();
        let message = json!({
            "id": self.next_id(), "channel_id": channel, "author": user(author), "type": 0, "content": "",
            "mentions": mentions, "mention_roles": [], "mention_everyone": false, "attachments": [], "embeds": [],
            "components": [], "timestamp": TIME, "edited_timestamp": null, "flags": 0, "pinned": false, "tts": false,
        });
        let message = with(message, fields);
        self.messages.push(message.clone());
        self.announce("MESSAGE_CREATE", &message);
        message
    }

    pub(super) fn update(&mut self, id: &Value, fields: Value) -> Value {
        let message = self.messages.iter_mut().find(|message| message["id"] == *id).unwrap();
        *message = with(message.take(), fields);
        let message = message.clone();
        self.announce("MESSAGE_UPDATE", &message);
        message
    }

    /// Only the gateway says in which server a message is.
    fn announce(&mut self, event: &str, message: &Value) {
        match message["channel_id"].as_str().unwrap() {
            HIDDEN => {}
            CHANNEL | THREAD => self.gateway.dispatch(event, with(message.clone(), json!({"guild_id": SERVER}))),
            _ => self.gateway.dispatch(event, message.clone()),
        }
    }

    /// One of the server's channels.
    pub(super) fn channel(&self, id: &str) -> Value {
        let last = self.messages.iter().rfind(|message| message["channel_id"] == id).map(|message| &message["id"]);
        let channel = json!({"id": id, "guild_id": SERVER, "flags": 0, "last_message_id": last});
        if id != THREAD {
            return with(channel, json!({"type": 0, "name": "general", "position": 0, "parent_id": "590"}));
        }
        let metadata =
            json!({"archived": false, "archive_timestamp": null, "auto_archive_duration": 1440, "locked": false});
        let thread = json!({
            "type": 11, "name": "plans", "parent_id": CHANNEL, "owner_id": OWNER, "thread_metadata": metadata,
            "message_count": 0, "member_count": 1, "total_message_sent": 0,
        });
        with(channel, thread)
    }
}

pub(super) fn error(status: u16, code: u32, message: &str) -> Response {
    Response::json(status, json!({"code": code, "message": message}))
}
