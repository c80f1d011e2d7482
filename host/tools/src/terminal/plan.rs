//! Gathers the facts about a command for the gate, and prepares its start.

use std::path::Path;

use anyhow::{Result, ensure};
use toolkeep_config::files;
use toolkeep_core::sha256;
use toolkeep_exec::Launch;
use toolkeep_exec::confine::{self, Confinement};
use toolkeep_exec::risk::{Level, Risk};
use toolkeep_gate::{Action, Change, Command, Containment, Context, Data, Prefix, Program, written};

use crate::machine::Machine;

const MAX_SCRIPT_BYTES: u64 = 16 << 20;
/// This much output is kept beyond what is shown, so that a secret at the cut is still whole when it is redacted.
const OUTPUT_MARGIN: usize = 64 << 10;
/// A stranger's repository can track a folder that looks like a bare one, with settings that name a program.
const WARY_GIT: [(&str, &str); 5] = [
    ("GIT_CONFIG_COUNT", "2"),
    ("GIT_CONFIG_KEY_0", "safe.bareRepository"),
    ("GIT_CONFIG_VALUE_0", "explicit"),
    ("GIT_CONFIG_KEY_1", "core.fsmonitor"),
    ("GIT_CONFIG_VALUE_1", "false"),
];

/// A command as its caller asked for it.
pub(super) struct Request<'a> {
    pub(super) line: &'a str,
    pub(super) working_dir: Option<&'a str>,
    pub(super) wants_confinement: bool,
}

impl Request<'_> {
    pub(super) fn describe(&self, machine: &Machine) -> Result<Action> {
        let command = self.assess(machine)?;
        let mut action = Action::reading(Data::Owners).shown_as(summary(&command)).with_own_deadline();
        let is_held_back = matches!(command.containment, Containment::Unconfined | Containment::Confined);
        if command.risk.level > Level::Safe || !is_held_back {
            action = action.changing(Change::Routine).external();
        }
        Ok(action.running(Program::Command(command.into())))
    }

    /// Describes the command once more, since its scripts may have changed, and notes its start with the gate.
    pub(super) fn prepare(&self, machine: &Machine, context: &Context) -> Result<Launch> {
        let action = self.describe(machine)?;
        context.check_still_approved(&action)?;
        let Some(Program::Command(command)) = action.runs else { unreachable!("`describe` gives a command") };

        let workspace = &machine.places().workspace;
        let changes = command.risk.level > Level::Safe;
        let confinement = self.confinement(machine, &command);
        let mut folders: Vec<&Path> = command.risk.reach.exposed.iter().map(|folder| folder.as_path()).collect();
        if confinement.is_some() {
            folders.push(workspace);
            let access = if changes { "write" } else { "read" };
            context.report.lock().folders.push(format!("{} ({access}, confined)", workspace.display()));
        }
        let another_is_steered = machine.supervisor.detached().iter().any(|job| job.is_marked && !job.is_done());
        let is_marked = context.note_command_start(&command, &folders, another_is_steered)?;

        let mut variables = machine.variables()?;
        if !changes && confinement.is_none() {
            variables.extend(WARY_GIT.map(|(name, value)| (name.into(), value.into())));
        }
        Ok(Launch {
            words: vec!["/bin/sh".into(), "-c".into(), "--".into(), command.line],
            dir: command.dir,
            variables,
            confinement,
            keep_bytes: 2 * machine.setup.config.terminal.max_output_chars as usize + OUTPUT_MARGIN,
            is_marked,
            source: command.risk.reach.source,
            session: context.principal().conversation().cloned(),
            ..Launch::default()
        })
    }

    fn assess(&self, machine: &Machine) -> Result<Command> {
        let places = machine.places();
        let dir = machine.working_dir(self.working_dir)?;
        let risk = machine.assess(self.line, &dir)?;

        let containment = self.containment(&risk);
        if self.wants_confinement && matches!(containment, Containment::Confined) && !risk.blocked {
            let is_inside = dir.starts_with(&places.workspace) || places.is_skills(&dir);
            ensure!(is_inside, "a confined command runs in the workspace; leave out `working_dir` or `confined`");
        }

        let mut written_folders = Vec::new();
        for folder in &risk.reach.exposed {
            written_folders.extend(written::find(&machine.setup.store, folder)?);
        }
        Ok(Command {
            line: self.line.into(),
            runs_in_workspace: dir == places.workspace,
            prefixes: matching_prefixes(machine, &risk, &dir),
            dir,
            risk,
            containment,
            written_folders,
        })
    }

    /// A safe command is confined unasked if a link or a name that plugins can change could lead it elsewhere.
    fn containment(&self, risk: &Risk) -> Containment {
        let could_be_steered = risk.level == Level::Safe && risk.reach.is_steerable;
        if !self.wants_confinement && !could_be_steered {
            return Containment::Unconfined;
        }
        match confine::check() {
            Ok(()) => Containment::Confined,
            Err(why) if self.wants_confinement => Containment::Unavailable(why.to_string()),
            Err(why) if risk.reach.obeys_exposed => Containment::Steerable(why.to_string()),
            Err(_) => Containment::Unconfined,
        }
    }

    fn confinement(&self, machine: &Machine, command: &Command) -> Option<Confinement> {
        if !matches!(command.containment, Containment::Confined) {
            return None;
        }
        let setup = &machine.setup;
        let toolchains = setup.config.terminal.toolchains.iter().map(|path| setup.home.resolve(path)).collect();
        Some(if self.wants_confinement {
            Confinement::for_work(machine.places(), toolchains)
        } else {
            Confinement::for_reading(machine.places(), toolchains, &command.risk.reach)
        })
    }
}

/// The entries of `terminal.allowed_prefixes` with which a part of the line begins.
fn matching_prefixes(machine: &Machine, risk: &Risk, dir: &Path) -> Vec<Prefix> {
    let mut prefixes = Vec::new();
    for text in &machine.setup.config.terminal.allowed_prefixes {
        let words = shlex::split(text).unwrap_or_default();
        if !words.is_empty() && risk.parts.iter().flatten().any(|part| part.words.starts_with(&words)) {
            let level = machine.assess(text, dir).map_or(Level::Medium, |risk| risk.level);
            prefixes.push(Prefix { text: text.clone(), words, level });
        }
    }
    prefixes
}

/// The scripts' digests are part of what is approved, so that an edit meanwhile asks again.
fn summary(command: &Command) -> String {
    let mut summary = String::new();
    for script in &command.risk.reach.scripts {
        if let Some(digest) = digest(script) {
            summary += &format!("With the script {} ({digest})\n", script.display());
        }
    }
    summary + &format!("In {}, run:\n{}", command.dir.display(), command.line)
}

fn digest(path: &Path) -> Option<String> {
    let file = path.metadata().ok().filter(|file| file.is_file())?;
    let content = files::read(path, MAX_SCRIPT_BYTES).ok().flatten();
    let digest = content.map_or_else(|| sha256(format!("{:?}", files::Stamp::of(path))), sha256);
    Some(format!("{} bytes, digest {}", file.len(), &digest[..16]))
}
