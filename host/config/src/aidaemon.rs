//! The settings that aidaemon keeps under other keys. Where a config has both, ours wins.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::chats::{Slack, Telegram};
use crate::config::Config;
use crate::sections::SearchBackend;
use crate::toml_file::{self, Rewrite, Unknown};
use crate::unattended::ProbeType;

/// The names under which aidaemon's keychain holds the values of these config keys.
pub const KEYCHAIN_NAMES: [(&str, &str); 3] = [
    ("search.api_key", "search_api_key"),
    ("slack.app_token", "slack_app_token"),
    ("slack.bot_token", "slack_bot_token"),
];

/// Declares the parts of aidaemon's config that are read. Every key is optional.
macro_rules! aidaemon_sections {
    ($($name:ident { $($key:ident: $type:ty),* })*) => {$(
        #[derive(Default, Deserialize, JsonSchema)]
        #[serde(default)]
        struct $name { $($key: $type),* }
    )*};
}

aidaemon_sections! {
    File { provider: Provider, search: Search, health: Health, users: Users, telegram_bots: Vec<Telegram>, slack_bots: Vec<Slack> }
    Provider { models: Models, extra_headers: BTreeMap<String, String> }
    Models { default: String }
    Search { searxng_url: String }
    Health { probes: Vec<Probe> }
    Probe { r#type: Option<ProbeType> }
    Users { owner_ids: Owners }
    Owners { telegram: Vec<String>, slack: Vec<String> }
}

/// Moves into `config` what `text` says in aidaemon's words, and takes those keys out of `unknown`.
pub(crate) fn adopt(config: &mut Config, unknown: &mut Vec<Unknown>, path: &Path, text: &str, expand: Rewrite<'_>) {
    if unknown.is_empty() {
        return;
    }
    // A fault in one of aidaemon's keys leaves them all unknown, which is a warning.
    let Ok(parsed) = toml_file::parse::<File>(path, text, Some(expand)) else { return };
    let File { provider, search, health, users, telegram_bots, slack_bots } = parsed.value;
    let mut adopted: Vec<String> = Vec::new();
    let mut note = |key: &str, is_taken: bool| {
        if is_taken {
            adopted.push(key.to_owned());
        }
    };

    note("provider.models.default", fill(&mut config.provider.models.primary, provider.models.default));
    note("provider.extra_headers", fill(&mut config.provider.headers, provider.extra_headers));
    let is_searxng = config.search.backend == SearchBackend::Searxng;
    note("search.searxng_url", is_searxng && fill(&mut config.search.base_url, search.searxng_url));
    for (index, (probe, theirs)) in config.health.probes.iter_mut().zip(health.probes).enumerate() {
        if probe.probe_type == ProbeType::Http
            && let Some(kind) = theirs.r#type
        {
            probe.probe_type = kind;
            note(&format!("health.probes[{index}].type"), true);
        }
    }
    if config.telegram.bot_token.is_empty()
        && let Some(bot) = telegram_bots.first().cloned()
    {
        note("telegram_bots", fill(&mut config.telegram.bot_token, bot.bot_token));
        fill(&mut config.telegram.allowed_user_ids, bot.allowed_user_ids);
    }
    if config.slack == Slack::default()
        && let Some(bot) = slack_bots.first().cloned()
    {
        config.slack = Slack { enabled: true, ..bot };
        note("slack_bots", true);
    }
    let owners: Vec<u64> = users.owner_ids.telegram.iter().flat_map(|id| id.parse()).collect();
    let took_telegram_owners = fill(&mut config.telegram.owner_ids, owners);
    let took_slack_owners = fill(&mut config.slack.owner_ids, users.owner_ids.slack);
    note("users", took_telegram_owners || took_slack_owners);

    unknown.retain(|unknown| !adopted.contains(&unknown.key));
    let is_within = |key: &str| adopted.iter().any(|section| key.split(['.', '[']).next() == Some(section));
    unknown.extend(parsed.unknown.into_iter().filter(|unknown| is_within(&unknown.key)));
    for (list, count) in [("telegram_bots", telegram_bots.len()), ("slack_bots", slack_bots.len())] {
        if is_within(list) {
            let why = "ignored, since toolkeep runs one bot on each service";
            unknown.extend((1..count).map(|index| parsed.source.ignored(format!("{list}[{index}]"), why)));
        }
    }
}

/// Sets `ours` to `theirs` if only `theirs` has a value, and says whether it did.
fn fill<T: Default + PartialEq>(ours: &mut T, theirs: T) -> bool {
    let is_taken = *ours == T::default() && theirs != T::default();
    if is_taken {
        *ours = theirs;
    }
    is_taken
}
