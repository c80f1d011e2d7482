//! Plans the bots of the chat services.

use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;
use serde_json::Value;
use toolkeep_config::Config;
use toolkeep_config::edit::literal;

use super::leftovers::{OWN_RULES, other_keys};
use super::members::Members;
use super::openclaw::{OpenClaw, entries, text};
use super::plan::{Change, ConfigChange, Planner, PluginChatChange};
use super::routes::Routes;

const DEFAULT_ACCOUNT: &str = "default";
/// The keys of a bot's settings that are imported, beside its tokens.
const USED_KEYS: [&str; 9] =
    ["enabled", "accounts", "defaultAccount", "dmPolicy", "allowFrom", "dm", "apiRoot", "tokenFile", "homeserver"];

/// A service that both programs have.
struct Service {
    id: &'static str,
    title: &'static str,
    tokens: &'static [Token],
}

struct Token {
    /// Its key in OpenClaw's config.
    their_key: &'static str,
    /// The variable that stands in for that key.
    variable: &'static str,
    /// Its key in our config, or the name of a plugin's secret.
    our_name: &'static str,
}

const SERVICES: [Service; 4] = [
    Service {
        id: "telegram",
        title: "Telegram",
        tokens: &[Token { their_key: "botToken", variable: "TELEGRAM_BOT_TOKEN", our_name: "bot_token" }],
    },
    Service {
        id: "slack",
        title: "Slack",
        tokens: &[
            Token { their_key: "botToken", variable: "SLACK_BOT_TOKEN", our_name: "bot_token" },
            Token { their_key: "appToken", variable: "SLACK_APP_TOKEN", our_name: "app_token" },
        ],
    },
    Service {
        id: "discord",
        title: "Discord",
        tokens: &[Token { their_key: "token", variable: "DISCORD_BOT_TOKEN", our_name: "discord_token" }],
    },
    Service {
        id: "matrix",
        title: "Matrix",
        tokens: &[Token { their_key: "accessToken", variable: "MATRIX_ACCESS_TOKEN", our_name: "matrix_token" }],
    },
];

/// One of a service's bots in OpenClaw.
struct Account<'a> {
    id: String,
    routes: Routes<'a>,
    /// The service's settings, with the account's own in their place.
    settings: Value,
}

/// Returns the private chats of the owners, as `SERVICE:ID`, that toolkeep will have after the import.
pub(super) async fn plan(planner: &mut Planner<'_>) -> Vec<String> {
    let mut owners: Vec<String> =
        toolkeep_channels::owners(&planner.setup.config).iter().map(ToString::to_string).collect();
    let openclaw = planner.openclaw;
    for (id, section) in entries(&openclaw.config["channels"]).filter(|(id, _)| *id != "defaults") {
        let Some(service) = SERVICES.iter().find(|service| service.id == id) else {
            planner.leave(&format!("The chat service {id}"), "toolkeep has Telegram, Slack, Discord and Matrix");
            continue;
        };
        let title = format!("The {} bot", service.title);
        if is_set_up(&planner.setup.config, service.id) {
            planner.keep(&title);
            continue;
        }
        let planned = plan_bot(planner, service, section, &title).await;
        let new_owners = planner.leave_if_failed(&title, planned).unwrap_or_default();
        owners.extend(new_owners.iter().map(|owner| format!("{id}:{owner}")));
    }
    owners
}

/// A section that only lists people counts too, since those would get roles at the imported bot.
fn is_set_up(config: &Config, service: &str) -> bool {
    let Config { telegram, slack, .. } = config;
    match config.plugin_chats().get(service) {
        Some(chat) => chat.enabled || chat.allowed_user_ids.len() + chat.owner_ids.len() > 0,
        None if service == "slack" => {
            slack.enabled || !slack.bot_token.is_empty() || slack.allowed_user_ids.len() + slack.owner_ids.len() > 0
        }
        None => !telegram.bot_token.is_empty() || telegram.allowed_user_ids.len() + telegram.owner_ids.len() > 0,
    }
}

/// Returns the ids of its owners.
async fn plan_bot(planner: &mut Planner<'_>, service: &Service, section: &Value, title: &str) -> Result<Vec<String>> {
    let openclaw = planner.openclaw;
    let id = service.id;
    let account = Account::choose(openclaw, service, section)
        .with_context(|| format!("OpenClaw's bindings give it to another agent than {}", openclaw.agent))?;
    let is_off = section["enabled"] == false || account.settings["enabled"] == false;
    ensure!(!is_off, "it is switched off in OpenClaw; `toolkeep init {id}` connects it");

    let mut members = Members::of(openclaw, id, &account.id, &account.settings);
    let mut elsewhere = Vec::new();
    for people in [&mut members.owners, &mut members.guests] {
        elsewhere.extend(people.extract_if(.., |person| !account.routes.reach_agent(Some(person.as_str()))));
    }
    let mut config = ConfigChange::default();
    let mut notes = set_members(&mut config, id, &members);
    notes.push("Whoever may chat can also mention it in any group that it is in.".into());
    notes.push("Stop OpenClaw before you start toolkeep, or both will take this bot's messages.".into());
    if account.settings["encryption"] == true {
        notes.push("toolkeep cannot read encrypted rooms, so start a new chat with it.".into());
    }
    if id != "telegram" {
        config.values.push((format!("{id}.enabled"), "true".into()));
    }
    let change = if planner.setup.config.plugin_chats().contains_key(id) {
        plugin_bot(planner, service, &account, config).await?
    } else {
        built_in_bot(planner, service, &account, config)?
    };
    planner.add(title, notes, change);

    for other in entries(&section["accounts"]).map(|(other, _)| other).filter(|other| **other != account.id) {
        planner.leave(&format!("{title} {other}"), "toolkeep runs one bot on each service");
    }
    if !elsewhere.is_empty() {
        planner.leave(&format!("{} on {}", elsewhere.join(", "), service.title), "they chat with another agent");
    }
    if !members.unusable.is_empty() {
        let what = format!("{} in channels.{id}.allowFrom", members.unusable.join(", "));
        planner.leave(&what, "toolkeep lets people in only by their ids");
    }
    let used: Vec<&str> = service.tokens.iter().map(|token| token.their_key).chain(USED_KEYS).collect();
    if let Some(keys) = other_keys(&account.settings, &used) {
        planner.leave(&format!("{keys} in channels.{id}"), OWN_RULES);
    }
    Ok(members.owners)
}

/// Returns what the owner is told of them.
fn set_members(config: &mut ConfigChange, service: &str, members: &Members) -> Vec<String> {
    let Members { owners, guests, .. } = members;
    if owners.is_empty() {
        // Listing anybody here would make the first of them an owner.
        let mut notes =
            vec!["OpenClaw names no owner for it, so `toolkeep run` prints a code that makes you that.".into()];
        if !guests.is_empty() {
            notes.push(format!("Until you let them in again, these may not chat: {}", guests.join(", ")));
        }
        return notes;
    }
    let written = |id: &String| if service == "telegram" { id.clone() } else { literal(id) };
    config.set_list(&format!("{service}.owner_ids"), owners.iter().map(written));
    config.set_list(&format!("{service}.allowed_user_ids"), owners.iter().chain(guests).map(written));
    let mut notes = vec![format!("Owners: {}", owners.join(", "))];
    if !guests.is_empty() {
        notes.push(format!("Guest users: {}", guests.join(", ")));
    }
    notes
}

fn built_in_bot(
    planner: &Planner<'_>,
    service: &Service,
    account: &Account<'_>,
    mut config: ConfigChange,
) -> Result<Change> {
    let id = service.id;
    for token in service.tokens {
        let value = account.token(planner.openclaw, service, token)?;
        let name = token.our_name;
        config.set_secret(&planner.setup, &format!("{id}.{name}"), &format!("{id}_{name}"), value)?;
    }
    let has_usual_address = planner.setup.config.telegram.api_url == Config::default().telegram.api_url;
    if let Some(address) = text(&account.settings["apiRoot"]).filter(|_| id == "telegram" && has_usual_address) {
        planner.check_address(address).context("its apiRoot")?;
        config.set_text("telegram.api_url", address);
    }
    Ok(Change::Config(config))
}

async fn plugin_bot(
    planner: &Planner<'_>,
    service: &Service,
    account: &Account<'_>,
    mut config: ConfigChange,
) -> Result<Change> {
    let openclaw = planner.openclaw;
    let id = service.id;
    let skills = planner.app.packages().channel_skills().await?;
    let skill = skills.into_iter().find(|skill| skill.name == id).context("this build lacks the bundled plugins")?;
    skill.check_name()?;
    let other_bot = format!("toolkeep's skill {id} is set up for another bot; `toolkeep init {id}` replaces that");

    let mut homeserver = None;
    if let Some(present) = skill.settings.get("homeserver") {
        let address = text(&account.settings["homeserver"]).or(openclaw.variable("MATRIX_HOMESERVER"));
        let address = address.context("its settings name no homeserver")?;
        planner.check_address(address).context("its homeserver")?;
        ensure!(present.is_empty() || present == address, other_bot);
        homeserver = Some(address.to_owned());
    }
    for token in service.tokens {
        let value = account.token(openclaw, service, token)?;
        let held = planner.setup.secrets.get(token.our_name, Some(id))?;
        ensure!(held.is_none_or(|(held, _)| held.expose_secret() == value), other_bot);
        planner.protect(&value);
        config.secrets.push((token.our_name.into(), value.into()));
    }
    Ok(Change::PluginChat(Box::new(PluginChatChange { skill, homeserver, config })))
}

impl<'a> Account<'a> {
    /// The service's default bot, or else the first other one, that answers for the imported agent.
    fn choose(openclaw: &'a OpenClaw, service: &Service, section: &Value) -> Option<Self> {
        let accounts = &section["accounts"];
        let mut ids: Vec<&str> = entries(accounts).map(|(id, _)| id.as_str()).collect();
        let has_own_token = [service.tokens[0].their_key, "tokenFile"].iter().any(|key| section.get(key).is_some());
        if has_own_token || ids.is_empty() {
            ids.push(DEFAULT_ACCOUNT);
        }
        ids.sort_by_key(|id| (section["defaultAccount"] != *id, *id != DEFAULT_ACCOUNT, *id));
        let with_routes = ids.iter().map(|id| (*id, Routes::of(openclaw, service.id, id, *id == ids[0])));
        // A bot whose private chats are the agent's comes before one that only has a group or a person bound to it.
        let serving = with_routes.filter(|(_, routes)| routes.serve_agent());
        let (id, routes) = serving.min_by_key(|(_, routes)| !routes.reach_agent(None))?;

        let own = &accounts[id];
        let is_token = |key: &str| key == "tokenFile" || service.tokens.iter().any(|token| token.their_key == key);
        let is_inherited = |key: &str| match key {
            // An account's own list and policy also win where they are written the older way.
            "allowFrom" => own["dm"]["allowFrom"].is_null(),
            "dmPolicy" => own["dm"]["policy"].is_null(),
            // The token at the top is the default account's alone.
            _ => id == DEFAULT_ACCOUNT || !is_token(key),
        };
        let settings = entries(section).filter(|(key, _)| is_inherited(key)).chain(entries(own));
        let settings = settings.map(|(key, value)| (key.clone(), value.clone())).collect();
        Some(Self { id: id.into(), routes, settings })
    }

    fn token(&self, openclaw: &OpenClaw, service: &Service, token: &Token) -> Result<String> {
        if let Some(file) = text(&self.settings["tokenFile"]) {
            return openclaw.secret_in_file(file);
        }
        let in_variable = openclaw.variable(token.variable).filter(|_| self.id == DEFAULT_ACCOUNT);
        let value = openclaw.secret(&self.settings[token.their_key])?.or(in_variable.map(str::to_owned));
        value.with_context(|| {
            format!("its settings have no {}; `toolkeep init {}` connects it", token.their_key, service.id)
        })
    }
}
