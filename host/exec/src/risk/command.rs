//! Judges one simple command by the first rule that fits it.

use std::path::Path;

use anyhow::{Result, ensure};
use toolkeep_core::text::one_line;

use super::options::{Argument, Kind};
use super::rules::{BOOK, Operands, Rule, Style, Trait};
use super::{Judge, Level, MAX_WRAPPING, Part, harmless};
use crate::shell::{Position, Simple, Word};

/// A program that is named with one of these is the one that the rules mean.
const SYSTEM_PROGRAMS: [&str; 5] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin"];
const SCRIPT_TYPES: [&str; 11] = ["sh", "bash", "zsh", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php"];

/// What a command turned out to be.
#[derive(Default)]
struct Known {
    kind: Option<String>,
    is_family: bool,
}

impl Judge<'_> {
    pub(super) fn simple(&mut self, simple: &Simple, depth: usize) -> Result<()> {
        simple.reads.iter().for_each(|word| self.operand(word, Operands::Files));
        simple.writes.iter().for_each(|word| self.redirected_to(word));
        for word in simple.words.iter().chain(&simple.reads) {
            if word.text.rsplit_once('.').is_some_and(|(_, kind)| SCRIPT_TYPES.contains(&kind)) {
                self.script(&word.text);
            }
        }
        let (start, was_steerable) = (self.findings.len(), std::mem::take(&mut self.risk.reach.is_steerable));
        let Known { kind, is_family } = self.command(&simple.words, simple.position, depth)?;
        let level = self.level_since(start);
        // Alone it would be confined, which beside a command that is not safe it cannot be.
        let needs_confinement = level == Level::Safe && self.risk.reach.is_steerable && kind.is_some();
        self.risk.reach.is_steerable |= was_steerable;
        if let Some(parts) =
            self.risk.parts.as_mut().filter(|_| (level > Level::Safe || needs_confinement) && depth == 0)
        {
            let words = simple.words.iter().map(|word| word.text.clone()).collect();
            parts.push(Part { words, level, kind, is_family: is_family || needs_confinement });
        }
        Ok(())
    }

    fn command(&mut self, words: &[Word], position: Position, depth: usize) -> Result<Known> {
        ensure!(depth <= MAX_WRAPPING, "more than {MAX_WRAPPING} commands are nested in one another; simplify it");
        let Some((first, arguments)) = words.split_first() else { return Ok(Known::default()) };
        let (folder, program) = first.text.rsplit_once('/').map_or((None, &*first.text), |(a, b)| (Some(a), b));
        if first.is_glob || folder.is_some_and(|folder| !SYSTEM_PROGRAMS.contains(&folder)) {
            self.findings.push((Level::Medium, format!("{} is not a known program", one_line(&first.text, 80))));
            self.script(&first.text);
            self.mention(first);
        } else if program == "cd" && folder.is_none() {
            self.change_dir(arguments, position);
            return Ok(Known::default());
        }
        self.risk.reach.programs.insert(first.text.clone());

        let dirs = self.dirs.clone();
        let known = self.by_rules(program, arguments, position, depth);
        self.dirs = dirs;
        Ok(known?.filter(|_| folder.is_none()).unwrap_or_default())
    }

    fn by_rules(&mut self, program: &str, all: &[Word], position: Position, depth: usize) -> Result<Option<Known>> {
        let arguments = self.after_leading(program, all);
        let mut nearest = None;
        for (subcommand, rule) in BOOK.for_program(program) {
            let Some((named, rest)) = arguments.split_at_checked(subcommand.len()) else { continue };
            if !named.iter().map(|word| &word.text).eq(subcommand) || !applies(rule, rest) {
                continue;
            }
            let name = [program].into_iter().chain(subcommand.iter().map(|word| &**word)).collect::<Vec<_>>().join(" ");
            if rule.level == Level::Safe {
                match harmless::check(rule, rest) {
                    Ok(uses) => self.harmless(rule, &uses, position),
                    Err(word) => {
                        let with = one_line(word, 60);
                        nearest.get_or_insert(format!("{name} is not known to only read with `{with}`"));
                        continue;
                    }
                }
            } else {
                all.iter().for_each(|word| self.mention(word));
            }
            self.findings.push((rule.level, format!("{name} {}", rule.reason)));
            return self.by_traits(rule, name, rest, position, depth).map(Some);
        }
        let unknown = || format!("{} is not known to only read", one_line(program, 80));
        let has_risky_subcommands =
            BOOK.for_program(program).any(|(sub, rule)| !sub.is_empty() && rule.level > Level::Medium);
        self.findings.push(match arguments {
            [option, _, ..] if option.text.starts_with('-') && has_risky_subcommands => {
                (Level::High, format!("after `{}`, it is not known what {program} does", option.shown()))
            }
            _ => (Level::Medium, nearest.unwrap_or_else(unknown)),
        });
        all.iter().for_each(|word| self.mention(word));
        Ok(None)
    }

    /// What follows the options before a subcommand, as in `git -C dir status`.
    fn after_leading<'w>(&mut self, program: &str, mut words: &'w [Word]) -> &'w [Word] {
        let Some(options) = BOOK.leading(program) else { return words };
        loop {
            let mut rest = words;
            match options.take(&mut rest, Style::Getopt) {
                _ if words[..words.len() - rest.len()].iter().any(|word| word.is_glob) => return words,
                Some(Ok(Argument::Value(Kind::Dir, dir, _))) => self.work_in(Path::new(dir)),
                Some(Ok(Argument::Flag | Argument::Value(..))) => {}
                _ => return words,
            }
            words = rest;
        }
    }

    fn by_traits(&mut self, rule: &Rule, name: String, rest: &[Word], at: Position, depth: usize) -> Result<Known> {
        let operands = || rest.iter().filter(|word| !word.text.starts_with('-'));
        rule.scripts.iter().for_each(|script| self.script(script));
        if rule.is(Trait::Downloads) {
            self.downloads = true;
            self.risk.reach.source.get_or_insert_with(|| format!("what {name} fetched"));
        }
        if rule.is(Trait::Wipes) {
            operands().for_each(|word| self.wiped(&name, word));
        }
        if rule.is(Trait::Interprets) {
            operands().take(1).for_each(|word| self.script(&word.text));
            self.runs_unknown |= rest.iter().any(|word| !word.is_known);
            if at.piped && (operands().next().is_none() || rest.iter().any(|word| word.text == "-s")) {
                self.object(Level::Critical, format!("{name} runs whatever is piped into it"));
            }
        }
        if rule.is(Trait::Evaluates) {
            self.runs_unknown |= rest.iter().any(|word| !word.is_known);
            let text: Vec<&str> = operands().filter(|word| word.is_known).map(|word| &*word.text).collect();
            self.line(&text.join(" "), depth + 1)?;
        }
        if rule.is(Trait::Wraps) {
            let inner = self.command(wrapped(rule, rest), at, depth + 1)?;
            // Only where the wrapper has no arguments of its own does the kind say it all.
            let is_bare = wrapped(rule, rest).len() == rest.len();
            return Ok(Known {
                kind: inner.kind.filter(|_| is_bare).map(|kind| format!("{name} {kind}")),
                is_family: false,
            });
        }
        let runs_anything = [Trait::Interprets, Trait::Evaluates, Trait::RunsAnything].iter().any(|one| rule.is(*one));
        let is_usual = rule.options.is_empty() || rule.options.sort(rest, rule.style).is_ok();
        Ok(Known { kind: (!runs_anything).then_some(name), is_family: rule.is(Trait::Family) && is_usual })
    }
}

fn applies(rule: &Rule, words: &[Word]) -> bool {
    (rule.when.is_empty() || rule.when.occur_in(words, rule.style))
        && !rule.unless.occur_in(words, rule.style)
        && rule.with.as_ref().is_none_or(|pattern| words.iter().any(|word| pattern.fits(&word.text)))
}

/// The command that a wrapper runs: after its options, assignments and numbers, or after `find`'s `-exec`.
fn wrapped<'w>(rule: &Rule, mut words: &'w [Word]) -> &'w [Word] {
    if rule.style == Style::Words {
        let start = words.iter().position(|word| rule.when.occur_in(std::slice::from_ref(word), rule.style));
        return &words[start.map_or(words.len(), |place| place + 1)..];
    }
    loop {
        let before = words;
        match rule.options.take(&mut words, rule.style) {
            Some(Ok(Argument::Operand(word)))
                if !word.text.contains('=') && !word.text.starts_with(|c: char| c.is_ascii_digit()) =>
            {
                return before;
            }
            None => return words,
            Some(_) => {}
        }
    }
}
