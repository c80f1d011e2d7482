//! A skill as the owner sees it, at install and afterwards.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use serde::Serialize;
use toolkeep_core::text::{one_line, visible};

use crate::Setup;
use crate::access::Scope;
use crate::catalogue::Version;
use crate::grants::Granted;
use crate::lock::Entry;

const MAX_NOTE_CHARS: usize = 400;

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
    /// The names of its tools.
    pub tools: Vec<String>,
    /// Its settings, with the owner's values.
    pub settings: BTreeMap<String, String>,
    grants: Granted,
    /// The real path of each folder that it holds, and whether it may write there.
    #[serde(skip)]
    pub folders: Vec<(std::path::PathBuf, bool)>,
    /// Each completes "It can …".
    pub abilities: Vec<String>,
    /// The real folders in which it can change files.
    #[serde(skip)]
    pub writable_folders: Vec<std::path::PathBuf>,
    /// What its manifest asks for and it does not hold.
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
    pub(crate) fn new(setup: &Setup, name: &str, entry: &Entry, version: &Version) -> Result<Self> {
        let manifest = version.manifest()?;
        let scope = Scope::new(setup, &manifest, entry);
        let mut notes = Vec::new();
        let access = scope.resolve(&entry.grants).unwrap_or_else(|error| {
            notes.push(format!("it cannot run: {error:#}"));
            Default::default()
        });
        for key in &access.empty_settings {
            notes.push(format!("it needs a setting: toolkeep skill set {name} {key} VALUE"));
        }
        for secret in &access.secrets {
            notes.extend(match secret.value(setup, name) {
                Ok(Some(_)) => None,
                Ok(None) => Some(format!("it needs a secret: {}", secret.remedy(name))),
                Err(error) => Some(format!("{error:#}")),
            });
        }
        let abilities = access.abilities();
        let mut not_granted = scope.resolve(&Granted::as_asked(&manifest)).unwrap_or_default().abilities();
        not_granted.retain(|ability| !abilities.contains(ability));
        Ok(Self {
            name: name.to_owned(),
            version: version.number.clone(),
            description: version.description.clone(),
            source: entry
                .own_path()
                .map_or_else(|| entry.source.clone(), |place| setup.own_folder().join(place).display().to_string()),
            signer: entry.signer.clone(),
            triggers: version.instructions.as_ref().map(|own| own.triggers.clone()),
            unavailable: version.instructions.as_ref().and_then(|own| own.unavailable()),
            changes: Vec::new(),
            digest: entry.digest.clone(),
            enabled: entry.enabled,
            trusted: entry.trusted,
            tools: version.tools.iter().map(|tool| tool.name.clone()).collect(),
            settings: scope.settings,
            grants: entry.grants.clone(),
            folders: access.folders.iter().map(|folder| (folder.real.clone(), folder.writable)).collect(),
            abilities,
            writable_folders: access.folders.iter().filter(|it| it.writable).map(|it| it.real.clone()).collect(),
            not_granted,
            warnings: access.warnings(),
            notes,
        })
    }

    /// The environment variables that it may read.
    pub fn variables(&self) -> &[String] {
        &self.grants.permissions.env
    }

    /// Its name, version, state and description on one line.
    pub fn headline(&self) -> String {
        let state = match &self.unavailable {
            _ if !self.enabled => " (disabled)".into(),
            Some(why) => format!(" (unavailable: {why})"),
            None => String::new(),
        };
        format!("{} {}{state}: {}", self.name, one_line(&self.version, 40), one_line(&self.description, 200))
    }
}

/// What the skill's author wrote comes first and what it can do last, next to the question, so that
/// no amount of text can push that off the screen.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = vec![self.headline(), format!("From: {}", one_line(&self.source, MAX_NOTE_CHARS))];
        lines.extend(self.signer.iter().map(|key| format!("Signed by: {key}")));
        lines.extend((!self.tools.is_empty()).then(|| format!("Tools: {}", self.tools.join(", "))));
        lines.extend(self.triggers.iter().map(|triggers| match triggers.is_empty() {
            true => "It has instructions for the model.".into(),
            false => format!("It has instructions for the model, which these words load: {}", triggers.join(", ")),
        }));
        lines.extend(self.settings.iter().map(|(key, value)| format!("Setting: {key} = \"{}\"", one_line(value, 200))));
        lines.extend(self.notes.iter().map(|note| format!("Note: {}", one_line(note, MAX_NOTE_CHARS))));
        let mut section = |title: &str, mark: &str, items: &[String]| {
            lines.extend((!items.is_empty()).then(|| title.to_owned()));
            lines.extend(items.iter().map(|item| format!("{mark}{item}")));
        };
        section("What changes:", "  │ ", &self.changes);
        section(
            &format!("It also asks to (`toolkeep skill grant {}` allows these):", self.name),
            "  - ",
            &self.not_granted,
        );
        section("It can:", "  - ", &self.abilities);
        lines.extend(
            self.abilities
                .is_empty()
                .then(|| "It can touch nothing of yours: no files, network, secrets or other tools.".into()),
        );
        let may_attach = !self.tools.is_empty() && self.grants.permissions.attachments != Some(false);
        lines.extend(may_attach.then(|| "Like any plugin, it may hand you files with its results.".into()));
        lines.extend(self.warnings.iter().map(|warning| format!("Warning: {warning}.")));
        // A long run of spaces could carry text to where a line of its own seems to begin.
        lines
            .iter()
            .try_for_each(|line| writeln!(f, "{}", visible(line).replace('\n', "\\n").replace("        ", "␣␣␣␣␣␣␣␣")))
    }
}
