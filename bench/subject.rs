//! An agent under measurement, toolkeep or a peer, with a scripted model and Telegram of its own.

use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::model::{call, content, list, say};
use crate::support::server::closed_port;
use crate::support::telegram::{TOKEN, Telegram};
use crate::support::{Home, Response, Server};

pub const ANSWER: &str = "That is all";
const NOTE: &str = "pelican";
pub const MOST_CALLS: usize = 8;

pub struct Subject {
    pub home: Home,
    pub model: Server,
    pub telegram: Telegram,
    pub script: Arc<Mutex<Script>>,
    /// The path of the peer's program, or `None` for toolkeep.
    peer: Option<String>,
}

/// What the model does in the next turn, and what it saw.
#[derive(Default)]
pub struct Script {
    /// How many files it reads, one in each reply.
    pub calls: usize,
    /// When each request that offered tools was answered.
    pub answered: Vec<Instant>,
}

impl Subject {
    pub fn toolkeep() -> Self {
        let subject = Self::new(Home::new(), "read_file", None);
        let telegram = subject.telegram.config("owner_ids = [1]");
        subject.home.config(&crate::support::model::config(&format!("{}/v1", subject.model.url), &telegram));
        subject.with_notes(".toolkeep/workspace")
    }

    /// ZeroClaw 0.8.7, whose program is at `path`.
    pub fn zeroclaw(path: String) -> Self {
        let subject = Self::new(Home::cold(), "file_read", Some(path));
        let model = &subject.model.url;
        let telegram = &subject.telegram.server.url;
        let (gateway, _) = closed_port();
        let port = gateway.rsplit(':').next().unwrap();
        let config = format!(
            r#"schema_version = 3
            providers.models.custom.m = {{ uri = "{model}/v1", model = "scripted", api_key = "x", native_tools = true }}
            agents.a = {{ model_provider = "custom.m", risk_profile = "r", channels = ["telegram.t"] }}
            risk_profiles.r = {{}}
            channels.telegram.t = {{ enabled = true, bot_token = "{TOKEN}", api_base_url = "{telegram}" }}
            peer_groups.owner = {{ channel = "telegram.t", agents = ["a"], external_peers = ["1"] }}
            gateway = {{ port = {port}, check_updates = false }}"#
        );
        subject.home.write(".zeroclaw/config.toml", config);
        subject.with_notes(".zeroclaw/agents/a/workspace")
    }

    /// Switches on ZeroClaw's tool search, which is off by default.
    pub fn defer_tools(&self) {
        let config = self.home.read(".zeroclaw/config.toml");
        let config = config.replace("risk_profile = ", "runtime_profile = \"p\", risk_profile = ");
        let profile = "runtime_profiles.p = { deferred_builtin_tools = true }";
        self.home.write(".zeroclaw/config.toml", format!("{profile}\n{config}"));
    }

    fn new(home: Home, tool: &'static str, peer: Option<String>) -> Self {
        let script = Arc::<Mutex<Script>>::default();
        let telegram = Telegram::new();
        let shared = script.clone();
        let model = Server::new(move |request| {
            if !request.target.ends_with("/chat/completions") {
                return Response::json(200, json!({"data": []}));
            }
            reply(&request.json(), tool, &mut shared.lock())
        });
        // The fake's strictness is about toolkeep's habits, and a peer has others.
        let sent = json!({"message_id": 1, "date": 1, "chat": {"id": 1, "type": "private"}, "text": "sent"});
        telegram.interfere(move |method, _| {
            let result =
                if method.ends_with("Message") || method.ends_with("Text") { sent.clone() } else { json!(true) };
            (!method.starts_with("get")).then(|| Response::json(200, json!({"ok": true, "result": result})))
        });
        Self { home, model, telegram, script, peer }
    }

    fn with_notes(self, workspace: &str) -> Self {
        for n in 1..=MOST_CALLS {
            self.home.write(format!("{workspace}/note{n}.txt"), format!("{NOTE} {n}"));
        }
        self
    }

    pub fn program(&self) -> &str {
        self.peer.as_deref().unwrap_or(env!("CARGO_BIN_EXE_toolkeep"))
    }

    /// The arguments of a one-shot turn.
    pub fn ask(&self, text: &'static str) -> Vec<&'static str> {
        if self.peer.is_some() { vec!["agent", "-a", "a", "-m", text] } else { vec!["ask", text] }
    }

    pub fn daemon(&self) -> Command {
        let mut command = self.home.program(self.program());
        command.arg(if self.peer.is_some() { "daemon" } else { "run" }).stdout(std::process::Stdio::null());
        command
    }

    /// Both keep a history, so each run starts from a copy of the state that [`keep`](Self::keep) saw.
    pub fn reset(&self) {
        self.home.shell(&format!("rm -rf {0}; cp -a kept {0}; sync", self.folder()));
    }

    pub fn keep(&self) {
        self.home.shell(&format!("cp -a {} kept", self.folder()));
    }

    fn folder(&self) -> &str {
        if self.peer.is_some() { ".zeroclaw" } else { ".toolkeep" }
    }
}

fn reply(request: &Value, tool: &str, script: &mut Script) -> Response {
    let made = script.answered.len();
    // ZeroClaw first asks, with no tools, whether to reply at all.
    let is_turn = !list(&request["tools"]).is_empty();
    if is_turn && made > 0 {
        let result = list(&request["messages"]).iter().rfind(|message| message["role"] == "tool").map(content);
        assert!(result.as_ref().is_some_and(|result| result.contains(NOTE)), "the call gave {result:?}");
    }
    let text = if is_turn { ANSWER } else { "REPLY" };
    let args = json!({"path": format!("note{}.txt", made + 1)});
    let is_call = is_turn && made < script.calls;
    let response = if request["stream"] != true {
        let function = json!({"name": tool, "arguments": args.to_string()});
        let calls = json!([{"id": format!("call_{made}"), "type": "function", "function": function}]);
        let message = if is_call {
            json!({"role": "assistant", "tool_calls": calls})
        } else {
            json!({"role": "assistant", "content": text})
        };
        Response::json(200, json!({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}))
    } else if is_call {
        call(tool, args)
    } else {
        say(text)
    };
    if is_turn {
        script.answered.push(Instant::now());
    }
    response
}
