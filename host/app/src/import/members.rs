//! Works out who may chat and who is an owner. Nobody gets a role that OpenClaw did not give them.

use serde_json::Value;
use toolkeep_core::json::list;

use super::openclaw::{OpenClaw, read_json, text};

const ANYONE: &str = "*";
const MIN_SLACK_ID_CHARS: usize = 9;

/// The people of one chat service.
#[derive(Default)]
pub(super) struct Members {
    pub(super) owners: Vec<String>,
    pub(super) guests: Vec<String>,
    /// The entries that name no one person by their id, such as `*` and user names.
    pub(super) unusable: Vec<String>,
}

impl Members {
    /// `settings` are those of the bot `account` on `service`.
    pub(super) fn of(openclaw: &OpenClaw, service: &str, account: &str, settings: &Value) -> Self {
        let direct = &settings["dm"];
        let policy = text(&settings["dmPolicy"]).or(text(&direct["policy"])).unwrap_or("pairing").to_lowercase();
        if policy == "disabled" || direct["enabled"] == false {
            return Self::default();
        }
        let listed = words(settings.get("allowFrom").unwrap_or(&direct["allowFrom"]));
        let paired = if policy == "pairing" { paired(openclaw, service, account) } else { Vec::new() };

        let mut members = Self::default();
        for entry in listed.iter().chain(&paired) {
            match user_id(service, entry) {
                Some(id) if members.guests.contains(&id) => {}
                Some(id) => members.guests.push(id),
                None => members.unusable.push(entry.clone()),
            }
        }

        let commands = &openclaw.config["commands"];
        let mut owners = words(&commands["ownerAllowFrom"]);
        // With no list of owners, OpenClaw obeys everyone who is listed. Only a sole one is surely its owner.
        if owners.is_empty() && commands["allowFrom"].is_null() {
            // A version with a database lists a paired owner, so whoever else was paired is meant to be none.
            let candidates = if listed.is_empty() && !openclaw.database.has_pairing { &paired } else { &listed };
            owners.extend(candidates.first().filter(|_| candidates.len() == 1).cloned());
        }
        let is_open = policy == "open" && listed.iter().any(|entry| entry == ANYONE);
        for id in owners.iter().filter_map(|entry| user_id(service, entry)) {
            if (is_open || members.guests.contains(&id)) && !members.owners.contains(&id) {
                members.guests.retain(|guest| *guest != id);
                members.owners.push(id);
            }
        }
        members
    }
}

/// The people whom the owner has let in with a pairing code.
fn paired(openclaw: &OpenClaw, service: &str, account: &str) -> Vec<String> {
    let key = format!("{service}/{account}");
    let stored = openclaw.database.paired.iter().filter(|(own, _)| *own == key);
    let mut ids: Vec<String> = stored.map(|(_, id)| id.clone()).collect();
    // A version with a database ignores the old files, so one may still name a person who was since removed.
    if openclaw.database.has_pairing {
        return ids;
    }
    let mut names = vec![format!("{service}-{account}-allowFrom.json")];
    if account == "default" {
        names.push(format!("{service}-allowFrom.json"));
    }
    for name in names {
        let file = read_json(&openclaw.folder.join("credentials").join(name)).unwrap_or_default();
        ids.extend(words(&file["allowFrom"]));
    }
    ids.dedup();
    ids
}

/// The entries of a list of people, in which an id may be written as a number.
fn words(written: &Value) -> Vec<String> {
    let word = |entry: &Value| entry.as_str().map_or_else(|| entry.to_string(), |word| word.trim().to_owned());
    match written {
        Value::Null => Vec::new(),
        Value::Array(_) => list(written).iter().map(word).collect(),
        only => vec![word(only)],
    }
}

/// The id of the one person on `service` whom `entry` names, as in `123`, `tg:123` or `discord:user:123`.
pub(super) fn user_id(service: &str, entry: &str) -> Option<String> {
    let short_name = if service == "telegram" { "tg" } else { service };
    let mut id = entry.trim();
    for prefix in [service, short_name, "user"] {
        if let Some((_, rest)) = id.split_once(':').filter(|(start, _)| start.eq_ignore_ascii_case(prefix)) {
            id = rest.trim();
        }
    }
    let mentioned = id.strip_prefix("<@").and_then(|mention| mention.strip_suffix('>'));
    let id = mentioned.map_or(id, |id| id.trim_start_matches('!'));
    match service {
        "matrix" => (id.starts_with('@') && id.contains(':')).then(|| id.into()),
        "slack" => {
            let is_id = id.starts_with(['U', 'W', 'u', 'w'])
                && id.len() >= MIN_SLACK_ID_CHARS
                && id.chars().all(|c| c.is_ascii_alphanumeric())
                && id.contains(|c: char| c.is_ascii_digit());
            is_id.then(|| id.to_uppercase())
        }
        // An owner's id with no prefix holds for every service, and only its size tells Discord's from Telegram's.
        "telegram" => id.parse::<u64>().ok().filter(|id| (1..=1 << 52).contains(id)).map(|id| id.to_string()),
        _ => id.parse::<u64>().ok().filter(|id| *id > 1 << 52).map(|id| id.to_string()),
    }
}
