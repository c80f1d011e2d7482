//! The skills that carry chats: what their set-up asks for, and which of them a section's members belong to.
//!
//! A plugin says who wrote a message, so whatever is installed under a paired name could write as its owners. The
//! database therefore records the source of the plugin that was paired.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use toolkeep_config::BUNDLED_CHATS;
use toolkeep_setup::Setup;

use crate::channel_spec::ChannelSpec;
use crate::lock::{BUNDLED_PREFIX, LockEntry};
use crate::manifest::Manifest;
use crate::package::Package;
use crate::packages::Packages;
use crate::permissions::Granted;

/// A skill with a channel, which is installed or comes with toolkeep.
pub struct ChannelSkill {
    /// Its name, which is its channel's id.
    pub name: String,
    /// Where it comes from, as `skill install` takes it.
    pub source: String,
    /// Whether it is installed.
    pub is_installed: bool,
    /// Whether the owner vouches for it, or will by installing it.
    pub is_trusted: bool,
    /// What its manifest says of its service.
    pub spec: ChannelSpec,
    /// The present value of each of its settings.
    pub settings: BTreeMap<String, String>,
    /// The settings that the owner is asked for.
    pub asked_settings: Vec<String>,
    /// The names of its tokens.
    pub secrets: Vec<String>,
    /// The settings that a grant names, which hold its servers.
    server_settings: Vec<String>,
    /// The settings that a grant names and that have no value.
    missing_settings: Vec<String>,
}

impl Packages {
    /// The bundled channels, and then the others that are installed. This loads no plugin.
    pub async fn channel_skills(&self) -> Result<Vec<ChannelSkill>> {
        let mut skills = Vec::new();
        for skill in self.catalogue().await?.skills.iter().filter(|skill| skill.version.callbacks.channel.is_some()) {
            let described = ChannelSkill::new(&skill.name, &skill.entry()?, &skill.version.manifest()?);
            skills.extend(described.map(|own| ChannelSkill {
                is_installed: true,
                is_trusted: skill.is_trusted(),
                ..own
            }));
        }
        for name in BUNDLED_CHATS {
            if let Some(bundled) = toolkeep_bundled::find(name)
                && skills.iter().all(|installed| installed.name != name)
            {
                let entry = LockEntry::new(bundled_source(name));
                skills.extend(ChannelSkill::new(name, &entry, &Package::bundled(bundled).manifest()?));
            }
        }
        skills.sort_by_key(|skill| (!BUNDLED_CHATS.contains(&skill.name.as_str()), skill.name.clone()));
        Ok(skills)
    }

    /// The source of the plugin that each channel was paired with.
    pub fn paired_sources(&self) -> Result<BTreeMap<String, String>> {
        let query = "SELECT channel, source FROM channel_states WHERE source IS NOT NULL";
        self.setup.store.read(|db| db.prepare_cached(query)?.query_map([], |row| row.try_into())?.collect())
    }
}

impl ChannelSkill {
    /// Describes it as a bundled skill that is not installed yet.
    fn new(name: &str, entry: &LockEntry, manifest: &Manifest) -> Option<Self> {
        let spec = manifest.channel.clone()?;
        let requested = manifest.requested();
        let grants = Granted::as_requested(&requested);
        let is_required =
            |key: &String| grants.named_settings().contains(&key.as_str()) && !manifest.setup.optional.contains(key);
        let settings = entry.effective_settings(manifest);

        let mut asked_settings = Vec::new();
        let mut missing_settings = Vec::new();
        for (key, default) in &manifest.settings {
            if spec.labels.contains_key(key) || (default.is_empty() && is_required(key)) {
                asked_settings.push(key.clone());
            }
            if is_required(key) && settings.get(key).is_none_or(String::is_empty) {
                missing_settings.push(key.clone());
            }
        }
        let mut secrets: Vec<String> = Vec::new();
        for usage in &requested.secrets.uses {
            if !secrets.contains(&usage.name) {
                secrets.push(usage.name.clone());
            }
        }
        Some(Self {
            name: name.into(),
            source: entry.source.clone(),
            is_installed: false,
            is_trusted: true,
            spec,
            settings,
            asked_settings,
            secrets,
            server_settings: grants.named_settings().into_iter().map(Into::into).collect(),
            missing_settings,
        })
    }

    /// Whether it cannot connect until the setting `key` is given a value.
    pub fn needs_setting(&self, key: &str) -> bool {
        self.missing_settings.iter().any(|missing| missing == key)
    }

    /// Whether the setting `key` holds the address of one of its servers.
    pub fn is_server_setting(&self, key: &str) -> bool {
        self.server_settings.iter().any(|named| named.eq_ignore_ascii_case(key))
    }

    /// Fails if it has the name of a bundled channel and is another plugin, as one in the owner's folder can be.
    pub fn check_name(&self) -> Result<()> {
        let name = &self.name;
        ensure!(
            !BUNDLED_CHATS.contains(&name.as_str()) || self.source == bundled_source(name),
            "the skill {name} from {} is not toolkeep's own; give it another name",
            self.source
        );
        Ok(())
    }

    /// Says whether the members in its section are this plugin's. The first plugin of a name gets them.
    pub fn claim_members(&self, setup: &Setup) -> Result<bool> {
        let claim = "INSERT INTO channel_states (channel, source) VALUES (?1, ?2)
                     ON CONFLICT DO UPDATE SET source = coalesce(source, ?2) RETURNING source = ?2";
        setup.store.write(|db| db.query_one(claim, [&self.name, &self.source], |row| row.get(0)))
    }

    /// Gives it the channel of an earlier plugin, without what was waiting or shared there. The caller has emptied the
    /// section's lists of members.
    pub fn take_channel_over(&self, setup: &Setup) -> Result<()> {
        setup.store.write_synced(|db| {
            for forget in [
                "DELETE FROM outbox WHERE instr(chat, ? || ':') = 1",
                "DELETE FROM undelivered WHERE instr(chat, ? || ':') = 1",
                "DELETE FROM drafts WHERE instr(place, ? || ':') = 1",
                "DELETE FROM awaited WHERE instr(chat, ? || ':') = 1",
                "DELETE FROM incoming WHERE instr(chat, ? || ':') = 1",
                "DELETE FROM shared_skills WHERE instr(holder, ? || ':') = 1",
            ] {
                db.execute(forget, [&self.name])?;
            }
            db.execute("REPLACE INTO channel_states (channel, source) VALUES (?, ?)", [&self.name, &self.source])
                .map(drop)
        })
    }
}

/// Sees to it that no later plugin called `name` gets the members of the one that is being removed.
pub(crate) fn unpair(setup: &Setup, name: &str) -> Result<()> {
    let update = "UPDATE channel_states SET source = '', state = NULL WHERE channel = ? AND source IS NOT NULL";
    setup.store.write_synced(|db| db.execute(update, [name]).map(drop))
}

fn bundled_source(name: &str) -> String {
    format!("{BUNDLED_PREFIX}{name}")
}
