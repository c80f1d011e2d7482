//! Gathers the facts about a skill's command for the gate, and prepares its start.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use toolkeep_config::files::{create_private_dir, real_path};
use toolkeep_core::{Labels, Origin};
use toolkeep_exec::confine::{self, Confinement};
use toolkeep_exec::environment::{self, Variables};
use toolkeep_exec::risk::Level;
use toolkeep_gate::{Action, Change, Command, Containment, Context, Data, Program, SkillUse, Summary};
use toolkeep_journal::Target;
use toolkeep_packages::permissions::{Access, Folder};
use toolkeep_packages::remedies::impossible_grant;
use toolkeep_packages::{Catalogue, CommandGrants, Dependency, LockEntry, OpenFolders, Skill};
use toolkeep_plugins::SavedFiles;
use toolkeep_skills::{Environment, Environments};

use super::line::{script_arguments, with_full_paths};
use super::run::SkillRun;
use crate::machine::Machine;
use crate::terminal::folders::names_inbox;
use crate::terminal::labels::{self, Downloads};
use crate::terminal::plan::{Prepared, Request, launch_of, summary};

/// The interpreters of most scripts, which may lie outside the system's folders.
const INTERPRETERS: [&str; 2] = ["python3", "node"];

/// A command, and the skill that it is to run for.
pub(in crate::terminal) struct SkillCommand<'a> {
    request: Request<'a>,
    machine: &'a Machine,
    skill: &'a Skill,
    entry: LockEntry,
    access: Access,
    /// The real folder of the skill's files, unless it is a lone file or built in.
    folder: Option<PathBuf>,
}

impl<'a> SkillCommand<'a> {
    pub(in crate::terminal) fn new(
        request: Request<'a>,
        skill: &str,
        catalogue: &'a Catalogue,
        machine: &'a Machine,
    ) -> Result<Self> {
        let setup = &machine.setup;
        let skill = catalogue.find(skill)?;
        let name = &skill.name;
        ensure!(skill.enabled, "the skill {name} is disabled; `toolkeep skill enable {name}` switches it on");
        ensure!(
            skill.version.takes_commands(),
            "the skill {name} has only plugins; call its tools, or leave out `skill`"
        );
        let entry = skill.entry()?;
        let access = entry.access(setup, &skill.version.manifest()?);
        let access = access.map_err(|error| anyhow!(impossible_grant(name, &error)))?;
        let folder = entry.folder(setup).filter(|folder| folder.is_dir()).map(|folder| real_path(&folder));
        Ok(Self { request, machine, skill, entry, access, folder })
    }

    pub(in crate::terminal) fn describe(&self) -> Result<Action> {
        let command = self.assess()?;
        let action = Action::reading(Data::Owners).shown_as(self.summary(&command)).with_own_deadline();
        Ok(action.changing(Change::Routine).external().running(Program::Command(command.into())))
    }

    /// Describes the command once more, since the skill may have changed, installs any missing packages, and keeps what
    /// it may change for undo.
    pub(in crate::terminal) async fn prepare(
        &self,
        environments: &Environments,
        context: &Context,
    ) -> Result<Prepared> {
        let setup = &self.machine.setup;
        let name = &self.skill.name;
        let action = self.describe()?;
        context.check_still_approved(&action)?;
        let Some(Program::Command(command)) = action.runs else { unreachable!("`describe` gives a command") };
        // This fails if the installed files are no longer those that the owner saw.
        self.entry.package(name, setup)?;

        let environment = environments.prepare(name, &*context.caller.progress).await;
        // An installer's errors quote what a package's author wrote.
        let environment = environment.inspect_err(|_| context.label_result(Origin::Skill(name.clone())))?;
        context.report.lock().hosts.extend(environment.reached.clone());
        let labels = self.labels_of_output(&command, &environment.home, context)?;
        context.pass_on_labels(&labels);
        // What it leaves in its home is not watched, and its next command may print that.
        context.gate.journal().add_labels(&environment.home, &context.labels_for_storing().carried())?;

        let written = self.written_folders();
        for folder in &written {
            context.watch(Target::whole(folder), self.summary(&command)).await?;
        }
        let written_paths: Vec<&Path> = written.iter().map(PathBuf::as_path).collect();
        let is_marked = context.note_command_start(&command, &written_paths, false)?;

        let CommandGrants { mut variables, notices } = self.access.grants_for_command(setup, name)?;
        for notice in notices {
            context.report.lock().deny(notice);
        }
        variables.extend(self.own_variables(&environment));
        let is_confined = matches!(command.containment, Containment::Confined);
        let run = SkillRun::new(setup, self.skill, &self.access);
        let downloads = Downloads::before(&command.risk, |_| is_confined);

        let mut launch = launch_of(*command, self.machine, context)?;
        launch.labels = labels;
        launch.is_marked = is_marked;
        if is_confined {
            let mut confinement = self.confinement(environment, written, context);
            confinement.variables.extend(variables);
            confinement.proxy = Some(run.proxy());
            launch.confinement = Some(confinement);
        } else {
            let usual = launch.variables.remove(std::ffi::OsStr::new("PATH")).unwrap_or_default();
            let folders = environment.program_folders.into_iter().chain(std::env::split_paths(&usual));
            launch.variables.extend(variables);
            launch.variables.insert("PATH".into(), std::env::join_paths(folders)?);
        }
        Ok(Prepared { launch, downloads, skill_run: Some(run) })
    }

    fn assess(&self) -> Result<Command> {
        let places = self.machine.places();
        let dir = self.machine.working_dir(self.request.working_dir)?;
        let readable = self.readable_folders();
        ensure!(
            readable.iter().chain(&self.folder).any(|folder| dir.starts_with(folder)),
            "a skill's command runs in the workspace or in one of that skill's folders; leave out `working_dir`"
        );
        let line = match &self.folder {
            Some(folder) => with_full_paths(self.request.line, &dir, folder),
            None => self.request.line.to_owned(),
        };

        let mut risk = self.machine.assess(&line, &dir)?;
        // A package can bring a program of any name, so no command is known only to read.
        risk.level = risk.level.max(Level::Medium);
        // Even a trusted script passes on what a host wrote.
        let is_trusted = self.skill.is_trusted();
        if !is_trusted || !self.access.hosts.is_empty() {
            risk.reach.source = Some(Origin::Skill(self.skill.name.clone()));
        } else if risk.reach.source == Some(Origin::SkillFiles) {
            risk.reach.source = None;
        }

        let skill = SkillUse {
            name: self.skill.name.clone(),
            version: self.skill.version.digest.clone(),
            is_trusted,
            holds_host: !self.access.hosts.is_empty(),
            may_reach_any_host: self.access.hosts.iter().any(|host| host.pattern.is_any()),
            holds_key: !self.access.keys.is_empty(),
            script_arguments: self.folder.as_ref().and_then(|folder| script_arguments(&line, &dir, folder)),
            folder_with_files: readable.into_iter().find(|folder| has_files(folder)),
        };
        let containment =
            confine::check().map_or_else(|why| Containment::Unavailable(why.to_string()), |()| Containment::Confined);
        let runs_in_workspace = dir == places.workspace;
        Ok(Command { line, dir, runs_in_workspace, risk, containment, skill: Some(skill), ..Command::default() })
    }

    fn summary(&self, command: &Command) -> Summary {
        let mut summary = summary(command);
        summary.title = format!("run a command for the skill {}, in {}", self.skill.name, command.dir.display());
        let mut given = Vec::new();
        given.extend(self.access.hosts.iter().map(|host| format!("the host {}", host.pattern)));
        given.extend(self.access.keys.iter().map(|key| format!("the key {key}")));
        if !given.is_empty() {
            summary.title += &format!(", with {}", given.join(", "));
        }
        if matches!(command.containment, Containment::Unavailable(_)) && !self.access.packages.is_empty() {
            let names: Vec<String> = self.access.packages.iter().map(Dependency::to_string).collect();
            summary.detail +=
                &format!("\n\nIf they are missing, these are installed first, also unconfined: {}", names.join(", "));
        }
        summary
    }

    fn granted_folders(&self) -> impl Iterator<Item = &Folder> {
        self.access.folders.iter().filter(|folder| !folder.is_ours && folder.is_usable())
    }

    /// The owner's folders that the command can read, the written ones among them.
    fn readable_folders(&self) -> Vec<PathBuf> {
        let places = self.machine.places();
        let granted = self.granted_folders().map(|folder| &folder.real);
        [&places.workspace, &places.inbox].into_iter().chain(granted).cloned().collect()
    }

    fn written_folders(&self) -> Vec<PathBuf> {
        let granted = self.granted_folders().filter(|folder| folder.writable).map(|folder| &folder.real);
        [&self.machine.places().workspace].into_iter().chain(granted).cloned().collect()
    }

    /// What the command names marks its output, and all else that it could open exposes it.
    fn labels_of_output(&self, command: &Command, home: &Path, context: &Context) -> Result<Labels> {
        let journal = context.gate.journal();
        let open = OpenFolders::of(&self.machine.setup);
        let mut labels = labels::of_output(&command.risk, journal)?;
        if names_inbox(command, &open) {
            labels.add(Origin::InboxFile);
        } else if has_files(&open.inbox) {
            labels.add(Origin::InboxFile.carried());
        }
        for folder in self.readable_folders().iter().map(PathBuf::as_path).chain([home]) {
            labels.join(&journal.labels_within(folder)?.carried());
        }
        Ok(labels)
    }

    fn own_variables(&self, environment: &Environment) -> Variables {
        let places = self.machine.places();
        let mut variables = environment.variables.clone();
        variables.insert("WORKSPACE".into(), places.workspace.clone().into());
        variables.insert("INBOX".into(), places.inbox.clone().into());
        // One command could leave code in the home folder, which Python would then run before the skill's own scripts.
        variables.insert("PYTHONNOUSERSITE".into(), "1".into());
        variables.insert("PYTHONDONTWRITEBYTECODE".into(), "1".into());
        if let Some(folder) = &self.folder {
            variables.extend(["SKILL_DIR", "CLAUDE_SKILL_DIR"].map(|name| (name.into(), folder.into())));
        }
        variables
    }

    /// Also notes the folders that it opens, for the audit log.
    fn confinement(&self, environment: Environment, written: Vec<PathBuf>, context: &Context) -> Confinement {
        let places = self.machine.places();
        let _ = create_private_dir(&places.inbox);
        let mut read = self.readable_folders();
        read.retain(|folder| !written.contains(folder));
        // The model knows the folder by its short name, which is a link.
        read.extend(self.entry.short_folder(&self.skill.name, &self.machine.setup).filter(|folder| folder.is_dir()));
        let held = written.iter().map(|folder| format!("{} (write, confined)", folder.display()));
        let read_only = read.iter().map(|folder| format!("{} (read, confined)", folder.display()));
        context.report.lock().folders.extend(held.chain(read_only));

        read.extend(environment.folders);
        let mut confinement = Confinement::for_program(places, environment.home, read, written);
        if !self.skill.is_trusted() {
            let SavedFiles { closed, named } = SavedFiles::for_call(&self.machine.setup, self.request.line);
            confinement.hidden.push(closed);
            confinement.read.extend(named);
        }
        for interpreter in INTERPRETERS.iter().filter_map(|name| environment::find_program(name, places)) {
            confinement.allow_program(&interpreter, places);
        }
        confinement.program_folders.splice(..0, environment.program_folders);
        confinement
    }
}

fn has_files(folder: &Path) -> bool {
    folder.read_dir().is_ok_and(|mut entries| entries.next().is_some())
}
