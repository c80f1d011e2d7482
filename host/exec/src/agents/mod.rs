//! Other agents' command lines.

mod answer;
mod trust;

use std::time::Duration;

use toolkeep_config::{CliAgents, expand_tilde};

pub use self::answer::{Answer, activity, answer};
pub use self::trust::{TRUST_VARIABLE, trust_remedy};
use crate::Places;
use crate::environment::find_program;

/// Stands for the prompt among an agent's arguments.
const PLACEHOLDER: &str = "{prompt}";

/// Each works without a terminal and may edit files. With no placeholder, it reads the prompt from its input.
const USUAL: [(&str, &[&str]); 5] = [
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
    program: String,
    arguments: Vec<String>,
}

/// The usual agents and the configured ones, as far as their programs are installed.
pub fn installed(settings: &CliAgents, places: &Places) -> Vec<Agent> {
    let usual = USUAL.iter().map(|(name, _)| *name).filter(|name| !settings.tools.contains_key(*name));
    let find = |name: &str| {
        let own = settings.tools.get(name).cloned().unwrap_or_default();
        let command = if own.command.is_empty() { name } else { &own.command };
        let mut arguments = own.args.clone();
        match USUAL.iter().find(|(known, _)| *known == name).filter(|_| arguments.is_empty()) {
            Some((_, usual)) => arguments.extend(usual.iter().map(|word| word.to_string())),
            None if arguments.iter().any(|word| word.contains(PLACEHOLDER)) => {}
            None => arguments.push(PLACEHOLDER.into()),
        }
        let or = |own: u32, shared: u32| if own == 0 { shared } else { own };
        Some(Agent {
            name: name.into(),
            program: find_program(expand_tilde(command.as_ref()), places)?.to_str()?.into(),
            timeout: Duration::from_secs(or(own.timeout_secs, settings.timeout_secs).into()),
            max_chars: or(own.max_output_chars, settings.max_output_chars) as usize,
            description: own.description,
            arguments,
        })
    };
    usual.chain(settings.tools.keys().map(String::as_str)).filter_map(find).collect()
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
