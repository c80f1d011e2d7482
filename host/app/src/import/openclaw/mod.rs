//! Reads OpenClaw's folder, as its version 2026.9 and the older ones with JSON files lay it out.

mod config_file;
mod database;
mod secrets;
mod variables;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use toolkeep_config::expand_tilde;
use toolkeep_core::json::list;

pub(super) use self::config_file::read_json;
pub(super) use self::database::Database;
pub(super) use self::secrets::keys_among;
use self::variables::Variables;

/// The second name is from before the program was renamed.
const CONFIG_NAMES: [&str; 2] = ["openclaw.json", "clawdbot.json"];
const FOLDER_NAMES: [&str; 2] = [".openclaw", ".clawdbot"];
const FIRST_AGENT: &str = "main";

/// One agent of an installation of OpenClaw.
pub(super) struct OpenClaw {
    /// The folder with all its state.
    pub(super) folder: PathBuf,
    /// Its config, with what that includes and with its variables filled in.
    pub(super) config: Value,
    /// The id of the agent that is imported.
    pub(super) agent: String,
    /// That agent's own settings.
    pub(super) agent_entry: Value,
    /// The id of the agent that runs whatever names none.
    pub(super) default_agent: String,
    pub(super) other_agents: Vec<String>,
    pub(super) workspace: PathBuf,
    pub(super) database: Database,
    /// The agent's own keys and sign-ins, and then those that all agents share, each with its id.
    auth_profiles: Vec<(String, Value)>,
    variables: Variables,
}

impl OpenClaw {
    /// A database that is in use is copied to `scratch` for as long as it is read.
    pub(super) fn read(named: Option<&Path>, agent: Option<&str>, scratch: &Path) -> Result<Self> {
        let (folder, config_path) = locate(named)?;
        let mut config = config_file::read(&config_path)?;
        let variables = Variables::read(&folder, &config)?;
        variables.fill_in(&mut config);

        let mut agents = agents_in(&config);
        let has_several = agents.len() > 1;
        let flagged = agents.iter().position(|(_, entry)| entry["default"] == true);
        let default = flagged.or_else(|| agents.iter().position(|(id, _)| id == FIRST_AGENT)).unwrap_or(0);
        let default_agent = agents[default].0.clone();
        let wanted = agent.map_or(default_agent.clone(), |id| id.trim().to_lowercase());
        let chosen = agents.iter().position(|(id, _)| *id == wanted).with_context(|| {
            let ids: Vec<&str> = agents.iter().map(|(id, _)| id.as_str()).collect();
            format!("OpenClaw has no agent {wanted}, only {}", ids.join(", "))
        })?;
        let (agent, agent_entry) = agents.remove(chosen);

        let mut openclaw = Self {
            database: Database::read(&folder, scratch)?,
            workspace: PathBuf::new(),
            other_agents: agents.into_iter().map(|(id, _)| id).collect(),
            auth_profiles: Vec::new(),
            folder,
            config,
            agent,
            agent_entry,
            default_agent,
            variables,
        };
        openclaw.workspace = openclaw.find_workspace(has_several);
        openclaw.auth_profiles = openclaw.read_auth_profiles(scratch)?;
        Ok(openclaw)
    }

    /// The agent's setting `key`, or else the default for all agents.
    pub(super) fn agent_setting(&self, key: &str) -> &Value {
        self.agent_entry.get(key).unwrap_or(&self.config["agents"]["defaults"][key])
    }

    /// Whether any agent has a setting `key` of its own.
    pub(super) fn has_agent_with(&self, key: &str) -> bool {
        agents_in(&self.config).iter().any(|(_, entry)| !entry[key].is_null())
    }

    /// The folder with the agent's own state.
    pub(super) fn agent_folder(&self) -> PathBuf {
        match text(&self.agent_entry["agentDir"]) {
            Some(written) => self.path(written),
            None => self.folder.join("agents").join(&self.agent).join("agent"),
        }
    }

    /// What a path in the config stands for. The config of a folder that was copied from elsewhere still has the old
    /// paths, so a missing one that led into OpenClaw's folder is looked for in the copy.
    pub(super) fn path(&self, written: &str) -> PathBuf {
        let path = self.folder.join(expand_tilde(Path::new(written)));
        let is_openclaws = |above: &&Path| {
            let name = above.file_name().unwrap_or_default().to_string_lossy();
            FOLDER_NAMES.iter().any(|known| name.starts_with(known))
        };
        match path.ancestors().find(is_openclaws).and_then(|old_folder| path.strip_prefix(old_folder).ok()) {
            Some(inside) if !path.exists() => self.folder.join(inside),
            _ => path,
        }
    }

    fn find_workspace(&self, has_several_agents: bool) -> PathBuf {
        if let Some(own) = text(&self.agent_entry["workspace"]) {
            return self.path(own);
        }
        let configured = text(&self.config["agents"]["defaults"]["workspace"]);
        let shared = self.path(configured.or(self.variable("OPENCLAW_WORKSPACE_DIR")).unwrap_or("workspace"));
        if !has_several_agents {
            return shared;
        }
        let own = [shared.join(&self.agent), self.folder.join(format!("workspace-{}", self.agent))];
        match own.iter().find(|folder| folder.is_dir()) {
            Some(folder) => folder.clone(),
            // Older versions gave the default agent the shared folder itself.
            None if self.agent == self.default_agent => shared,
            None => own[1].clone(),
        }
    }

    /// The value of one of its environment variables.
    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name)
    }
}

/// Returns the folder with the state, and the config's file.
fn locate(named: Option<&Path>) -> Result<(PathBuf, PathBuf)> {
    let variable = |name| std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|set| !set.is_empty());
    let path_in = |name| variable(name).map(|value| expand_tilde(Path::new(&value)));
    let user_home = path_in("OPENCLAW_HOME").unwrap_or_else(|| expand_tilde(Path::new("~")));
    let profile = variable("OPENCLAW_PROFILE").filter(|profile| !profile.eq_ignore_ascii_case("default"));
    let usual = FOLDER_NAMES.map(|name| user_home.join(name));
    let start = named
        .map(expand_tilde)
        .or_else(|| path_in("OPENCLAW_STATE_DIR"))
        .or_else(|| profile.map(|profile| user_home.join(format!(".openclaw-{profile}"))))
        .unwrap_or_else(|| usual.iter().find(|folder| folder.is_dir()).unwrap_or(&usual[0]).clone());
    let missing = || {
        format!(
            "there is no {} in {}; name OpenClaw's folder: toolkeep import openclaw DIR",
            CONFIG_NAMES[0],
            start.display()
        )
    };

    let real = start.canonicalize().ok().with_context(missing)?;
    if real.is_file() {
        return Ok((real.parent().unwrap_or(&real).to_owned(), real));
    }
    if let Some(config) = path_in("OPENCLAW_CONFIG_PATH").filter(|_| named.is_none()) {
        ensure!(config.is_file(), "there is no file {}, which OPENCLAW_CONFIG_PATH names", config.display());
        return Ok((real, config));
    }
    let config = CONFIG_NAMES.iter().map(|name| real.join(name)).find(|file| file.is_file()).with_context(missing)?;
    Ok((real, config))
}

/// Each agent's id and settings. There is at least one.
fn agents_in(config: &Value) -> Vec<(String, Value)> {
    let keyed = entries(&config["agents"]["entries"]).map(|(id, entry)| (id.as_str(), entry));
    let listed = list(&config["agents"]["list"]).iter().filter_map(|entry| Some((text(&entry["id"])?, entry)));
    let mut agents: Vec<_> = keyed.chain(listed).map(|(id, entry)| (id.to_lowercase(), entry.clone())).collect();
    if agents.is_empty() {
        agents.push((FIRST_AGENT.into(), Value::Null));
    }
    agents
}

/// The string that `value` is, without the space around it, unless that leaves nothing.
pub(super) fn text(value: &Value) -> Option<&str> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty())
}

/// The keys and values of `value`, if it is an object.
pub(super) fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}
