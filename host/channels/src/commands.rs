//! The commands of a chat. None of these calls a model.

use anyhow::{Result, bail, ensure};
use serde_json::json;
use toolkeep_agent::usage::{Period, Report};
use toolkeep_agent::{SessionId, session_model, set_session_model};
use toolkeep_config::ProviderKind;
use toolkeep_core::text::one_line;
use toolkeep_core::{Caller, Dispatch, Outcome};
use toolkeep_packages::Summary;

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
    entry("cost", " [WHEN]", "Show the tokens and money used today, or yesterday, in a week or in a month"),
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

/// Whether `line` starts with one of these commands, and not with another bot's.
pub(crate) fn is_known(line: &str) -> bool {
    find(line).is_some()
}

/// As [`is_known`], where `line` may as well be a sentence, such as "/help me write".
pub(crate) fn is_unmistakable(line: &str) -> bool {
    find(line).is_some_and(|(entry, rest)| rest.is_empty() || !entry.takes.is_empty())
}

/// The command that `line` starts with, and what follows it.
fn find(line: &str) -> Option<(&'static Entry, &str)> {
    let (name, rest) = first_word(line.strip_prefix('/')?);
    Some((ALL.iter().find(|entry| entry.name.eq_ignore_ascii_case(name))?, rest))
}

impl<'a> Command<'a> {
    /// `None` for a message, such as one that starts with a path.
    pub fn parse(line: &'a str) -> Option<Self> {
        let (name, rest) = first_word(line.trim_start().strip_prefix('/')?);
        // `/skill` is part of a message, which the agent reads.
        let is_command = name.chars().all(|c| c.is_ascii_alphabetic()) && !name.eq_ignore_ascii_case("skill");
        // Telegram sends `/start` when a chat is opened, with whatever the link that opened it carried.
        if name.is_empty() || name.eq_ignore_ascii_case("start") {
            return Some(Self { name: "help".into(), rest: "" });
        }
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

    /// Fails if words follow it. `sign` is what commands start with in this chat.
    pub fn refuse_words(&self, sign: char) -> Result<()> {
        let command = format!("{sign}{}", self.name);
        ensure!(self.rest.is_empty(), "{command} takes no arguments, so nothing was done; send {command} alone");
        Ok(())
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
        let sign = chat_sign.unwrap_or('/');
        if ALL.iter().any(|entry| entry.name == self.name && entry.takes.is_empty()) {
            self.refuse_words(sign)?;
        }
        let lines = |lines: Vec<String>| lines.join("\n");
        let in_session = Caller { session: Some(session.name().clone()), ..caller.clone() };
        let call = async |tool: &str, args: &str| {
            Response::Call(services.gate.clone().dispatch(tool, args, &in_session).await.into())
        };
        Ok(Response::Text(match self.name.as_str() {
            "help" => help(chat_sign),
            "new" => renew(services, session, caller)?,
            "tools" => lines(services.gate.tools().await?.iter().map(|entry| entry.headline()).collect()),
            "skills" => lines(services.packages.list("").await?.iter().map(Summary::headline).collect()),
            "tasks" if !services.config.scheduler.enabled => "The scheduler is off (scheduler.enabled).".into(),
            "probes" if !services.config.health.enabled => "Probes are off (health.enabled).".into(),
            "tasks" => return Ok(call("scheduler", r#"{"action":"list"}"#).await),
            "probes" => return Ok(call("health_probe", r#"{"action":"list"}"#).await),
            "cost" if self.rest.is_empty() => cost_so_far(services, session)?,
            "cost" => cost_of_period(services, self.rest)?,
            "model" => model(services, session, caller, self.rest)?,
            "install" => {
                ensure!(!self.rest.is_empty(), "name a skill or its address, as in {sign}install weather");
                return Ok(call("manage_skills", &json!({"action": "add", "url": self.rest}).to_string()).await);
            }
            "call" => {
                let (tool, args) = first_word(self.rest);
                ensure!(!tool.is_empty(), "name a tool, as in {sign}call calculate {{\"expression\":\"17*23\"}}");
                return Ok(call(tool, args).await);
            }
            name => bail!("there is no command {sign}{}; {sign}help lists them", one_line(name, 40)),
        }))
    }
}

fn help(chat_sign: Option<char>) -> String {
    let line = |Entry { name, takes, does, .. }: &Entry| match chat_sign {
        Some(sign) => format!("{sign}{name}{takes}: {does}"),
        None => format!("{:<17} {does}", format!("/{name}{takes}")),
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
    // Only a local model can be a file, whose path may hold spaces.
    let is_one_name = !name.contains(char::is_whitespace) || services.config.provider.kind == ProviderKind::Local;
    ensure!(is_one_name, "this command takes one model's name, or `default`, so nothing was changed");
    if !name.is_empty() {
        let chosen = Some(name).filter(|name| !name.eq_ignore_ascii_case("default"));
        set_session_model(&services.store, session, &caller.user, chosen)?;
    }
    services.agent.provider()?;
    let model = session_model(&services.store, session)?;
    Ok(format!("This session uses {}.", model.as_ref().unwrap_or(&services.config.provider.models.primary)))
}

fn cost_so_far(Services { store, config, .. }: &Services, session: &SessionId) -> Result<String> {
    let of_session = Report::new(store, config, Period::since(None, config)?, Some(session))?;
    let today = Report::new(store, config, Period::named("today", config)?, None)?;
    let budget = match config.state.daily_token_budget {
        0 => String::new(),
        budget => format!(", of a budget of {budget} tokens"),
    };
    Ok(format!("This session: {}\nToday: {}{budget}", of_session.total(), today.total()))
}

fn cost_of_period(Services { store, config, .. }: &Services, when: &str) -> Result<String> {
    Ok(Report::new(store, config, Period::named(when, config)?, None)?.to_text())
}
