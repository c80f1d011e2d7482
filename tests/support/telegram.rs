//! A fake of Telegram's Bot API. It refuses what the real one refuses, and fails the test then.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use rustls::ServerConfig;
use serde_json::{Value, json};

use super::model::list;
use super::server::{Request, Response, Server};
use super::telegram_html;
use super::wait::awaited;

pub const TOKEN: &str = "99:marker-of-the-bots-token";
pub const OWNER: i64 = 1;
pub const GUEST: i64 = 2;
pub const STRANGER: i64 = 3;
pub const BOT: i64 = 99;

type Interference = Box<dyn FnMut(&str, &Value) -> Option<Response> + Send>;

pub struct Telegram {
    pub server: Server,
    shared: Arc<(Mutex<State>, Condvar)>,
}

#[derive(Default)]
pub struct State {
    pub next_update: i64,
    /// The updates that the bot has not confirmed.
    pub updates: Vec<Value>,
    /// The bot's messages as they stand.
    pub sent: Vec<Sent>,
    pub deleted: Vec<i64>,
    pub files: HashMap<String, Vec<u8>>,
    /// The groups that have become supergroups, each with its new id.
    pub migrated: HashMap<i64, i64>,
    last_message: i64,
    topics: HashSet<(i64, i64)>,
    /// Every message so far, for the rate limits.
    traffic: Vec<Traffic>,
    interference: Option<Interference>,
    violations: Vec<String>,
}

struct Traffic {
    chat: i64,
    at: Instant,
    writer: Writer,
}

#[derive(Clone, Copy, PartialEq)]
enum Writer {
    Bot,
    Person,
}

#[derive(Clone, Debug, Default)]
pub struct Sent {
    pub id: i64,
    pub chat: i64,
    pub thread: Option<i64>,
    /// The text as it is shown, or a file's caption.
    pub text: String,
    /// The last request that made or changed it.
    pub request: Value,
}

pub fn user(id: i64) -> Value {
    json!({"id": id, "is_bot": id == BOT, "first_name": format!("Person{id}"), "username": if id == BOT { "test_bot" } else { "someone" }})
}

pub fn failure(code: u16, description: &str) -> Response {
    Response::json(code, json!({"ok": false, "error_code": code, "description": description}))
}

pub fn retry_after(seconds: u64) -> Response {
    let description = format!("Too Many Requests: retry after {seconds}");
    Response::json(
        429,
        json!({"ok": false, "error_code": 429, "description": description, "parameters": {"retry_after": seconds}}),
    )
}

fn message(id: i64, chat: i64, from: i64, more: Value) -> Value {
    let chat = json!({"id": chat, "type": if chat > 0 { "private" } else { "supergroup" }});
    let mut message = json!({"message_id": id, "date": 1_800_000_000, "chat": chat, "from": user(from)});
    message.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    message
}

impl Telegram {
    pub fn new() -> Self {
        Self::start(None)
    }

    pub fn start(tls: Option<Arc<ServerConfig>>) -> Self {
        let shared = Arc::new((Mutex::new(State { next_update: 10, ..State::default() }), Condvar::new()));
        let served = shared.clone();
        Self { server: Server::start(Arc::new(move |request| serve(&served, request)), tls), shared }
    }

    /// Its section, with `more` at the end.
    pub fn config(&self, more: &str) -> String {
        format!("[telegram]\napi_url = \"{}\"\nbot_token = \"{TOKEN}\"\n{more}\n", self.server.url)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().unwrap()
    }

    /// Lets `interference` answer any method in the fake's place.
    pub fn interfere(&self, interference: impl FnMut(&str, &Value) -> Option<Response> + Send + 'static) {
        self.state().interference = Some(Box::new(interference));
    }

    /// Does not fail the test for the messages so far that were too fast, and were told to wait.
    pub fn forgive_haste(&self) {
        self.state().violations.retain(|violation| !violation.starts_with("too fast"));
    }

    pub fn push(&self, kind: &str, content: Value) -> Value {
        let mut state = self.state();
        let update = json!({"update_id": state.next_update, kind: content});
        state.next_update += 1;
        drop(state);
        self.repeat(&update);
        update
    }

    pub fn repeat(&self, update: &Value) {
        self.state().updates.push(update.clone());
        self.shared.1.notify_all();
    }

    /// A message with the fields in `more`. Returns its update.
    pub fn send(&self, chat: i64, from: i64, more: Value) -> Value {
        let mut state = self.state();
        state.last_message += 1;
        state.traffic.push(Traffic { chat, at: Instant::now(), writer: Writer::Person });
        if more["is_topic_message"] == true
            && let Some(topic) = more["message_thread_id"].as_i64()
        {
            state.topics.insert((chat, topic));
        }
        let message = message(state.last_message, chat, from, more);
        drop(state);
        self.push("message", message)
    }

    /// Changes the fields in `more` of the message that came in `update`.
    pub fn edit(&self, update: &Value, more: Value) {
        let mut message = update["message"].clone();
        message["edit_date"] = message["date"].clone();
        message.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.push("edited_message", message);
    }

    /// Makes a supergroup of the group `old`, and says so in both.
    pub fn migrate(&self, old: i64, new: i64) {
        self.state().migrated.insert(old, new);
        self.send(old, STRANGER, json!({"migrate_to_chat_id": new}));
        self.send(new, STRANGER, json!({"migrate_from_chat_id": old}));
    }

    /// Sends `text` in the private chat of the person `from`.
    pub fn say(&self, from: i64, text: &str) -> Value {
        self.send(from, from, json!({"text": text}))
    }

    /// Holds a file, and describes it as a message would.
    pub fn file(&self, name: &str, content: impl Into<Vec<u8>>) -> Value {
        let mut state = self.state();
        let content = content.into();
        let id = format!("file{}", state.files.len());
        let file = json!({"file_id": id, "file_unique_id": id, "file_size": content.len(), "file_name": name});
        state.files.insert(id, content);
        file
    }

    /// `sent` as a reply carries it.
    pub fn quoting(&self, sent: &Sent) -> Value {
        message(sent.id, sent.chat, BOT, json!({"text": sent.text}))
    }

    /// Presses a button, and returns what the bot says to that.
    #[track_caller]
    pub fn press(&self, from: i64, sent: &Sent, label: &str) -> String {
        let id = self.press_unanswered(from, sent, label);
        let answer = awaited("an answer to the press", || {
            self.calls("answerCallbackQuery").into_iter().find(|call| call["callback_query_id"] == *id)
        });
        answer["text"].as_str().unwrap_or_default().into()
    }

    pub fn press_unanswered(&self, from: i64, sent: &Sent, label: &str) -> String {
        let is_meant = |button: &&Value| button["text"].as_str().unwrap().starts_with(label);
        let button =
            sent.buttons().into_iter().find(is_meant).unwrap_or_else(|| panic!("no {label} in {:?}", sent.labels()));
        let id = format!("press{}", self.state().next_update);
        let message = self.quoting(sent);
        let data = &button["callback_data"];
        self.push(
            "callback_query",
            json!({"id": id, "from": user(from), "chat_instance": "1", "message": message, "data": data}),
        );
        id
    }

    /// The arguments of each call of `method`.
    pub fn calls(&self, method: &str) -> Vec<Value> {
        self.server
            .requests()
            .iter()
            .filter(|request| request.target.ends_with(method))
            .map(Request::arguments)
            .collect()
    }

    pub fn shown(&self, chat: i64) -> Vec<Sent> {
        self.state().sent.iter().filter(|sent| sent.chat == chat).cloned().collect()
    }

    pub fn texts(&self, chat: i64) -> Vec<String> {
        self.shown(chat).into_iter().map(|sent| sent.text).collect()
    }

    /// Waits for a message in `chat` that holds `text`.
    #[track_caller]
    pub fn expect(&self, chat: i64, text: &str) -> Sent {
        awaited(text, || self.shown(chat).into_iter().rfind(|sent| sent.text.contains(text)))
    }

    /// Waits for a message with buttons that is newer than the message `after`.
    #[track_caller]
    pub fn question(&self, chat: i64, after: i64) -> Sent {
        awaited("a question", || {
            self.shown(chat).into_iter().find(|sent| sent.id > after && sent.request.get("reply_markup").is_some())
        })
    }
}

impl Sent {
    fn buttons(&self) -> Vec<&Value> {
        list(&self.request["reply_markup"]["inline_keyboard"]).iter().flat_map(list).collect()
    }

    pub fn labels(&self) -> Vec<&str> {
        self.buttons().into_iter().map(|button| button["text"].as_str().unwrap()).collect()
    }
}

impl Drop for Telegram {
    fn drop(&mut self) {
        let state = self.shared.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if std::thread::panicking() {
            return eprintln!(
                "Telegram shows: {:#?}\n{:#?}",
                state.sent.iter().map(|sent| (sent.chat, &sent.text)).collect::<Vec<_>>(),
                state.violations
            );
        }
        assert!(state.violations.is_empty(), "Telegram would refuse this: {:#?}", state.violations);
    }
}

fn serve((state, arrived): &(Mutex<State>, Condvar), request: &Request) -> Response {
    let mut state = state.lock().unwrap();
    if let Some(id) = request.target.strip_prefix(&format!("/file/bot{TOKEN}/documents/")) {
        return Response::new(200, state.files[id].clone());
    }
    let Some(method) = request.target.strip_prefix(&format!("/bot{TOKEN}/")) else {
        return failure(401, "Unauthorized");
    };
    let args = request.arguments();
    if let Some(response) = state.interference.as_mut().and_then(|interfere| interfere(method, &args)) {
        return response;
    }
    if let Some(new) = number(&args["chat_id"]).and_then(|chat| state.migrated.get(&chat)) {
        let description = "Bad Request: group chat was upgraded to a supergroup chat";
        let parameters = json!({"migrate_to_chat_id": new});
        return Response::json(
            400,
            json!({"ok": false, "error_code": 400, "description": description, "parameters": parameters}),
        );
    }
    let result = match method {
        "getUpdates" => {
            let offset = args["offset"].as_i64().unwrap_or(0);
            let time = Duration::from_secs(args["timeout"].as_u64().unwrap_or(0));
            state.updates.retain(|update| update["update_id"].as_i64() >= Some(offset));
            let wants_edits = list(&args["allowed_updates"]).contains(&json!("edited_message"));
            let is_new = |update: &&Value| {
                update["update_id"].as_i64() >= Some(offset) && (wants_edits || update["edited_message"].is_null())
            };
            state = arrived
                .wait_timeout_while(state, time, |state| !state.updates.iter().any(|update| is_new(&update)))
                .unwrap()
                .0;
            Ok(state.updates.iter().filter(is_new).take(100).cloned().collect())
        }
        _ => state.call(method, &args),
    };
    match result {
        Ok(result) => Response::json(200, json!({"ok": true, "result": result})),
        // These two are no mistakes of the bot's.
        Err(why) if why.contains("not modified") || why.contains("not found") => {
            failure(400, &format!("Bad Request: {why}"))
        }
        Err(why) => {
            state.violations.push(format!("{why}: {method} {args}"));
            if why.contains("too fast") { retry_after(5) } else { failure(400, &format!("Bad Request: {why}")) }
        }
    }
}

fn require(holds: bool, why: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(why.into()) }
}

fn number(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

fn units(text: &Value) -> usize {
    text.as_str().unwrap_or_default().encode_utf16().count()
}

impl State {
    fn call(&mut self, method: &str, args: &Value) -> Result<Value, String> {
        let number = |name: &str| number(&args[name]);
        let chat = number("chat_id").unwrap_or(0);
        let thread = number("message_thread_id");
        let id = number("message_id");
        require(thread.is_none_or(|thread| self.topics.contains(&(chat, thread))), "no such thread")?;
        match method {
            "getMe" => return Ok(user(BOT)),
            "getWebhookInfo" => {
                return Ok(json!({"url": "", "has_custom_certificate": false, "pending_update_count": 0}));
            }
            "getFile" => {
                let path = format!("documents/{}", args["file_id"].as_str().unwrap());
                return Ok(json!({"file_id": args["file_id"], "file_unique_id": "u", "file_path": path}));
            }
            "setMyCommands" => {
                let is_name = |name: &str| name.len() <= 32 && name.bytes().all(|byte| byte.is_ascii_lowercase());
                let fits = |entry: &Value| {
                    entry["command"].as_str().is_some_and(is_name) && (1..=256).contains(&units(&entry["description"]))
                };
                require(list(&args["commands"]).iter().all(fits), "a command is invalid")?
            }
            "answerCallbackQuery" => require(units(&args["text"]) <= 200, "the answer is too long")?,
            "sendChatAction" => require(args["action"] == "typing", "no such action")?,
            "deleteMessage" => {
                self.sent.retain(|sent| Some(sent.id) != id);
                self.deleted.extend(id);
            }
            "sendDocument" | "sendPhoto" | "sendMessage" | "editMessageText" => {
                let text = match method {
                    "sendDocument" => caption(args, "document")?,
                    "sendPhoto" => caption(args, "photo")?,
                    _ => text(args)?,
                };
                self.count(chat)?;
                self.last_message += 1;
                let mut new = Sent { id: self.last_message, chat, thread, text, request: args.clone() };
                match self.sent.iter_mut().find(|sent| (sent.chat, Some(sent.id)) == (chat, id)) {
                    Some(old) => {
                        require(
                            ["text", "reply_markup"].iter().any(|key| old.request[key] != args[key]),
                            "message is not modified",
                        )?;
                        new.id = old.id;
                        new.thread = old.thread;
                        *old = new.clone();
                    }
                    None => {
                        require(id.is_none(), "message to edit not found")?;
                        self.sent.push(new.clone());
                    }
                }
                return Ok(message(new.id, chat, BOT, json!({"text": new.text})));
            }
            _ => return Err("no such method".into()),
        }
        Ok(json!(true))
    }

    /// Counts a message against Telegram's limits: 30 a second in all and one a second in a chat, both with short
    /// bursts, and 20 a minute in a group.
    fn count(&mut self, chat: i64) -> Result<(), String> {
        let within = |seconds: u64, only_chat: Option<i64>, writer: Writer| {
            let recent = self.traffic.iter().rev().take_while(|past| past.at.elapsed() < Duration::from_secs(seconds));
            recent.filter(|past| only_chat.is_none_or(|chat| chat == past.chat) && past.writer == writer).count()
        };
        let fits_chat = within(5, Some(chat), Writer::Bot) < 8 + within(10, Some(chat), Writer::Person);
        let fits_overall = within(1, None, Writer::Bot) < 45 && within(3, None, Writer::Bot) < 90;
        let fits_group = chat > 0 || within(60, Some(chat), Writer::Bot) < 20;
        require(fits_chat && fits_overall && fits_group, "too fast")?;
        self.traffic.push(Traffic { chat, at: Instant::now(), writer: Writer::Bot });
        Ok(())
    }
}

fn caption(args: &Value, file: &str) -> Result<String, String> {
    require(units(&args["caption"]) <= 1024 && units(&args[file]) > 0, "the caption is too long, or the file empty")?;
    Ok(args["caption"].as_str().unwrap_or_default().into())
}

fn text(args: &Value) -> Result<String, String> {
    let written = args["text"].as_str().unwrap_or_default();
    let text = if args["parse_mode"] == "HTML" { telegram_html::text_of(written) } else { Ok(written.into()) };
    let text = text.map_err(|why| format!("can't parse entities: {why}"))?;
    require(!text.trim().is_empty() && text.encode_utf16().count() <= 4096, "the message is empty or too long")?;
    // Telegram allows a preview, but it would fetch an address that the model wrote.
    require(args["link_preview_options"]["is_disabled"] == true, "previews are on")?;
    let mut buttons = list(&args["reply_markup"]["inline_keyboard"]).iter().flat_map(list);
    require(
        buttons.all(|button| button["callback_data"].as_str().is_some_and(|data| (1..=64).contains(&data.len()))),
        "BUTTON_DATA_INVALID",
    )?;
    Ok(text)
}
