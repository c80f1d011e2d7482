//! Whether a command runs unasked, confined, after a question, or not at all.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use toolkeep_config::files;
use toolkeep_core::{Approval, Caller, Context, Effects, Mark, sha256};
use toolkeep_exec::Launch;
use toolkeep_exec::confine::{self, Confinement};
use toolkeep_exec::risk::{Level, Risk};
use toolkeep_gate::written;

use super::Args;
use super::rules::Rules;
use crate::arguments::optional;
use crate::machine::Machine;

const MAX_SCRIPT_BYTES: u64 = 16 << 20;
/// Beyond what is shown, so that a secret at the cut is still whole when it is redacted.
const OUTPUT_MARGIN: usize = 64 << 10;
/// A stranger's repository can track a folder that looks like a bare one, with settings that name a program.
const WARY_GIT: [(&str, &str); 5] = [
    ("GIT_CONFIG_COUNT", "2"),
    ("GIT_CONFIG_KEY_0", "safe.bareRepository"),
    ("GIT_CONFIG_VALUE_0", "explicit"),
    ("GIT_CONFIG_KEY_1", "core.fsmonitor"),
    ("GIT_CONFIG_VALUE_1", "false"),
];

pub(super) struct Plan {
    pub(super) effects: Effects,
    line: String,
    dir: PathBuf,
    risk: Risk,
    confinement: Option<Confinement>,
    /// What the owner lets run, by approving it.
    rules: Vec<String>,
    is_given: bool,
}

impl Plan {
    pub(super) fn new(machine: &Machine, args: &Args, caller: &Caller) -> Result<Self> {
        let line =
            args.command.clone().filter(|line| !line.trim().is_empty()).context("this action needs `command`")?;
        let (places, dir) = (machine.places(), machine.working_dir(optional(&args.working_dir))?);
        let risk = machine.unless_blocked(&line, &dir)?;
        let is_safe = risk.level == Level::Safe;
        let effects = if is_safe { Effects::NONE } else { Effects::OUTSIDE }.with_own_deadline();
        let mut plan = Self { effects, line, dir, risk, confinement: None, rules: Vec::new(), is_given: false };

        let setup = &machine.setup;
        let toolchains = || setup.config.terminal.toolchains.iter().map(|path| setup.home.resolve(path)).collect();
        let is_wanted = args.confined || is_safe && plan.risk.reach.is_steerable;
        match is_wanted.then(confine::check) {
            Some(Ok(())) if args.confined => {
                let is_inside = plan.dir.starts_with(&places.workspace) || places.is_skills(&plan.dir);
                ensure!(is_inside, "a confined command runs in the workspace; leave out `working_dir` or `confined`");
                plan.confinement = Some(Confinement::for_work(places, toolchains()));
            }
            Some(Ok(())) => plan.confinement = Some(Confinement::for_reading(places, toolchains(), &plan.risk.reach)),
            Some(Err(why)) if args.confined => {
                let mark = caller.mark.as_ref().map(|mark| format!("; {}", mark.reason())).unwrap_or_default();
                plan.ask(format!("it would run UNCONFINED, since {why}{mark}"), Vec::new());
            }
            Some(Err(why)) if plan.risk.reach.obeys_exposed => {
                plan.seek_cover(machine, caller, format!("it obeys settings that plugins can change, and {why}"))?;
            }
            _ if is_safe => {}
            _ => {
                let reason = format!("its risk is {}: {}", plan.risk.level.as_str(), plan.risk.reasons.join("; "));
                plan.seek_cover(machine, caller, reason)?;
            }
        }
        Ok(plan)
    }

    /// Lets the owner's earlier word stand for this command where it may, and otherwise asks.
    fn seek_cover(&mut self, machine: &Machine, caller: &Caller, reason: String) -> Result<()> {
        let rules = Rules::for_line(machine, caller, &self.line, &self.dir, &self.risk);
        let mut planted = None;
        for (folder, rule) in
            self.risk.reach.exposed.iter().flat_map(|folder| rules.all.iter().map(move |rule| (folder, rule)))
        {
            planted = planted.or(written::mark_for(&machine.setup.store, folder, rule)?.map(|mark| (folder, mark)));
        }
        let planted =
            planted.map(|(folder, mark)| format!("{} was changed after content from {mark}", folder.display()));
        (self.rules, self.is_given) = (rules.all, rules.is_given);
        match (caller.mark.as_ref().filter(|_| !self.is_given), planted) {
            (Some(mark), _) => self.ask(format!("{}, and {reason}", mark.reason()), Vec::new()),
            (None, Some(planted)) => self.ask(format!("{planted}, and {reason}"), rules.missing),
            (None, None) if rules.missing.is_empty() => {
                self.effects = Effects { covered_by: rules.cover, ..self.outside() }
            }
            (None, None) if caller.unattended.is_some() && !caller.has_standing() => self.ask(
                format!("{reason}; it is not among the task's `commands`, and the task is not `trusted`"),
                Vec::new(),
            ),
            (None, None) => {
                self.ask(format!("{reason}; no rule in terminal.allowed_prefixes covers it"), rules.missing)
            }
        }
        Ok(())
    }

    fn outside(&self) -> Effects {
        Effects { timeout: self.effects.timeout, ..Effects::OUTSIDE }
    }

    /// The scripts' digests are part of what is approved, so that an edit meanwhile asks again.
    fn ask(&mut self, reason: String, rules: Vec<String>) {
        let scripts =
            self.risk.reach.scripts.iter().filter_map(|path| Some(format!("{} ({})\n", path.display(), digest(path)?)));
        let scripts: String = scripts.map(|line| format!("With the script {line}")).collect();
        let action = format!("{scripts}In {}, run:\n{}", self.dir.display(), self.line);
        self.effects = Effects { approval: Some(Approval { action, reason, rules, setting: None }), ..self.outside() };
    }

    /// Also returns what the model should know if the command fails.
    pub(super) fn into_launch(self, machine: &Machine, context: &Context) -> Result<(Launch, Option<&'static str>)> {
        let (store, workspace, mark) = (&machine.setup.store, &machine.places().workspace, &context.caller.mark);
        let source = self.risk.reach.source.map(Mark::new);
        let changes = self.risk.level > Level::Safe;
        // A download, or a stranger's script, may leave as much behind as a marked turn.
        let steered_by = mark.as_ref().filter(|_| !self.is_given).or(source.as_ref()).filter(|_| changes);
        let is_quiet = !machine.supervisor.detached().iter().any(|job| job.is_marked && !job.is_done());
        let is_confined = self.confinement.is_some();
        for folder in self.risk.reach.exposed.iter().chain(is_confined.then_some(workspace)) {
            if steered_by.is_some() {
                written::record(store, folder, steered_by)?;
            }
            // What a task's own download leaves does not hold up its next run.
            if is_quiet && (steered_by.is_none() || self.is_given) {
                self.rules.iter().try_for_each(|rule| written::clear(store, folder, rule))?;
            }
        }
        if is_confined {
            let access = if changes { "write" } else { "read" };
            context.report.lock().folders.push(format!("{} ({access}, confined)", workspace.display()));
        }
        let mut variables = machine.variables()?;
        if !changes && !is_confined {
            variables.extend(WARY_GIT.map(|(name, value)| (name.into(), value.into())));
        }
        let launch = Launch {
            words: vec!["/bin/sh".into(), "-c".into(), "--".into(), self.line],
            dir: self.dir,
            variables,
            confinement: self.confinement,
            keep_bytes: 2 * machine.setup.config.terminal.max_output_chars as usize + OUTPUT_MARGIN,
            is_marked: steered_by.is_some(),
            source,
            session: context.caller.conversation().cloned(),
            ..Launch::default()
        };
        Ok((launch, is_confined.then_some("It ran confined: with no network, and few files beyond the workspace.")))
    }
}

fn digest(path: &Path) -> Option<String> {
    let file = path.metadata().ok().filter(|file| file.is_file())?;
    let content = files::read(path, MAX_SCRIPT_BYTES).ok().flatten();
    let digest = content.map_or_else(|| sha256(format!("{:?}", files::Stamp::of(path))), sha256);
    Some(format!("{} bytes, digest {}", file.len(), &digest[..16]))
}
