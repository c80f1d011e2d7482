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
    /// Whether it is switched on.
    pub enabled: bool,
    /// Whether its results leave a turn unmarked.
    pub trusted: bool,
    /// The names of its tools.
    pub tools: Vec<String>,
    /// Its settings, with the owner's values.
    pub settings: BTreeMap<String, String>,
    grants: Granted,
    /// Each completes "It can …".
    pub abilities: Vec<String>,
    /// What its manifest asks for and it does not hold.
    pub not_granted: Vec<String>,
    /// What its abilities add up to.
    pub warnings: Vec<String>,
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
            version: manifest.version,
            description: manifest.description,
            source: entry.source.clone(),
            digest: entry.digest.clone(),
            enabled: entry.enabled,
            trusted: entry.trusted,
            tools: version.tools.iter().map(|tool| tool.name.clone()).collect(),
            settings: scope.settings,
            grants: entry.grants.clone(),
            abilities,
            not_granted,
            warnings: access.warnings(),
            notes,
        })
    }

    /// Its name, version, state and description on one line.
    pub fn headline(&self) -> String {
        let state = if self.enabled { "" } else { " (disabled)" };
        format!("{} {}{state}: {}", self.name, one_line(&self.version, 40), one_line(&self.description, 200))
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |text: String| writeln!(f, "{}", visible(&text).replace('\n', "\\n"));
        line(self.headline())?;
        line(format!("From: {}", self.source))?;
        line(format!("Tools: {}", self.tools.join(", ")))?;
        for (key, value) in &self.settings {
            line(format!("Setting: {} = \"{}\"", one_line(key, 64), one_line(value, 200)))?;
        }
        line(
            if self.abilities.is_empty() {
                "It can touch nothing: no files, network, secrets or other tools."
            } else {
                "It can:"
            }
            .into(),
        )?;
        self.abilities.iter().try_for_each(|ability| line(format!("  - {ability}")))?;
        if !self.not_granted.is_empty() {
            line(format!("It also asks to (`toolkeep skill grant {}` allows these):", self.name))?;
            self.not_granted.iter().try_for_each(|ability| line(format!("  - {ability}")))?;
        }
        self.warnings.iter().try_for_each(|warning| line(format!("Warning: {warning}.")))?;
        self.notes.iter().try_for_each(|note| line(format!("Note: {note}")))
    }
}
