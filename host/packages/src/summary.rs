//! Describes a skill to its owner, at install and afterwards.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use serde::Serialize;
use toolkeep_core::text::one_line;
use toolkeep_exec::confine;
use toolkeep_setup::Setup;

use crate::catalogue::{ToolSpec, Version};
use crate::effects::EffectKind;
use crate::lines::{scripts_line, section, write_lines};
use crate::lock::LockEntry;
use crate::own_folder::own_skills_folder;
use crate::permissions::{Access, Folder, GrantContext, Granted, Pins};
use crate::remedies::{how_to_move_grant, missing_folder, set_secret_command, set_setting_command};
use crate::vetting::{Sign, sign_lines};

const MAX_NOTE_CHARS: usize = 400;
/// Every command of a skill can read these.
const READ_BY_COMMANDS: [&str; 2] = ["the workspace", "the inbox"];

/// What a skill is and can do. Printing it escapes whatever could hide or fake a line.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// What it says it is for.
    pub description: String,
    /// Where it came from.
    pub source: String,
    /// The digest of its files.
    pub digest: String,
    /// The key that signed it.
    pub signer: Option<String>,
    /// The words that load its instructions, if it has instructions.
    pub triggers: Option<Vec<String>>,
    /// Why its instructions cannot be followed on this machine.
    pub unavailable: Option<String>,
    /// Whether it is switched on.
    pub enabled: bool,
    /// Whether its results leave a turn unmarked.
    pub trusted: bool,
    /// Whether it is trusted only because the owner has said so.
    #[serde(skip)]
    is_vouched_for: bool,
    /// Whether it is part of the binary.
    #[serde(skip)]
    pub is_built_in: bool,
    /// Whether it has a source to update from.
    #[serde(skip)]
    pub can_update: bool,
    /// Whether it has an earlier version to go back to.
    #[serde(skip)]
    pub can_roll_back: bool,
    /// Whether toolkeep has installed it, and so can remove it.
    #[serde(skip)]
    pub can_remove: bool,
    /// The names of its tools.
    pub tools: Vec<String>,
    /// Those of them that the host keeps from writing and sending.
    pub reading_tools: Vec<String>,
    /// What happens in each of its events, by the name that a task's `on` gives it.
    pub events: BTreeMap<String, String>,
    /// The title of the chat service that it carries.
    pub channel: Option<String>,
    /// The paths of its scripts that are not plugins.
    pub scripts: Vec<String>,
    /// Whether it has anything of its own for commands to run with.
    #[serde(skip)]
    pub runs_commands: bool,
    /// The exact packages that the lock file pins for it.
    pub pins: Vec<String>,
    /// The signs of a bad skill in the files that would be installed.
    #[serde(skip)]
    pub signs: Vec<Sign>,
    /// Its settings, with the owner's values. A secret address has its stand-in.
    pub settings: BTreeMap<String, String>,
    grants: Granted,
    /// The folders that it holds.
    #[serde(skip)]
    pub folders: Vec<Folder>,
    /// What it holds, in lines that complete "It can …".
    pub abilities: Vec<String>,
    /// What its manifest requests and it does not hold.
    pub not_granted: Vec<String>,
    /// What its abilities add up to.
    pub warnings: Vec<String>,
    /// How it differs from what is installed, a line each.
    #[serde(skip)]
    pub changes: Vec<String>,
    /// What else the owner should know or do.
    pub notes: Vec<String>,
}

impl Summary {
    pub(crate) fn new(setup: &Setup, name: &str, entry: &LockEntry, version: &Version, pins: &Pins) -> Result<Self> {
        let manifest = version.manifest()?;
        let mut settings = entry.effective_settings(&manifest);
        let context = GrantContext { setup, settings: &settings, pins };
        let resolved = entry.access_with(setup, &manifest, pins);
        let notes = match &resolved {
            Ok(access) => unmet_needs(setup, name, access),
            Err(error) => vec![format!("it cannot run: {error:#}")],
        };
        let access = resolved.unwrap_or_default();
        let abilities = access.abilities();

        // A request that a wider grant already covers adds nothing here, although its own words would differ.
        let mut with_requested = entry.grants.clone();
        with_requested.grant_requested(&manifest.requested());
        let mut not_granted = with_requested.resolve(&context).unwrap_or_default().abilities();
        not_granted.retain(|ability| !abilities.contains(ability));
        manifest.setup.hide_address(&mut settings, &access);

        let source = match entry.own_path() {
            Some(path) => own_skills_folder(setup).join(path).display().to_string(),
            None => entry.source.clone(),
        };
        let runs_commands = version.is_equipped_for_commands(entry);
        let mut warnings = access.warnings(if runs_commands { &READ_BY_COMMANDS } else { &[] });
        if runs_commands && let Err(why) = confine::check() {
            warnings
                .push(format!("its scripts and packages would run UNCONFINED, so each command asks you first: {why}"));
        }
        let pinned = entry.pins.iter().flat_map(|(ecosystem, pinned)| pinned.packages(*ecosystem).unwrap_or_default());

        let only_reads =
            |tool: &&ToolSpec| manifest.effect_of(&tool.export).is_some_and(|own| own.kind == EffectKind::Read);
        let events = manifest.events.iter().map(|(own, spec)| (format!("{name}.{own}"), spec.description.clone()));
        let instructions = version.instructions.as_ref();
        let is_installed = !entry.is_built_in() && !entry.is_own();
        Ok(Self {
            name: name.to_owned(),
            version: version.number.clone(),
            description: version.description.clone(),
            source,
            digest: entry.digest.clone(),
            signer: entry.signer.clone(),
            triggers: instructions.map(|instructions| instructions.triggers.clone()),
            unavailable: instructions.and_then(|instructions| instructions.unavailable(setup, name)),
            enabled: entry.enabled,
            trusted: entry.trusted,
            is_vouched_for: entry.trusted && is_installed && !entry.is_bundled(),
            is_built_in: entry.is_built_in(),
            can_update: is_installed && !entry.is_inline(),
            can_roll_back: entry.previous.is_some(),
            can_remove: is_installed,
            tools: version.tools.iter().map(|tool| tool.name.clone()).collect(),
            reading_tools: version.tools.iter().filter(only_reads).map(|tool| tool.name.clone()).collect(),
            events: events.collect(),
            channel: manifest.channel.as_ref().map(|spec| spec.title.clone()),
            settings,
            grants: entry.grants.clone(),
            abilities,
            not_granted,
            warnings,
            scripts: version.native_scripts.clone(),
            runs_commands,
            pins: pinned.map(|package| package.to_string()).collect(),
            signs: Vec::new(),
            folders: access.folders,
            changes: Vec::new(),
            notes,
        })
    }

    /// The environment variables that it may read.
    pub fn variables(&self) -> &[String] {
        &self.grants.env.names
    }

    /// Its name, version, state and description on one line.
    pub fn headline(&self) -> String {
        let state = if !self.enabled {
            " (disabled)".into()
        } else if let Some(why) = &self.unavailable {
            format!(" (unavailable: {why})")
        } else {
            String::new()
        };
        format!("{} {}{state}: {}", self.name, one_line(&self.version, 40), one_line(&self.description, 200))
    }

    /// The lines that say what the skill is. Its author wrote most of them.
    fn identity_lines(&self) -> Vec<String> {
        let mut lines = vec![self.headline(), format!("From: {}", one_line(&self.source, MAX_NOTE_CHARS))];
        if let Some(key) = &self.signer {
            lines.push(format!("Signed by: {key}"));
        }
        if self.is_vouched_for {
            lines.push("You trust this version, so what it says marks no turn.".into());
        }
        if !self.tools.is_empty() {
            lines.push(format!("Tools: {}", self.tools.join(", ")));
        }
        if !self.reading_tools.is_empty() {
            lines.push(format!("Tools that only read: {}", self.reading_tools.join(", ")));
        }
        for (id, description) in &self.events {
            lines.push(format!("Event {id}: {description}"));
        }
        if let Some(title) = &self.channel {
            lines.push(format!("Channel: {title}, which `toolkeep init {}` connects", self.name));
        }
        match self.triggers.as_deref() {
            None => {}
            Some([]) => lines.push("It has instructions for the model.".into()),
            Some(triggers) => {
                lines.push(format!(
                    "It has instructions for the model, which these words load: {}",
                    triggers.join(", ")
                ));
            }
        }
        lines.extend(scripts_line(&self.scripts));
        if !self.pins.is_empty() {
            lines.push(format!("Pinned: {}", self.pins.join(", ")));
        }
        for (key, value) in &self.settings {
            lines.push(format!("Setting: {key} = \"{}\"", one_line(value, 200)));
        }
        for note in &self.notes {
            lines.push(format!("Note: {}", one_line(note, MAX_NOTE_CHARS)));
        }
        lines.extend(section("What changes:", "  │ ", &self.changes));
        lines.extend(sign_lines(&self.signs));
        lines
    }

    /// Says what its commands reach beside its grants, if it has any and they can be confined.
    pub fn commands_line(&self) -> Option<String> {
        if !self.runs_commands || confine::check().is_err() {
            return None;
        }
        let network = if self.grants.hosts.is_empty() { ", with no network" } else { "" };
        Some(format!("Its commands run confined{network}. They can read and change the workspace, and read the inbox."))
    }

    /// The lines that say what the skill can do.
    fn permission_lines(&self) -> Vec<String> {
        let not_granted_title = format!("It also asks to (`toolkeep skill grant {}` allows these):", self.name);
        let mut lines = section(&not_granted_title, "  - ", &self.not_granted);
        lines.extend(section("It can:", "  - ", &self.abilities));
        lines.extend(self.commands_line());
        if !self.runs_commands && self.abilities.is_empty() {
            lines.push("It can touch nothing of yours: no files, network, secrets or other tools.".into());
        }
        if !self.tools.is_empty() && self.grants.attachments.is_allowed() {
            lines.push("Like any plugin, it may hand you files with its results.".into());
        }
        if self.grants.channel.enabled && !self.trusted {
            lines.push(
                "It is not trusted, so everyone in its chats has the rights of a guest user, and it cannot answer \
                 approvals. Those go to another of your channels."
                    .into(),
            );
        }
        for warning in &self.warnings {
            lines.push(format!("Warning: {warning}."));
        }
        lines
    }
}

/// What the skill's author wrote comes first and what it can do last, next to the question, so that
/// no amount of text can push that off the screen.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_lines(f, self.identity_lines().into_iter().chain(self.permission_lines()))
    }
}

/// Lists the settings and the secrets that the owner must still give, the folders that are missing, and the links that
/// lead elsewhere by now, each with its command.
fn unmet_needs(setup: &Setup, skill: &str, access: &Access) -> Vec<String> {
    let mut notes = Vec::new();
    for key in &access.empty_settings {
        notes.push(format!("it needs a setting: {}", set_setting_command(skill, key)));
    }
    for folder in &access.folders {
        notes.extend(folder.new_target().map(|target| how_to_move_grant(skill, folder, &target)));
        notes.extend(missing_folder(skill, folder));
    }
    for name in access.missing_keys(setup, skill) {
        notes.push(format!("it needs a key: {}", set_secret_command(skill, name)));
    }
    for (name, _) in access.missing_client_secrets(setup, skill) {
        notes.push(format!("it needs a secret: {}", set_secret_command(skill, name)));
    }
    notes.extend(access.missing_login(setup, skill).map(|command| format!("it needs a sign-in: {command}")));
    let values = access.secret_values(setup, skill);
    for (name, host) in access.sent_secrets() {
        match values.get(name, host) {
            Ok(Some(_)) => {}
            Ok(None) => notes.push(format!("it needs a secret: {}", set_secret_command(skill, name))),
            Err(error) => notes.push(format!("{error:#}")),
        }
    }
    notes
}
