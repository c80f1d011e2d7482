//! The plan that the owner is shown, and what the parts of an import share while they make it.

use std::fmt::Display;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use secrecy::{ExposeSecret, SecretString};
use toolkeep_config::check_base_url;
use toolkeep_config::edit::literal;
use toolkeep_config::files::{Lock, Stamp};
use toolkeep_core::text::{one_line, visible};
use toolkeep_memory::History;
use toolkeep_packages::{ChannelSkill, Proposal};
use toolkeep_schedule::Job;
use toolkeep_setup::Setup;
use url::Url;

use super::openclaw::OpenClaw;
use crate::app::App;
use crate::connect_model::is_credential;
use crate::mcp::NewMcpServer;

const MAX_LINE_CHARS: usize = 1000;

/// What an import would do. Its texts are safe to print, and hold none of OpenClaw's keys.
pub struct ImportPlan {
    /// The folder that was read.
    pub folder: PathBuf,
    /// What would be brought over.
    pub steps: Vec<ImportStep>,
    /// What toolkeep has already, and keeps as it is.
    pub kept: Vec<String>,
    /// What is not brought over, each with the reason.
    pub left_behind: Vec<String>,
    /// The state of toolkeep's config, for which alone the plan holds.
    pub(super) config_stamp: Stamp,
    pub(super) _lock: Lock,
}

/// One thing that would be brought over.
pub struct ImportStep {
    /// What it is, as in "The skill weather".
    pub title: String,
    /// What the owner should know or do about it.
    pub notes: Vec<String>,
    /// A text that the model would take as the owner's own word, and that the owner must therefore be shown whole.
    pub text: String,
    pub(super) change: Change,
}

pub(super) enum Change {
    Config(ConfigChange),
    PluginChat(Box<PluginChatChange>),
    Skill(Box<Proposal>, Vec<(String, SecretString)>),
    Server(Box<NewMcpServer>),
    Task(Box<Job>),
    /// This text is added to the standing instructions.
    Instructions(String),
    Memory(History),
}

/// Keys of the config, with the secrets that they name.
#[derive(Default)]
pub(super) struct ConfigChange {
    /// Each dotted key with its TOML literal.
    pub(super) values: Vec<(String, String)>,
    pub(super) secrets: Vec<(String, SecretString)>,
}

/// A chat service that a bundled plugin carries.
pub(super) struct PluginChatChange {
    pub(super) skill: ChannelSkill,
    pub(super) homeserver: Option<String>,
    /// Its secrets are the skill's own.
    pub(super) config: ConfigChange,
}

impl ConfigChange {
    pub(super) fn set_text(&mut self, key: &str, text: &str) {
        self.values.push((key.into(), literal(text)));
    }

    pub(super) fn set_list(&mut self, key: &str, literals: impl Iterator<Item = String>) {
        self.values.push((key.into(), format!("[{}]", literals.collect::<Vec<_>>().join(", "))));
    }

    /// Has `key` name a secret that holds `value`. That is called `name`, with a number if another value has the name.
    pub(super) fn set_secret(&mut self, setup: &Setup, key: &str, name: &str, value: String) -> Result<()> {
        let mut free_name = name.to_owned();
        let mut number = 1;
        while setup.secrets.get(&free_name, None)?.is_some_and(|(held, _)| held.expose_secret() != value) {
            number += 1;
            free_name = format!("{name}_{number}");
        }
        self.set_text(key, &format!("secret:{free_name}"));
        let value = SecretString::from(value);
        setup.secrets.protect(value.clone());
        self.secrets.push((free_name, value));
        Ok(())
    }
}

pub(super) struct Planner<'a> {
    pub(super) app: &'a App,
    pub(super) setup: Setup,
    pub(super) openclaw: &'a OpenClaw,
    plan: ImportPlan,
}

impl<'a> Planner<'a> {
    pub(super) fn new(app: &'a App, openclaw: &'a OpenClaw, lock: Lock) -> Self {
        let setup = app.setup();
        let plan = ImportPlan {
            folder: openclaw.folder.clone(),
            steps: Vec::new(),
            kept: Vec::new(),
            left_behind: Vec::new(),
            config_stamp: Stamp::of(&setup.home.config()),
            _lock: lock,
        };
        Self { app, setup, openclaw, plan }
    }

    pub(super) fn add(&mut self, title: &str, notes: Vec<String>, change: Change) {
        self.add_with_text(title, notes, "", change);
    }

    pub(super) fn add_with_text(&mut self, title: &str, notes: Vec<String>, text: &str, change: Change) {
        self.plan.steps.push(ImportStep { title: title.into(), notes, text: text.into(), change });
    }

    pub(super) fn keep(&mut self, what: &str) {
        self.plan.kept.push(what.into());
    }

    pub(super) fn leave(&mut self, what: &str, why: impl Display) {
        self.plan.left_behind.push(format!("{what}: {why:#}"));
    }

    /// One part that cannot be read must not hold up the others, so it is only left behind.
    pub(super) fn leave_if_failed<T>(&mut self, what: &str, planned: Result<T>) -> Option<T> {
        planned.map_err(|error| self.leave(what, error)).ok()
    }

    /// Checks that `address` is a web address that may stand in the config.
    pub(super) fn check_address(&self, address: &str) -> Result<()> {
        check_base_url(address)?;
        let url = Url::parse(address)?;
        let holds_key = !url.username().is_empty()
            || url.password().is_some()
            || url.query_pairs().any(|(name, _)| is_credential(&name))
            || self.setup.secrets.redactor()?.redact(address) != address;
        ensure!(!holds_key, "it holds a login or a key, which would stand in the config; `toolkeep init` connects it");
        Ok(())
    }

    /// Keeps a value that is about to become a secret out of the texts. A second import would find it redacted, and
    /// would take a fact that quotes it for a new one.
    pub(super) fn protect(&self, value: &str) {
        self.setup.secrets.protect(value.into());
    }

    pub(super) fn finish(self) -> Result<ImportPlan> {
        let mut plan = self.plan;
        let redactor = self.setup.secrets.redactor()?;
        let make_safe = |line: &mut String| *line = one_line(&redactor.redact(line.as_str()), MAX_LINE_CHARS);
        for step in &mut plan.steps {
            make_safe(&mut step.title);
            step.notes.iter_mut().for_each(make_safe);
            step.text = visible(&redactor.redact(step.text.as_str())).into_owned();
        }
        plan.kept.iter_mut().chain(&mut plan.left_behind).for_each(make_safe);
        Ok(plan)
    }
}
