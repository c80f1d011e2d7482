//! The rules in `rules/*.toml`. `docs/commands.md` describes their keys.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::Deserialize;

use super::options::{Options, Style};
use super::verdict::Level;

const FILES: [&str; 9] = [
    include_str!("../../rules/files.toml"),
    include_str!("../../rules/text.toml"),
    include_str!("../../rules/shell.toml"),
    include_str!("../../rules/git.toml"),
    include_str!("../../rules/processes.toml"),
    include_str!("../../rules/services.toml"),
    include_str!("../../rules/network.toml"),
    include_str!("../../rules/containers.toml"),
    include_str!("../../rules/packages.toml"),
];

pub(super) static RULES: LazyLock<RuleSet> = LazyLock::new(RuleSet::load);

#[derive(Default)]
pub(super) struct RuleSet {
    pub(super) rules: Vec<Rule>,
    /// For each program in order: the subcommand, and the place of its rule.
    by_program: HashMap<String, Vec<(Vec<String>, usize)>>,
    /// The options that a program takes before its subcommand.
    leading: HashMap<String, Options>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    local: bool,
    #[serde(default)]
    leading: HashMap<String, Options>,
    #[serde(default)]
    sets: HashMap<String, Options>,
    rules: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Rule {
    pub(super) run: String,
    pub(super) level: Level,
    pub(super) reason: String,
    pub(super) when: Options,
    pub(super) unless: Options,
    pub(super) with: Option<Pattern>,
    pub(super) style: Style,
    pub(super) options: Options,
    sets: Vec<String>,
    pub(super) operands: Operands,
    pub(super) script: Option<Pattern>,
    pub(super) only: Option<Pattern>,
    pub(super) never: Option<Pattern>,
    pub(super) traits: Vec<Trait>,
    pub(super) scripts: Vec<String>,
    pub(super) examples: Vec<String>,
    pub(super) near: Vec<String>,
}

/// What a program does with its operands.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Operands {
    #[default]
    None,
    Text,
    /// Paths, of which it tells only names and sizes.
    Names,
    Files,
    /// Files, and everything in folders.
    Trees,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Trait {
    /// It needs nothing but files, and so works under confinement.
    Local,
    /// It obeys settings in the folder where it runs, which can name programs.
    Project,
    /// Any project can choose the program that runs in its place, so it is confined everywhere.
    Pinned,
    /// With no operand, it reads the folder where it runs.
    Here,
    /// With no operand it reads a pipe, if it has one, and then not the folder where it runs.
    Filter,
    /// "Always" covers it with any other arguments, among the rule's options if it lists any.
    Family,
    /// What it prints comes from the network.
    Downloads,
    /// It runs the command that follows.
    Wraps,
    /// It runs its operands as a shell line.
    Evaluates,
    /// It runs the file that it is given, or its input.
    Interprets,
    /// Its arguments can make it do anything at all, so "always" is only ever for the exact line.
    RunsAnything,
    /// It destroys the folders that it is given.
    Wipes,
}

/// A regular expression for a whole text, compiled when first used.
#[derive(Deserialize)]
#[serde(from = "String")]
pub(super) struct Pattern {
    source: String,
    compiled: OnceLock<Regex>,
}

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        Self { source, compiled: OnceLock::new() }
    }
}

impl Pattern {
    pub(super) fn fits(&self, text: &str) -> bool {
        let compile = || Regex::new(&format!("(?s)^(?:{})$", self.source)).expect("each rule's examples are tested");
        self.compiled.get_or_init(compile).is_match(text)
    }
}

impl Rule {
    pub(super) fn is(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }
}

impl RuleSet {
    fn load() -> Self {
        let mut rule_set = Self::default();
        for text in FILES {
            let file: File = toml::from_str(text).expect("a test reads these files");
            for (programs, options) in file.leading {
                rule_set.leading.extend(programs.split('|').map(|program| (program.into(), options.clone())));
            }
            for mut rule in file.rules {
                for name in &rule.sets {
                    rule.options.add(&file.sets[name]);
                }
                if file.local {
                    rule.traits.push(Trait::Local);
                }
                rule_set.add(rule);
            }
        }
        rule_set
    }

    /// `run` holds forms parted by commas, and each word of a form may hold choices: `git log|show`.
    fn add(&mut self, rule: Rule) {
        for form in rule.run.split(',') {
            for mut words in spellings(form) {
                self.by_program.entry(words.remove(0)).or_default().push((words, self.rules.len()));
            }
        }
        self.rules.push(rule);
    }

    /// The rules for `program`, each with its subcommand. `mkfs.ext4` and `python3.12` count by their stems.
    pub(super) fn for_program(&self, program: &str) -> impl Iterator<Item = (&[String], &Rule)> {
        let stem = program.split_once('.').map(|(stem, _)| stem).filter(|stem| ["mkfs", "python3"].contains(stem));
        let found = self.by_program.get(stem.unwrap_or(program)).into_iter().flatten();
        found.map(|(subcommand, place)| (subcommand.as_slice(), &self.rules[*place]))
    }

    pub(super) fn leading(&self, program: &str) -> Option<&Options> {
        self.leading.get(program)
    }
}

/// Each command that `form` stands for: `git log|show` gives `git log` and `git show`.
fn spellings(form: &str) -> Vec<Vec<String>> {
    let mut commands: Vec<Vec<String>> = vec![Vec::new()];
    for choices in form.split_whitespace() {
        for start in std::mem::take(&mut commands) {
            for word in choices.split('|') {
                let mut longer = start.clone();
                longer.push(word.to_owned());
                commands.push(longer);
            }
        }
    }
    commands
}
