//! Reads `skill.toml`, which says what a skill is and what it requests.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkeep_config::toml_file;
use toolkeep_core::names::is_portable;

use crate::channel_spec::ChannelSpec;
use crate::dependencies::{Dependency, MAX_PACKAGES};
use crate::effects::{Effect, EffectKind};
use crate::event_spec::EventSpec;
use crate::names::skill_name;
use crate::permissions::{AuthSpec, Granted, GrantedChannel, ManifestContext, Requested, Settings};
use crate::setup_plan::SetupPlan;

const FORMAT: i64 = 1;
const MAX_BYTES: usize = 64 << 10;
/// An unknown key in one of these is an error. Ignoring it would leave a permission missing, a destination unchecked
/// or a token unsent, and nobody would see why.
const STRICT_SECTIONS: [&str; 4] = ["permissions.", "auth.", "effects.", "channel.login."];

/// The content of a `skill.toml`.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Manifest {
    manifest_version: Option<u32>,
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) description: String,
    /// These tools get the skill's folders read-only, which lets them run beside other calls.
    pub read_only_tools: Vec<String>,
    /// What each tool does, by its exported name.
    pub(crate) effects: BTreeMap<String, Effect>,
    pub(crate) setup: SetupPlan,
    /// Its event sources, by name.
    pub events: BTreeMap<String, EventSpec>,
    /// The chat service that it carries.
    pub channel: Option<ChannelSpec>,
    permissions: Requested,
    /// The default of each setting.
    pub(crate) settings: Settings,
    limits: BTreeMap<String, u32>,
    auth: BTreeMap<String, AuthSpec>,
}

impl Manifest {
    /// Reads and checks `text`, the content of the file `path`. Each key that is ignored adds to `warnings`.
    pub(crate) fn parse(path: &Path, text: &str, warnings: &mut Vec<String>) -> Result<Self> {
        let shown = path.display();
        ensure!(text.len() <= MAX_BYTES, "{shown} is larger than the limit of {} KiB", MAX_BYTES >> 10);
        // The format is checked first, since a later one may mean other things by the same keys.
        if let Some(format) = toml_file::integer_at_top(text, "manifest_version")
            && format > FORMAT
        {
            bail!("{shown}: manifest_version {format} is later than this toolkeep reads ({FORMAT}); upgrade toolkeep");
        }

        let toml_file::Parsed { value: mut manifest, unknown, source } = toml_file::parse::<Self>(path, text, None)?;
        for ignored in unknown {
            ensure!(!STRICT_SECTIONS.iter().any(|section| ignored.key.starts_with(section)), ignored.message);
            warnings.push(ignored.message);
        }
        if !manifest.name.is_empty() {
            manifest.name = skill_name(&manifest.name).map_err(|error| source.error("name", error))?;
        }
        for key in manifest.settings.keys() {
            if !is_portable(&key.replace('.', "_")) {
                let remedy = "name it with up to 64 letters, digits, `_`, `-` or `.`";
                return Err(source.error(&format!("settings.{key}"), remedy));
            }
        }
        manifest.setup.validate(&manifest.settings, &source)?;
        for (name, spec) in &mut manifest.events {
            spec.tidy(name, &source)?;
        }
        if let Some(spec) = &mut manifest.channel {
            spec.tidy(&source)?;
        }
        let requested = manifest.requested();
        requested.check(&ManifestContext {
            source: &source,
            settings: &manifest.settings,
            hosts: &requested.hosts.net,
            secrets: &requested.secrets.uses,
        })?;
        Ok(manifest)
    }

    /// All that the skill requests, under `[permissions]`, `[limits]`, `[auth]`, `[events]` and `[channel]`.
    pub(crate) fn requested(&self) -> Requested {
        let mut requested = self.permissions.clone();
        requested.limits.written.clone_from(&self.limits);
        requested.auth.by_name.clone_from(&self.auth);
        requested.events.sources = self.events.keys().cloned().collect();
        if let Some(spec) = &self.channel {
            requested.channel.wanted = GrantedChannel { enabled: true, logins: spec.login.iter().cloned().collect() };
        }
        requested
    }

    /// What it says of the tool with this exported name. The tools of the set-up only read, whatever it says.
    pub fn effect_of(&self, export: &str) -> Option<Effect> {
        if self.setup.tools().any(|name| name == export) {
            Some(Effect::READ)
        } else {
            self.effects.get(export).cloned()
        }
    }

    /// Whether the tool with this exported name gets no folder to write.
    pub fn is_read_only(&self, export: &str) -> bool {
        let only_reads = self.effect_of(export).is_some_and(|effect| effect.kind == EffectKind::Read);
        only_reads || self.read_only_tools.iter().any(|name| name == export)
    }

    /// The exported name of the tool that tests the login.
    pub fn login_check(&self) -> Option<&str> {
        self.setup.check.as_deref()
    }

    /// Also requests the `packages` and the `keys` that the skill's other files declare.
    pub(crate) fn request<'a>(&mut self, packages: &[Dependency], keys: impl Iterator<Item = &'a String>) {
        self.permissions.packages.names.extend(packages.iter().map(Dependency::to_string));
        self.permissions.packages.names.truncate(MAX_PACKAGES);
        self.permissions.keys.names.extend(keys.cloned());
    }

    /// Whether it requests any permission, or has any setting.
    pub(crate) fn requests_anything(&self) -> bool {
        !Granted::as_requested(&self.requested()).is_empty() || !self.settings.is_empty()
    }

    /// Returns this manifest with what a script exports, which is checked as if it stood in a file.
    pub(crate) fn with_exports(self, exports: &serde_json::Value) -> Result<Self> {
        let text = toml::to_string(exports).ok().context("they hold a null; leave that out")?;
        // The line numbers of that text would mean nothing to the script's author.
        let without_line =
            |error: anyhow::Error| anyhow!("{}", error.to_string().trim_start_matches(|c: char| !c.is_alphabetic()));
        let mut exported = Self::parse(Path::new(""), &text, &mut Vec::new()).map_err(without_line)?;
        exported.name = self.name;
        exported.description = self.description;
        if exported.version.is_empty() {
            exported.version = self.version;
        }
        Ok(exported)
    }
}
