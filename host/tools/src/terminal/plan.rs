//! Gathers the facts about a command for the gate, and prepares its start.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use toolkeep_config::files;
use toolkeep_core::{Origin, sha256};
use toolkeep_exec::confine::{self, Confinement};
use toolkeep_exec::risk::{Level, Risk};
use toolkeep_exec::{Launch, git};
use toolkeep_gate::{Action, Change, Command, Containment, Context, Data, Prefix, Program, Summary, written};
use toolkeep_journal::Target;
use toolkeep_packages::OpenFolders;

use super::folders::{granted_targets, names_inbox};
use super::labels::{self, Downloads};
use super::skill::SkillRun;
use crate::machine::Machine;

const MAX_SCRIPT_BYTES: u64 = 16 << 20;
/// This much output is kept beyond what is shown, so that a secret at the cut is still whole when it is redacted.
const OUTPUT_MARGIN: usize = 64 << 10;
/// A stranger's repository can track a folder that looks like a bare one, with settings that name a program.
const WARY_GIT: [(&str, &str); 2] = [("safe.bareRepository", "explicit"), ("core.fsmonitor", "false")];

/// A command as its caller asked for it.
pub(super) struct Request<'a> {
    pub(super) line: &'a str,
    pub(super) working_dir: Option<&'a str>,
    pub(super) wants_confinement: bool,
}

/// A command that is ready to start.
pub(super) struct Prepared {
    pub(super) launch: Launch,
    pub(super) downloads: Downloads,
    pub(super) skill_run: Option<SkillRun>,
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

    /// Describes the command once more, since its scripts may have changed, keeps what it may change for undo, and notes
    /// its start with the gate.
    pub(super) async fn prepare(&self, machine: &Machine, context: &Context) -> Result<Prepared> {
        let action = self.describe(machine)?;
        context.check_still_approved(&action)?;
        let Some(Program::Command(command)) = action.runs else { unreachable!("`describe` gives a command") };

        let open = OpenFolders::of(&machine.setup);
        let is_confined = matches!(command.containment, Containment::Confined);
        let mut labels = labels::of_output(&command.risk, context.gate.journal())?;
        if self.wants_confinement && names_inbox(&command, &open) {
            labels.add(Origin::InboxFile);
        }
        if self.wants_confinement && command.risk.level > Level::Safe {
            for folder in open.granted.iter().map(|folder| &folder.real).chain([&open.workspace]) {
                labels.join(&context.gate.journal().labels_within(folder)?.carried());
            }
        }
        context.pass_on_labels(&labels);

        let targets = targets(&command, &open);
        for target in targets.iter().cloned() {
            if is_confined {
                context.watch(target, summary(&command)).await?;
            } else {
                context.watch_if_possible(target).await?;
            }
        }
        let written: Vec<PathBuf> = targets.into_iter().map(|target| target.path).collect();
        if is_confined {
            let held = written.iter().map(|folder| format!("{} (write, confined)", folder.display()));
            let only_reads = written.is_empty().then(|| format!("{} (read, confined)", open.workspace.display()));
            context.report.lock().folders.extend(held.chain(only_reads));
        }

        let on_path = changed_on_path(machine, &command.risk, &command.containment)?;
        let folders: Vec<&Path> =
            command.risk.reach.exposed.iter().chain(&written).chain(&on_path).map(PathBuf::as_path).collect();
        let another_is_steered = machine.supervisor.detached().iter().any(|job| job.is_marked && !job.is_done());
        let is_marked = context.note_command_start(&command, &folders, another_is_steered)?;
        let downloads = Downloads::before(&command.risk, |path| written.iter().any(|folder| path.starts_with(folder)));

        let is_safe = command.risk.level == Level::Safe;
        let shows_history = !command.risk.reach.shows_history_of.is_empty();
        let confinement = self.confinement(machine, &command, &open, written)?;
        let mut launch = Launch { confinement, is_marked, labels, ..launch_of(*command, machine, context)? };
        if is_safe {
            launch.variables.insert("PATH".into(), OpenFolders::current_search_path(&machine.setup)?);
            let attributes = shows_history.then(|| git::attributes_hiding_secrets(&machine.setup.home)).transpose()?;
            make_git_wary(&mut launch, attributes);
        }
        Ok(Prepared { launch, downloads, skill_run: None })
    }

    fn assess(&self, machine: &Machine) -> Result<Command> {
        let places = machine.places();
        let dir = machine.working_dir(self.working_dir)?;
        let risk = machine.assess(self.line, &dir)?;

        let containment = self.containment(&risk);
        if self.wants_confinement && matches!(containment, Containment::Confined) && !risk.blocked {
            let is_inside = dir.starts_with(&places.workspace)
                || places.is_skills(&dir)
                || OpenFolders::of(&machine.setup).holding(&dir).is_some();
            ensure!(
                is_inside,
                "a confined command runs in the workspace or a granted folder; leave out `working_dir` or `confined`"
            );
        }

        let mut written_folders = Vec::new();
        for folder in risk.reach.exposed.iter().chain(&changed_on_path(machine, &risk, &containment)?) {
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
            skill: None,
        })
    }

    /// A safe command that opens files is confined too, so that it reaches no more than it was judged to.
    fn containment(&self, risk: &Risk) -> Containment {
        let reach = &risk.reach;
        let opens_files = !reach.reads.is_empty() || !reach.repositories.is_empty();
        let holds_safe_command =
            risk.level == Level::Safe && (reach.is_steerable || (opens_files && !reach.needs_more_than_files));
        if !self.wants_confinement && !holds_safe_command {
            return Containment::Unconfined;
        }
        match confine::check() {
            Ok(()) => Containment::Confined,
            Err(why) if self.wants_confinement => Containment::Unavailable(why.to_string()),
            Err(why) if risk.reach.obeys_exposed => Containment::Steerable(why.to_string()),
            Err(_) => Containment::Unconfined,
        }
    }

    fn confinement(
        &self,
        machine: &Machine,
        command: &Command,
        open: &OpenFolders,
        write: Vec<PathBuf>,
    ) -> Result<Option<Confinement>> {
        if !matches!(command.containment, Containment::Confined) {
            return Ok(None);
        }
        let setup = &machine.setup;
        let places = machine.places();

        let mut confinement = if self.wants_confinement {
            let mut read = vec![open.workspace.clone()];
            read.extend(open.granted.iter().map(|folder| folder.real.clone()));
            // Only a command that names the inbox is marked by it, so only such a one gets it.
            if names_inbox(command, open) {
                read.push(open.inbox.clone());
            }
            Confinement::for_work(places, read, write)
        } else {
            Confinement::for_reading(places, &command.risk.reach)
        };
        if command.risk.reach.programs.iter().any(|program| Path::new(program).ends_with("git")) {
            git::lend_settings(
                &mut confinement,
                places,
                &setup.home,
                &OpenFolders::current_search_path(&machine.setup)?,
            )?;
        }
        Ok(Some(confinement))
    }
}

/// How `command` starts, so far with no confinement and no labels.
pub(super) fn launch_of(command: Command, machine: &Machine, context: &Context) -> Result<Launch> {
    Ok(Launch {
        words: vec!["/bin/sh".into(), "-c".into(), "--".into(), command.line],
        dir: command.dir,
        variables: machine.variables()?,
        keep_bytes: 2 * machine.setup.config.terminal.max_output_chars as usize + OUTPUT_MARGIN,
        session: context.principal().conversation().cloned(),
        ..Launch::default()
    })
}

/// Gives git the settings for a safe command. These outrank those of its repository.
fn make_git_wary(launch: &mut Launch, attributes: Option<PathBuf>) {
    let mut settings = WARY_GIT.map(|(key, value)| (key, OsString::from(value))).to_vec();
    settings.extend(attributes.clone().map(|file| ("core.attributesFile", file.into())));
    let variables = match &mut launch.confinement {
        Some(confinement) => {
            confinement.read.extend(attributes);
            &mut confinement.variables
        }
        None => &mut launch.variables,
    };
    variables.insert("GIT_CONFIG_COUNT".into(), settings.len().to_string().into());
    for (number, (key, value)) in settings.into_iter().enumerate() {
        variables.insert(format!("GIT_CONFIG_KEY_{number}").into(), key.into());
        variables.insert(format!("GIT_CONFIG_VALUE_{number}").into(), value);
    }
}

/// The changed folders on `PATH`, from which a command with the owner's rights may take a program wherever it runs.
fn changed_on_path(machine: &Machine, risk: &Risk, containment: &Containment) -> Result<Vec<PathBuf>> {
    if risk.level == Level::Safe || matches!(containment, Containment::Confined) {
        return Ok(Vec::new());
    }
    let mut folders = machine.written_on_path()?;
    folders.retain(|folder| !risk.reach.exposed.contains(folder));
    Ok(folders)
}

/// The places in the owner's open folders that `command` may change.
fn targets(command: &Command, open: &OpenFolders) -> Vec<Target> {
    if command.risk.level == Level::Safe {
        return Vec::new();
    }
    let mut targets = granted_targets(command, open);
    if matches!(command.containment, Containment::Confined) || command.risk.reach.exposed.contains(&open.workspace) {
        targets.insert(0, Target::whole(&open.workspace));
    }
    targets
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

/// The scripts' contents are part of what is approved, so that an edit meanwhile asks again.
pub(super) fn summary(command: &Command) -> Summary {
    let mut title = format!("run a command in {}", command.dir.display());
    let mut digests = String::new();
    let mut names = Vec::new();
    for script in command.risk.reach.scripts.iter().filter(|script| script.is_file()) {
        digests += &digest(script);
        names.push(script.strip_prefix(&command.dir).unwrap_or(script).to_string_lossy());
    }
    if !names.is_empty() {
        title += &format!(", with the script {}", names.join(" and "));
    }
    Summary::new(title, &command.line).with_fingerprint(digests)
}

fn digest(path: &Path) -> String {
    let content = files::read(path, MAX_SCRIPT_BYTES).ok().flatten();
    content.map_or_else(|| sha256(format!("{:?}", files::Stamp::of(path))), sha256)
}
