//! A channel plugin that does whatever the test tells it, beside Telegram. Each frame that it gets is its next step.

use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

use super::{Bot, obedient, order};
use crate::support::api::{Api, origin_of};
use crate::support::guests::built;
use crate::support::server::tls;
use crate::support::telegram::OWNER;
use crate::support::{Home, MARK, Response, Server, Text, awaited, eventually};

const TOKEN: &str = "puppet-0123456789abcdef";
/// The owner's id on the puppet's service, which would lead out of a folder that was named after it.
pub const ANN: &str = "../../ann";

pub type Socket = WebSocket<StreamOwned<ServerConnection, TcpStream>>;

pub struct Puppet {
    /// The plugin passes each callback on to this server.
    server: Server,
    gateway: TcpListener,
    tls: Arc<ServerConfig>,
}

impl Puppet {
    fn new(tls: Arc<ServerConfig>) -> Self {
        let gateway = listener();
        let address = format!("wss://{}/events", gateway.local_addr().unwrap());
        let server = Server::new(move |request| {
            let answer = match request.target.as_str() {
                "/file" => return Response::new(200, "the file's content"),
                "/v1/audio/transcriptions" => json!({"text": "spoken words"}),
                "/identify" => json!({"name": "puppet"}),
                "/listen" => step_for(&request.json(), &address),
                "/post" => json!("m1"),
                _ => Value::Null,
            };
            Response::json(200, answer)
        });
        Self { server, gateway, tls }
    }

    fn install(&self, home: &Home, folder: &str, name: &str) -> crate::support::Run {
        let (server, gateway) = (&self.server.url, format!("https://{}", self.gateway.local_addr().unwrap()));
        let manifest = format!(
            r#"name = "{name}"
            settings = {{ server = "{server}" }}
            [permissions]
            net = ["{server}", "{gateway}"]
            secrets = [{{ name = "puppet_token", host = "{server}", header = "Authorization" }}]
            [channel]
            title = "Puppet"
            command_prefix = "!"
            has_buttons = true
            max_caption_units = 100
            login = {{ secret = "puppet_token", host = "{gateway}", field = "d.token" }}"#
        );
        home.run(&format!("skill install --yes {}", home.skill(folder, &built("puppet"), manifest)))
    }

    /// Waits for the daemon to connect and log in.
    pub fn accept(&self) -> Socket {
        let (stream, _) = awaited("the socket", || self.gateway.accept().ok());
        stream.set_nonblocking(false).unwrap();
        let stream = StreamOwned::new(ServerConnection::new(self.tls.clone()).unwrap(), stream);
        let mut socket = tungstenite::accept(stream).unwrap();
        let login: Value = serde_json::from_str(socket.read().unwrap().to_text().unwrap()).unwrap();
        assert_eq!(login, json!({"d": {"name": "bot", "token": TOKEN}}));
        socket
    }

    /// Waits for the callback `name` to be given `text`, and returns all that it was given.
    #[track_caller]
    pub fn expect(&self, name: &str, text: &str) -> Value {
        let found = || self.server.requests().into_iter().rfind(|call| call.target == name && call.body.contains(text));
        awaited(text, found).json()
    }

    fn all_that_it_saw(&self) -> String {
        self.server.requests().into_iter().map(|request| request.body).collect()
    }
}

fn listener() -> TcpListener {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    listener
}

fn step_for(input: &Value, gateway: &str) -> Value {
    match input["type"].as_str().unwrap() {
        "start" => json!({"open": gateway}),
        "opened" => json!({"send": [{"text": r#"{"d":{"name":"bot"}}"#, "is_login": true}], "is_connected": true}),
        "frame" => serde_json::from_str(input["text"].as_str().unwrap()).unwrap(),
        _ => json!({}),
    }
}

pub fn take_step(socket: &mut Socket, step: Value) {
    socket.send(Message::text(step.to_string())).unwrap();
}

pub fn say(socket: &mut Socket, sender: &str, text: &str) {
    take_step(socket, json!({"messages": [{"id": fastrand::u64(..).to_string(), "sender": sender, "text": text}]}));
}

pub fn start() -> (Bot, Puppet) {
    let (tls, certificate) = tls();
    let puppet = Puppet::new(tls);
    let mut bot = Bot::prepare(obedient(), &format!("[channels.puppet]\nallowed_user_ids = [\"{ANN}\"]"));
    let certificate = bot.home.write("gateway.pem", certificate);
    let config = bot.home.read(".toolkeep/config.toml");
    bot.home.config(&format!(
        "{config}\n[network]\ntrusted_certs = [{certificate:?}]\n[transcription]\nmodel = \"whisper-1\"\nbase_url = \"{}\"\n",
        puppet.server.url
    ));
    puppet.install(&bot.home, "puppet", "puppet").ok();
    bot.home.feed("init puppet", format!("{TOKEN}\n")).ok();
    bot.restart();
    (bot, puppet)
}

#[test]
fn a_plugin_that_is_not_trusted_gets_no_token_no_approval_and_no_other_chat() {
    let (bot, puppet) = start();
    let mut socket = puppet.accept();
    bot.ask(OWNER, OWNER, "the pelican is blue", "echo");
    take_step(&mut socket, json!({"echo": TOKEN}));
    puppet.expect("/listen", "[REDACTED]");

    // Telegram's owner is a stranger here, however the id is written.
    for sender in ["1", "telegram:1"] {
        say(&mut socket, sender, "hello");
        bot.telegram.expect(OWNER, &format!("puppet:{sender}"));
    }
    assert_eq!(bot.model.posts().len(), 1);

    for command in ["secret key value", "web", "login mail", "invite", "guests add puppet:1", "share files 1", "keep 1"]
    {
        say(&mut socket, ANN, &format!("!{command}"));
        puppet.expect("/post", &format!("!{} does not work here", command.split(' ').next().unwrap()));
    }
    say(&mut socket, ANN, "!resume telegram:1");
    puppet.expect("/post", "I could not answer");
    say(&mut socket, ANN, &order("look", "remember_fact", json!({"action": "search", "query": "pelican"})));
    puppet.expect("/post", "result: ");
    bot.last_request().lacks("is blue");

    // Reading the owner's files asks on Telegram.
    let last_id = || bot.telegram.state().sent.last().unwrap().id;
    let diary = bot.home.write(".toolkeep/workspace/diary.txt", "the heron is blue");
    let before = last_id();
    say(&mut socket, ANN, &order("read", "read_file", json!({"path": diary})));
    bot.telegram.press(OWNER, &bot.telegram.question(OWNER, before), "Deny");
    eventually("the refusal", || bot.last_request().contains("the owner refused"));
    bot.last_request().lacks("is blue");

    // What the owner has allowed for good on Telegram is asked again, and there.
    let touch = |file: &str| order("work", "terminal", json!({"command": format!("touch {file}")}));
    let before = last_id();
    bot.telegram.say(OWNER, &touch("first"));
    bot.telegram.press(OWNER, &bot.telegram.question(OWNER, before), "Always");
    bot.telegram.expect(OWNER, "result: ");
    let before = last_id();
    say(&mut socket, ANN, &touch("marker"));
    let question = bot.telegram.question(OWNER, before);
    question.text.has(MARK);
    puppet.expect("/post", "asking them on Telegram");
    let button = &question.request["reply_markup"]["inline_keyboard"][0][0]["callback_data"];
    take_step(&mut socket, json!({"presses": [{"sender": ANN, "button": button}]}));
    puppet.expect("/answer_press", "not trusted");
    assert!(!bot.home.is_marked());
    bot.telegram.press(OWNER, &question, "Allow once");
    awaited("the command", || bot.home.is_marked().then_some(()));

    bot.home.run("send 'the stork is blue'").ok();
    bot.telegram.expect(OWNER, "the stork is blue");
    say(&mut socket, ANN, "any news");
    puppet.expect("/post", "echo any news");
    let task = json!({"schedule": "daily", "message": "x", "chat": "puppet"});
    bot.home.act("scheduler", "create", task).fails().has("toolkeep skill trust puppet");

    let other_server = listener();
    take_step(&mut socket, json!({"open": format!("ws://{}", other_server.local_addr().unwrap())}));
    let mut socket = puppet.accept();
    assert!(other_server.accept().is_err());
    let timers =
        |first: u32| Vec::from_iter((first..first + 10).map(|n| json!({"name": n.to_string(), "after_ms": 600_000})));
    take_step(&mut socket, json!({"timers": timers(0)}));
    take_step(&mut socket, json!({"timers": timers(10)}));
    bot.logs("more than 16 timers");
    puppet.all_that_it_saw().lacks(TOKEN).lacks("is blue");
}

#[test]
fn a_trusted_plugin_has_buttons_files_and_edits_and_its_successor_has_no_owner() {
    let (mut bot, puppet) = start();
    let _first_socket = puppet.accept();
    bot.home.run("skill trust puppet").ok();
    let mut socket = puppet.accept();

    say(&mut socket, ANN, &order("work", "terminal", json!({"command": MARK})));
    let button = puppet.expect("/post", "Allow once")["buttons"][0]["id"].clone();
    take_step(&mut socket, json!({"presses": [{"sender": ANN, "button": button}]}));
    puppet.expect("/post", "Answered: Allow once");
    puppet.expect("/post", "result: ");
    assert!(bot.home.is_marked());

    let file = json!({"id": format!("{}/file", puppet.server.url), "name": "../notes.txt"});
    take_step(&mut socket, json!({"messages": [{"id": "7", "sender": ANN, "text": "a file", "files": [file]}]}));
    puppet.expect("/post", "echo ");
    let [saved] = &bot.home.files("files/inbox")[..] else { panic!("one file should be in the inbox") };
    assert_eq!(bot.home.read(saved), "the file's content");
    let edit = json!({"id": "7", "sender": ANN, "text": "my notes", "is_edit": true});
    take_step(&mut socket, json!({"messages": [edit]}));
    puppet.expect("/post", "echo my notes");
    let note = json!({"id": format!("{}/file", puppet.server.url), "name": "voice.ogg", "is_speech": true});
    take_step(&mut socket, json!({"messages": [{"id": "voice", "sender": ANN, "files": [note]}]}));
    puppet.expect("/post", "echo spoken words");
    bot.home.write(".toolkeep/workspace/report.txt", "the report");
    say(&mut socket, ANN, &order("send it", "send_file", json!({"file_path": "report.txt", "caption": "Here"})));
    let upload = puppet.expect("/upload", "the report");
    assert_eq!((&upload[0]["name"], &upload[0]["caption"]), (&json!("report.txt"), &json!("Here")));

    say(&mut socket, ANN, "!web");
    let link = puppet.expect("/post", "#code=").to_string();
    let code = regex::Regex::new("#code=tkweb_[0-9a-f]+").unwrap().find(&link).unwrap().as_str();
    let browser = Api::at(&origin_of(bot.daemon.as_ref().unwrap())).sign_in(code);
    bot.home.run("web list").ok().has("A browser");
    bot.home.run("web revoke --all").ok();
    browser.get("/api/sessions").fails(401);

    let in_thread =
        json!({"id": "8", "sender": ANN, "group": "#a:b", "thread": "c:d", "addressee": "bot", "text": "threaded"});
    take_step(&mut socket, json!({"messages": [in_thread]}));
    assert_eq!(puppet.expect("/post", "echo threaded")["to"], json!({"chat": "#a:b", "thread": "c:d"}));

    take_step(&mut socket, json!({"timers": [{"name": "heartbeat", "after_ms": 0}]}));
    puppet.expect("/listen", "\"timer\"");
    socket.close(None).unwrap();
    puppet.expect("/listen", "\"closed\"");
    let _third_socket = puppet.accept();

    // What the session has read of the owner's memory must not stay within the plugin's reach.
    bot.home.run("skill trust puppet --revoke").ok();
    say(&mut puppet.accept(), ANN, "afresh");
    puppet.expect("/post", "echo afresh");
    bot.last_request().lacks("my notes");

    bot.daemon = None;
    puppet.install(&bot.home, "telegram", "telegram").fails();
    bot.home.run("skill remove puppet").ok();
    puppet.install(&bot.home, "puppet", "puppet").ok();
    bot.restart();
    bot.logs("paired with an earlier plugin named puppet");
    let shown = bot.home.feed("init puppet", format!("{TOKEN}\n"));
    shown.ok();
    shown.stderr.has("To become its owner");
    bot.home.read(".toolkeep/config.toml").lacks(ANN);
}
