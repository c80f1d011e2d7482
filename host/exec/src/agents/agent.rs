//! Finds the agents that are installed, and builds the command line for each.

use std::time::Duration;

use toolkeep_config::{CliAgents, expand_tilde};

use crate::environment::find_program;
use crate::places::Places;

/// Stands for the prompt among an agent's arguments.
const PLACEHOLDER: &str = "{prompt}";

/// Each works without a terminal and may edit files. With no placeholder, it reads the prompt from its input.
const KNOWN_AGENTS: [(&str, &[&str]); 5] = [
    ("claude", &["--print", "--output-format=stream-json", "--verbose", "--permission-mode=acceptEdits"]),
    ("gemini", &["--output-format=json", "--approval-mode=auto_edit", "--prompt={prompt}"]),
    ("codex", &["exec", "--json", "--skip-git-repo-check", "--sandbox=workspace-write", "--", PLACEHOLDER]),
    ("copilot", &["--silent", "--no-ask-user", "--allow-all-tools", "--prompt={prompt}"]),
    ("aider", &["--yes-always", "--no-pretty", "--no-stream", "--no-check-update", "--message={prompt}"]),
];

/// An agent that can be run.
#[derive(Debug)]
pub struct Agent {
    /// What the model calls it.
    pub name: String,
    /// What it is good for, if the config says.
    pub description: String,
    /// How long it may take.
    pub timeout: Duration,
    /// The most of its answer that is returned.
    pub max_chars: usize,
    pub(super) program: String,
    arguments: Vec<String>,
}

/// The usual agents and the configured ones, as far as their programs are installed.
pub fn installed(settings: &CliAgents, places: &Places) -> Vec<Agent> {
    let known = KNOWN_AGENTS.iter().map(|(name, _)| *name).filter(|name| !settings.tools.contains_key(*name));
    let configured = settings.tools.keys().map(String::as_str);
    known.chain(configured).filter_map(|name| find(name, settings, places)).collect()
}

fn find(name: &str, settings: &CliAgents, places: &Places) -> Option<Agent> {
    let configured = settings.tools.get(name).cloned().unwrap_or_default();
    let command = if configured.command.is_empty() { name } else { &configured.command };
    let program = find_program(expand_tilde(command.as_ref()), places)?;
    let timeout_secs = if configured.timeout_secs == 0 { settings.timeout_secs } else { configured.timeout_secs };
    let max_chars =
        if configured.max_output_chars == 0 { settings.max_output_chars } else { configured.max_output_chars };
    Some(Agent {
        name: name.into(),
        description: configured.description,
        timeout: Duration::from_secs(timeout_secs.into()),
        max_chars: max_chars as usize,
        program: program.to_str()?.into(),
        arguments: arguments(name, configured.args),
    })
}

fn arguments(name: &str, mut configured: Vec<String>) -> Vec<String> {
    if configured.is_empty()
        && let Some((_, defaults)) = KNOWN_AGENTS.iter().find(|(known, _)| *known == name)
    {
        return defaults.iter().map(|word| word.to_string()).collect();
    }
    if !configured.iter().any(|word| word.contains(PLACEHOLDER)) {
        configured.push(PLACEHOLDER.into());
    }
    configured
}

impl Agent {
    /// The command line with its placeholder, as the owner is shown it.
    pub fn template(&self) -> impl Iterator<Item = &str> {
        [&self.program].into_iter().chain(&self.arguments).map(String::as_str)
    }

    /// The command line for `prompt`, and the input for it.
    pub fn invocation(&self, prompt: &str) -> (Vec<String>, String) {
        let fill = |word: &str| {
            // Not every program knows `--`, but none takes a word that starts with a space for an option.
            let guard = word.starts_with(PLACEHOLDER) && !prompt.starts_with(char::is_alphanumeric);
            format!("{}{}", if guard { " " } else { "" }, word.replace(PLACEHOLDER, prompt))
        };
        let has_place = self.arguments.iter().any(|word| word.contains(PLACEHOLDER));
        (self.template().map(fill).collect(), if has_place { String::new() } else { prompt.into() })
    }
}
