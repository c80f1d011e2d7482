//! Which of the owner's rules would cover a line: `allowed_prefixes`, and what "always" stores.

use std::path::Path;

use toolkeep_config::PermissionMode;
use toolkeep_core::{Builtin, Caller};
use toolkeep_exec::risk::{Level, Part, Risk};
use toolkeep_gate::standing::Standing;

use super::Terminal;
use crate::machine::Machine;

#[derive(Default)]
pub(super) struct Rules {
    /// Those that together cover the line.
    pub(super) all: Vec<String>,
    /// Those of them that the owner has not given.
    pub(super) missing: Vec<String>,
    /// Where the others come from, in the audit log's words.
    pub(super) cover: Option<&'static str>,
    /// The owner approved this very line with a task or a probe, so no untrusted content has shaped it.
    pub(super) is_given: bool,
}

impl Rules {
    pub(super) fn for_line(machine: &Machine, caller: &Caller, line: &str, dir: &Path, risk: &Risk) -> Self {
        let (config, mut rules) = (&machine.setup.config, Self::default());
        let standing = Standing::new(config, &machine.setup.store);
        let holds = |rule: &str| standing.holds(Terminal::NAME, rule, caller);
        let exact = format!("in {dir:?} exactly: {}", line.trim());
        let is_wide = config.terminal.permission_mode == PermissionMode::Yolo;
        let mut given = caller.unattended.iter().flat_map(|run| &run.commands);
        if dir == machine.places().workspace && given.any(|command| command.trim() == line.trim()) {
            return Self { all: vec![exact], cover: Some("approved in advance"), is_given: true, ..rules };
        }
        let prefixes = if caller.has_standing() { &config.terminal.allowed_prefixes[..] } else { &[] };

        let mut parts = risk.parts.iter().flatten();
        let by_kind = parts.try_for_each(|part| {
            if let Some(prefix) = prefixes.iter().find(|prefix| covers(machine, prefix, part, dir)) {
                rules.all.push(format!("the prefix {prefix}"));
                rules.cover.get_or_insert("allowed_prefixes");
                return Some(());
            }
            let kind = part.kind.as_ref().filter(|_| part.is_family || is_wide && part.level > Level::Medium)?;
            match part.level {
                Level::Safe => rules.add(format!("any `{kind}` that only reads, outside confinement"), holds),
                level => rules.add(format!("any `{kind}` of {} risk", level.as_str()), holds),
            }
            Some(())
        });
        if by_kind.is_none() || rules.all.is_empty() {
            rules = Self::default();
            rules.add(exact, holds);
        }
        rules
    }

    fn add(&mut self, rule: String, holds: impl Fn(&str) -> bool) {
        if holds(&rule) {
            self.cover = Some(Standing::WORD);
        } else if !self.missing.contains(&rule) {
            self.missing.push(rule.clone());
        }
        self.all.push(rule);
    }
}

/// A prefix matches whole words, and covers no more risk than it shows: `git` not `git push --force`.
fn covers(machine: &Machine, prefix: &str, part: &Part, dir: &Path) -> bool {
    let is_start = shlex::split(prefix).is_some_and(|words| !words.is_empty() && part.words.starts_with(&words));
    is_start && (part.level <= Level::Medium || machine.assess(prefix, dir).is_ok_and(|own| part.level <= own.level))
}
