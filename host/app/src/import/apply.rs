//! Takes the steps of a plan that the owner has accepted.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use toolkeep_config::edit::Edit;
use toolkeep_config::files::{self, Stamp};

use super::plan::{Change, ConfigChange, ImportPlan, PluginChatChange};
use crate::app::App;

impl App {
    /// Takes the steps of `plan`, and returns the errors of those that failed. One that fails does not stop the others.
    pub async fn import(&self, plan: ImportPlan) -> Result<Vec<anyhow::Error>> {
        let is_current = Stamp::of(&self.setup().home.config()) == plan.config_stamp;
        ensure!(is_current, "the config was changed meanwhile, so nothing was imported; try again");
        let mut failures = Vec::new();
        for step in plan.steps {
            if let Err(error) = self.make_change(step.change).await {
                failures.push(error.context(step.title));
            }
        }
        Ok(failures)
    }

    async fn make_change(&self, change: Change) -> Result<()> {
        match change {
            Change::Config(change) => self.change_config(&change, None),
            Change::PluginChat(chat) => self.add_plugin_chat(*chat).await,
            Change::Skill(proposal, keys) => {
                for (name, value) in &keys {
                    self.set_secret(name, Some(proposal.name()), value)?;
                }
                proposal.commit().await
            }
            Change::Server(server) => self.add_mcp_servers(vec![*server]).map(drop),
            Change::Task(mut job) => self.jobs().add(&mut job),
            Change::Instructions(text) => self.add_instructions(&text),
            Change::Memory(history) => {
                history.save(&self.setup())?;
                self.services().memory.index_words().await.map(drop)
            }
        }
    }

    /// A running daemon follows the config at once, so the secrets are stored first.
    fn change_config(&self, change: &ConfigChange, skill: Option<&str>) -> Result<()> {
        let home = self.setup().home;
        let values: Vec<(&str, &str)> = change.values.iter().map(|(key, value)| (&**key, &**value)).collect();
        Edit::Set(&values).preview(&home)?;
        for (name, value) in &change.secrets {
            self.set_secret(name, skill, value)?;
        }
        Edit::Set(&values).apply(&home).map(drop)
    }

    async fn add_plugin_chat(&self, PluginChatChange { skill, homeserver, config }: PluginChatChange) -> Result<()> {
        let settings = BTreeMap::from_iter(homeserver.map(|homeserver| ("homeserver".into(), homeserver)));
        self.install_or_change(&skill, &settings, &[]).await?;

        let setup = self.setup();
        if !skill.claim_members(&setup)? {
            skill.take_channel_over(&setup)?;
        }
        self.change_config(&config, Some(&skill.name))
    }

    fn add_instructions(&self, text: &str) -> Result<()> {
        let home = self.setup().home;
        let _lock = home.lock_instructions()?;
        let before = home.read_instructions()?;
        let gap = if before.trim().is_empty() { "" } else { "\n\n" };
        files::write_atomic(&home.instructions(), format!("{}{gap}{text}\n", before.trim_end()).as_bytes())
    }
}
