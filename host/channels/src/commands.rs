//! The commands of a chat. None of these calls a model.

use anyhow::{Result, bail, ensure};
use serde_json::json;
use toolkeep_agent::{SessionId, session_model, set_session_model, usage};
use toolkeep_core::model::Usage;
use toolkeep_core::text::one_line;
use toolkeep_core::{Caller, Dispatch, Outcome};
use toolkeep_skills::Summary;

use crate::Services;

const MAX_MODEL_CHARS: usize = 200;

/// A command, as the help and a bot's menu list it.
pub(crate) struct Entry {
    pub(crate) name: &'static str,
    takes: &'static str,
    pub(crate) does: &'static str,
    in_terminal: bool,
    for_guests: bool,
}

const fn entry(name: &'static str, takes: &'static str, does: &'static str) -> Entry {
    Entry { name, takes, does, in_terminal: true, for_guests: false }
}

/// Those that are not in the terminal are the daemon's, and act at once.
pub(crate) const ALL: [Entry; 14] = [
    Entry { for_guests: true, ..entry("new", "", "Start a new session") },
    Entry { in_terminal: false, ..entry("stop", "", "Stop the turn, and drop the messages that wait") },
    Entry { in_terminal: false, ..entry("status", "", "Show what is going on") },
    Entry { for_guests: true, ..entry("tools", "", "List the tools") },
    Entry { for_guests: true, ..entry("tasks", "", "List the reminders and tasks") },
    entry("probes", "", "Show how the probes stand"),
    entry("skills", "", "List the skills"),
    entry("skill", " NAME TEXT", "Load a skill's instructions with this message"),
    entry("install", " SOURCE", "Install a skill by its name or address, or as the caption of its file"),
    Entry { in_terminal: false, ..entry("secret", " [SKILL/]NAME", "Give a secret, which the model never sees") },
    entry("cost", "", "Show the tokens used"),
    entry("model", " [NAME]", "Show this session's model, or change it (`default` changes it back)"),
    entry("call", " TOOL JSON", "Call a tool yourself, with no model"),
    Entry { for_guests: true, ..entry("help", "", "List the commands") },
];

/// A line that starts with a command's name.
pub struct Command<'a> {
    name: String,
    rest: &'a str,
}

/// What a command gives.
pub enum Response {
    /// Text to show as it is.
    Text(String),
    /// The outcome of the call that it made.
    Call(Box<Outcome>),
}

/// Whether `line` is one of these commands, and neither another bot's nor a sentence such as "/help me write".
pub(crate) fn is_known(line: &str) -> bool {
    let Some((name, rest)) = line.strip_prefix('/').map(first_word) else { return false };
    ALL.iter().any(|entry| entry.name.eq_ignore_ascii_case(name) && (rest.is_empty() || !entry.takes.is_empty()))
}

impl<'a> Command<'a> {
    /// `None` for a message, such as one that starts with a path.
    pub fn parse(line: &'a str) -> Option<Self> {
        let (name, rest) = first_word(line.trim_start().strip_prefix('/')?);
        // `/skill` is part of a message, which the agent reads.
        let is_command = name.chars().all(|c| c.is_ascii_alphabetic()) && !name.eq_ignore_ascii_case("skill");
        // Telegram sends `/start` when a chat is opened.
        let name = if name.is_empty() || name.eq_ignore_ascii_case("start") { "help" } else { name };
        is_command.then(|| Self { name: name.to_ascii_lowercase(), rest })
    }

    /// In lower case.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What follows its name.
    pub fn rest(&self) -> &'a str {
        self.rest
    }

    /// Whether there is such a command.
    pub fn is_known(&self) -> bool {
        ALL.iter().any(|entry| entry.name == self.name)
    }

    /// Runs it in the terminal, or in a chat whose commands start with `chat_sign`.
    pub async fn run(
        &self,
        services: &Services,
        session: &mut SessionId,
        caller: &Caller,
        chat_sign: Option<char>,
    ) -> Result<Response> {
        let is_owners = ALL.iter().any(|entry| entry.name == self.name && !entry.for_guests);
        ensure!(!(is_owners && caller.guest.is_some()), "only an owner may use /{}", self.name);
        let lines = |lines: Vec<String>| lines.join("\n");
        let in_session = Caller { session: Some(session.name().clone()), ..caller.clone() };
        let call = async |tool: &str, args: &str| {
            Response::Call(services.gate.clone().dispatch(tool, args, &in_session).await.into())
        };
        Ok(Response::Text(match self.name.as_str() {
            "help" => help(chat_sign),
            "new" => renew(services, session, caller)?,
            "tools" => lines(services.gate.tools().await?.iter().map(|entry| entry.headline()).collect()),
            "skills" => lines(services.skills.list("").await?.iter().map(Summary::headline).collect()),
            "tasks" if !services.config.scheduler.enabled => "The scheduler is off (scheduler.enabled).".into(),
            "probes" if !services.config.health.enabled => "Probes are off (health.enabled).".into(),
            "tasks" => return Ok(call("scheduler", r#"{"action":"list"}"#).await),
            "probes" => return Ok(call("health_probe", r#"{"action":"list"}"#).await),
            "cost" => cost(services, session)?,
            "model" => model(services, session, caller, self.rest)?,
            "install" => {
                ensure!(!self.rest.is_empty(), "name a skill or its address, as in /install weather");
                return Ok(call("manage_skills", &json!({"action": "add", "url": self.rest}).to_string()).await);
            }
            "call" => {
                let (tool, args) = first_word(self.rest);
                ensure!(!tool.is_empty(), "name a tool, as in /call calculate {{\"expression\":\"17*23\"}}");
                return Ok(call(tool, args).await);
            }
            name => bail!("there is no command /{}; /help lists them", one_line(name, 40)),
        }))
    }
}

fn help(chat_sign: Option<char>) -> String {
    let line = |Entry { name, takes, does, .. }: &Entry| match chat_sign {
        Some(sign) => format!("{sign}{name}{takes}: {does}"),
        None => format!("{:<16} {does}", format!("/{name}{takes}")),
    };
    ALL.iter().filter(|entry| entry.in_terminal || chat_sign.is_some()).map(line).collect::<Vec<_>>().join("\n")
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

fn renew(services: &Services, session: &mut SessionId, caller: &Caller) -> Result<String> {
    let fresh = SessionId::fresh();
    if let Some(model) = session_model(&services.store, session)? {
        set_session_model(&services.store, &fresh, &caller.user, Some(&model))?;
    }
    let old = std::mem::replace(session, fresh);
    Ok(format!("This is a new session, {session}. The last one is kept as {old}."))
}

fn model(services: &Services, session: &SessionId, caller: &Caller, name: &str) -> Result<String> {
    ensure!(name.chars().count() <= MAX_MODEL_CHARS, "a model's name has at most {MAX_MODEL_CHARS} characters");
    if !name.is_empty() {
        let chosen = Some(name).filter(|name| !name.eq_ignore_ascii_case("default"));
        set_session_model(&services.store, session, &caller.user, chosen)?;
    }
    services.agent.provider()?;
    let model = session_model(&services.store, session)?;
    Ok(format!("This session uses {}.", model.as_ref().unwrap_or(&services.config.provider.models.primary)))
}

fn cost(services: &Services, session: &SessionId) -> Result<String> {
    let describe = |used: Usage| {
        let price = if used.cost > 0.0 { format!(", ${:.4}", used.cost) } else { String::new() };
        let Usage { input_tokens, cached_tokens, output_tokens, .. } = used;
        format!(
            "{} tokens ({input_tokens} in, of which {cached_tokens} cached; {output_tokens} out){price}",
            used.tokens()
        )
    };
    let (store, budget) = (&services.store, services.config.state.daily_token_budget);
    let budget = if budget > 0 { format!(", of a budget of {budget}") } else { String::new() };
    let today = usage::today(store, &services.config.time_zone()?)?;
    Ok(format!("This session: {}\nToday: {}{budget}", describe(usage::of_session(store, session)?), describe(today)))
}
