//! Secrets and settings that the owner gives in their private chat. Such a message never reaches a session.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolkeep_channels::markup::Text;
use toolkeep_channels::{Incoming, Place};
use toolkeep_core::text::one_line;
use toolkeep_secrets::check_secret_name;
use toolkeep_store::now_ms;

use crate::outbox::Letter;
use crate::{Daemon, Role, queue, warn_of};

/// After this long the owner may have forgotten the question.
const FRESH_MS: i64 = 10 * 60_000;
const CONFIRMATION_TIME: Duration = Duration::from_secs(3600);
/// A longer name with a digit in it is more likely the secret itself.
const LONGEST_LIKELY_NAME: usize = 24;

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
    let proposal = daemon.live.services().packages.propose_change(&skill).await?;
    let (name, is_setting, need) = match (&proposal.empty_settings()?[..], &proposal.missing_secrets()?[..]) {
        ([key, ..], _) => (key.clone(), true, format!("the setting {}", one_line(key, 100))),
        (_, [secret, ..]) => {
            (secret.name.clone(), false, format!("the secret {}, which only {} will get", secret.name, secret.host))
        }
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

    let (value, is_fresh) = (message.text.trim(), now_ms() - awaited.asked_at < FRESH_MS);
    let is_word = !value.contains(char::is_whitespace);
    match command.as_ref().filter(|command| command.is_known()).map(|command| command.name()) {
        Some("stop") => {
            let letters = Letter::all_of(&message.place, Text::plain(&format!("Skipped {}.", awaited.name)));
            let is_idle = queue::count(&daemon.store, &chat, "")?.0 == 0;
            daemon.post(letters, |db| {
                forget(db, message).and_then(|()| if is_idle { queue::add(db, message, false) } else { Ok(()) })
            })?;
            Ok(is_idle)
        }
        Some(_) => Ok(false),
        None if value.is_empty() || !message.files.is_empty() || message.is_edit => Ok(false),
        None if role == Role::Owner && (is_fresh || is_word) => {
            take(daemon, message, awaited, value, is_fresh && is_word).map(|()| true)
        }
        None => daemon.store.write(|db| forget(db, message)).map(|()| false),
    }
}

fn secret_command(daemon: &Arc<Daemon>, message: &Incoming, rest: &str, role: Role) -> Result<()> {
    let (named, value) =
        rest.split_once(char::is_whitespace).map_or((rest, ""), |(named, value)| (named, value.trim()));
    let (skill, name) = named.split_once('/').map_or((None, named), |(skill, name)| (Some(skill.to_lowercase()), name));
    let awaited = Awaited { name: name.into(), skill, is_setting: false, asked_at: now_ms() };
    let is_name = check_secret_name(name).is_ok()
        && (name.len() <= LONGEST_LIKELY_NAME || !name.contains(|c: char| c.is_ascii_digit()));
    // As in the command line's `--skill NAME`, whose dashes a phone joins.
    let has_option = value.trim_start_matches(['-', '—']).starts_with("skill ");
    let sign = daemon.command_sign(&message.place)?;
    let usage = format!(
        "Write it as {sign}secret NAME, or {sign}secret SKILL/NAME for one skill's own. A name is letters, digits, _ and -."
    );
    let refusal = match is_name && !has_option {
        _ if role != Role::Owner || !message.is_private() => "Only an owner sets secrets, in their private chat.",
        false => &usage,
        true if value.is_empty() => {
            return ask(daemon, &message.place, &format!("What is the secret {name}?"), awaited, Some(message));
        }
        true => return take(daemon, message, awaited, value, true),
    };
    let removal = Letter::removal(message).filter(|_| !rest.is_empty());
    let letters = removal.into_iter().chain(Letter::all_of(&message.place, Text::plain(refusal)));
    daemon.post(letters.collect(), |db| queue::add(db, message, false))
}

/// Where it is not `certain` that `value` is the answer, the owner says whether to keep it.
fn take(daemon: &Arc<Daemon>, message: &Incoming, awaited: Awaited, value: &str, certain: bool) -> Result<()> {
    let removal = Vec::from_iter(Letter::removal(message));
    if awaited.is_setting {
        // Through the gate, which shows the owner what the skill could then reach.
        let call = json!({"action": "set", "name": awaited.skill, "key": awaited.name, "value": value});
        let call = Incoming { text: format!("/call manage_skills {call}"), is_forwarded: false, ..message.clone() };
        daemon.post(removal, |db| forget(db, message).and_then(|()| queue::add(db, &call, true)))?;
        daemon.wake_worker(message.conversation.to_string());
        return Ok(());
    }
    let (own, place, value) = (daemon.clone(), message.place.clone(), value.to_owned());
    // Before the message counts as handled, so that a kill cannot lose it.
    let stored = certain.then(|| store(daemon, &awaited, &value));
    daemon.post(removal, |db| forget(db, message).and_then(|()| queue::add(db, message, false)))?;
    tokio::spawn(async move { warn_of(conclude(own, place, awaited, value, stored).await) });
    Ok(())
}

fn store(daemon: &Daemon, awaited: &Awaited, value: &str) -> Result<()> {
    daemon.live.services().secrets.set(&awaited.name, awaited.skill.as_deref(), &value.into())
}

/// Stores the secret at the owner's word unless it is `stored`, and goes on to what its skill needs next.
async fn conclude(
    daemon: Arc<Daemon>,
    place: Place,
    awaited: Awaited,
    value: String,
    stored: Option<Result<()>>,
) -> Result<()> {
    let name = &awaited.name;
    let question = Text::plain(&format!(
        "Was that the secret {name}? If it was meant for the model, discard it and send it again."
    ));
    if stored.is_none() && daemon.choose(&place, question, &["Store", "Discard"], CONFIRMATION_TIME).await != Ok(0) {
        return Ok(());
    }
    if let Err(error) = stored.unwrap_or_else(|| store(&daemon, &awaited, &value)) {
        return daemon.tell(&place, &format!("Not stored: {error:#}"));
    }
    daemon.tell(&place, &format!("Stored the secret {name}."))?;
    match awaited.skill {
        Some(skill) => ask_for_needs(daemon, place, skill).await,
        None => Ok(()),
    }
}

fn forget(db: &Connection, message: &Incoming) -> rusqlite::Result<()> {
    db.execute("DELETE FROM awaited WHERE chat = ?", [message.place.without_thread().to_string()]).map(drop)
}
