//! Secrets and settings that the owner gives in their private chat. Such a message never reaches a session.

use std::sync::Arc;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolkeep_channels::markup::Text;
use toolkeep_channels::{Incoming, Place};
use toolkeep_config::check_secret_name;
use toolkeep_core::text::one_line;
use toolkeep_store::now_ms;

use crate::outbox::Letter;
use crate::{Daemon, Role, queue, warn_of};

/// After this long the owner may have forgotten the question, so only a single word still answers it.
const FRESH_MS: i64 = 10 * 60_000;

/// What the next message is taken for. It is stored, so that a restart cannot send a secret to the model.
#[derive(Serialize, Deserialize)]
struct Awaited {
    name: String,
    skill: Option<String>,
    is_setting: bool,
    asked_at: i64,
}

/// Asks for the first setting or secret that `skill` lacks, if there is one.
pub(crate) async fn ask_for_needs(daemon: Arc<Daemon>, owner: Place, skill: String) -> Result<()> {
    let proposal = daemon.live.services().skills.propose_change(&skill).await?;
    let (name, is_setting, need) = match (&proposal.empty_settings()?[..], &proposal.missing_secrets()?[..]) {
        ([key, ..], _) => (key.clone(), true, format!("the setting {}", one_line(key, 100))),
        (_, [(name, host), ..]) => (name.clone(), false, format!("the secret {name}, which only {host} will get")),
        _ => return Ok(()),
    };
    let question = format!("The skill {skill} needs {need}.");
    ask(&daemon, &owner, &question, Awaited { name, skill: Some(skill), is_setting, asked_at: now_ms() }, None)
}

fn ask(daemon: &Arc<Daemon>, owner: &Place, question: &str, awaited: Awaited, cause: Option<&Incoming>) -> Result<()> {
    let manners = daemon.channel(owner.service)?.manners(&owner.chat);
    let text = format!(
        "{question} {} The model will not see it. {}stop skips this.",
        manners.secret_advice, manners.command_sign
    );
    daemon.post(Letter::all_of(owner, Text::plain(&text)), |db| {
        let row = params![owner.without_thread().to_string(), json!(awaited).to_string()];
        db.execute("REPLACE INTO awaited (chat, question) VALUES (?, ?)", row)?;
        cause.map_or(Ok(()), |message| queue::add(db, message, false))
    })
}

/// Deals with `message` and says so, if it is `/secret` or what was asked for.
pub(crate) fn intercept(daemon: &Arc<Daemon>, message: &Incoming, role: Role) -> Result<bool> {
    let command = message.command();
    if let Some(command) = command.as_ref().filter(|command| command.name() == "secret") {
        return secret_command(daemon, message, command.rest(), role).map(|()| true);
    }
    let chat = message.place.without_thread().to_string();
    let query = "SELECT question FROM awaited WHERE chat = ?";
    let awaited = daemon
        .store
        .read(|db| db.prepare_cached(query)?.query_one([&chat], |row| row.get::<_, String>(0)).optional())?;
    let Some(awaited) = awaited.map(|json| serde_json::from_str::<Awaited>(&json)).transpose()? else {
        return Ok(false);
    };

    let value = message.text.trim();
    let is_answer = now_ms() - awaited.asked_at < FRESH_MS || !value.contains(char::is_whitespace);
    match command.as_ref().filter(|command| command.is_known()).map(|command| command.name()) {
        None if is_answer && !value.is_empty() && message.files.is_empty() => take(daemon, message, awaited, value)?,
        Some("stop") => {
            let letters = Letter::all_of(&message.place, Text::plain(&format!("Skipped {}.", awaited.name)));
            daemon.post(letters, |db| forget(db, message).and_then(|()| queue::add(db, message, false)))?;
        }
        _ => return daemon.store.write(|db| forget(db, message)).map(|()| false),
    }
    Ok(true)
}

fn secret_command(daemon: &Arc<Daemon>, message: &Incoming, rest: &str, role: Role) -> Result<()> {
    let (named, value) =
        rest.split_once(char::is_whitespace).map_or((rest, ""), |(named, value)| (named, value.trim()));
    let (skill, name) = named.split_once('/').map_or((None, named), |(skill, name)| (Some(skill.to_lowercase()), name));
    let awaited = Awaited { name: name.into(), skill, is_setting: false, asked_at: now_ms() };
    let refusal = match check_secret_name(name) {
        _ if role != Role::Owner || !message.is_private() => "Only an owner sets secrets, in their private chat.",
        Ok(()) if value.is_empty() => {
            return ask(daemon, &message.place, &format!("What is the secret {name}?"), awaited, Some(message));
        }
        Ok(()) if !value.starts_with(['—', '-']) || !value.contains("skill ") => {
            return take(daemon, message, awaited, value);
        }
        _ => "Write it as /secret NAME, or /secret SKILL/NAME for one skill's own. A name is letters, digits, _ and -.",
    };
    let removal = (!value.is_empty()).then(|| Letter::removal(message)).flatten();
    let letters = removal.into_iter().chain(Letter::all_of(&message.place, Text::plain(refusal)));
    daemon.post(letters.collect(), |db| queue::add(db, message, false))
}

fn take(daemon: &Arc<Daemon>, message: &Incoming, awaited: Awaited, value: &str) -> Result<()> {
    let Awaited { name, skill, is_setting, .. } = awaited;
    let mut letters = Vec::from_iter(Letter::removal(message));
    if is_setting {
        // Through the gate, which shows the owner what the skill could then reach.
        let call = json!({"action": "set", "name": skill, "key": name, "value": value});
        let call = Incoming { text: format!("/call manage_skills {call}"), is_forwarded: false, ..message.clone() };
        daemon.post(letters, |db| forget(db, message).and_then(|()| queue::add(db, &call, true)))?;
        daemon.wake_worker(message.conversation.to_string());
        return Ok(());
    }
    let stored = daemon.live.services().secrets.set(&name, skill.as_deref(), &value.into());
    let text = stored
        .as_ref()
        .map_or_else(|error| format!("Not stored: {error:#}"), |()| format!("Stored the secret {name}."));
    letters.extend(Letter::all_of(&message.place, Text::plain(&text)));
    daemon.post(letters, |db| forget(db, message).and_then(|()| queue::add(db, message, false)))?;
    if let Some(skill) = skill.filter(|_| stored.is_ok()) {
        let next = ask_for_needs(daemon.clone(), message.place.clone(), skill);
        tokio::spawn(async { warn_of(next.await) });
    }
    Ok(())
}

fn forget(db: &Connection, message: &Incoming) -> rusqlite::Result<()> {
    db.execute("DELETE FROM awaited WHERE chat = ?", [message.place.without_thread().to_string()]).map(drop)
}
