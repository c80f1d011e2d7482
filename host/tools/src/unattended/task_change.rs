//! A new or changed task, and whether it needs the owner's word.

use anyhow::{Context as _, Result, anyhow, ensure};
use toolkeep_config::{Schedule, Task, typed_time_zone};
use toolkeep_core::text::one_line;
use toolkeep_core::{Context, Effects, Mark};
use toolkeep_schedule::{Job, Maker, Source, Timing, Work, clock};

use super::Shelf;
use super::scheduler::{Action, Args};
use crate::arguments::{given, optional};
use crate::web::parse_url;

const MAX_TASKS: u32 = 20_000;
const MAX_OF_A_GUEST: u32 = 100;
/// A reminder that comes more often is no plain one.
const CALM_MS: i64 = 60_000;
/// As `timezone`, these make a task follow the owner's zone again.
const OWNERS_ZONE: [&str; 4] = ["owner", "local", "default", "-"];

pub(super) struct Change {
    old: Option<(Job, Task)>,
    pub(super) task: Task,
    timing: Timing,
}

impl Change {
    pub(super) fn new(shelf: &Shelf<'_>, args: &Args) -> Result<Self> {
        let old = (args.action == Action::Update).then(|| shelf.find(args.id, optional(&args.name))).transpose()?;
        let old = old.and_then(|job| if let Work::Task(task) = job.work.clone() { Some((job, task)) } else { None });
        let mut task = old.as_ref().map(|(_, task)| task.clone()).unwrap_or_default();
        let text = |text: &Option<String>| optional(text).unwrap_or_default().to_owned();
        if optional(&args.prompt).or(optional(&args.message)).is_some() {
            (task.prompt, task.message) = (text(&args.prompt), text(&args.message));
        }
        let entries = |list: &Vec<String>| {
            list.iter().map(|entry| entry.trim().to_owned()).filter(|entry| !entry.is_empty()).collect()
        };
        (task.urls, task.commands) =
            (args.urls.as_ref().map_or(task.urls, entries), args.commands.as_ref().map_or(task.commands, entries));
        (task.oneshot, task.trusted) = (args.oneshot.unwrap_or(task.oneshot), args.trusted.unwrap_or(task.trusted));
        if args.trusted.is_none() && !task.message.is_empty() {
            task.trusted = false;
        }
        match optional(&args.name) {
            Some(name) if old.is_none() || args.id.is_some() => task.name = name.into(),
            _ if old.is_none() => task.name = one_line(&format!("{}{}", task.prompt, task.message), 40),
            _ => {}
        }
        task.check()?;
        task.urls.iter().try_for_each(|url| parse_url(url).map(drop))?;

        let config = &shelf.jobs.config;
        let zone = optional(&args.timezone).map(named_zone).transpose()?;
        if let Some(zone) = &zone {
            task.timezone.clone_from(zone);
        }
        let timing = match &old {
            None => Timing::new(given(&args.schedule, "schedule")?, &task.timezone, config),
            Some((job, _)) => {
                ensure!(job.source != Source::Config, "{} is in the config; change it there", job.title());
                ensure!(
                    args.names_a_change(),
                    "nothing was given to change; update takes schedule, prompt, message, timezone, oneshot, trusted, \
                     urls and commands, and a new name beside id"
                );
                job.timing.changed(optional(&args.schedule), zone.as_deref(), config)
            }
        };
        let timing = timing.map_err(|error| anyhow!("{error:#}. A zone goes in `timezone`"))?;
        let is_kept = old.as_ref().is_some_and(|(job, _)| job.timing == timing);
        ensure!(
            is_kept || timing.after(clock::now()).is_some(),
            "that time has passed; give a later one, such as \"tomorrow at 9\""
        );
        Ok(Self { old, task, timing })
    }

    pub(super) fn effects(&self, shelf: &Shelf<'_>) -> Result<Effects> {
        let (caller, machine, task) = (shelf.caller, shelf.machine, &self.task);
        ensure!(
            caller.guest.is_none() || !task.has_rights(),
            "`trusted`, `urls` and `commands` are for an owner's tasks"
        );
        for command in &task.commands {
            machine.unless_blocked(command, &machine.working_dir(None)?)?;
        }
        let is_new_work = self.old.as_ref().is_none_or(|(job, old)| {
            let is_one_run = job.next_at.is_some() && matches!(self.timing.schedule, Schedule::Once(_));
            let runs_more = job.is_once() && job.timing != self.timing && !is_one_run;
            runs_more || Task { name: task.name.clone(), timezone: task.timezone.clone(), ..old.clone() } != *task
        });
        let is_calm = !matches!(self.timing.schedule, Schedule::Every { millis: ..CALM_MS, .. });
        let is_plain = task.prompt.is_empty() && is_calm;
        let reason = match caller.doubt() {
            Some(_) if is_plain && self.old.is_none() && caller.unattended.is_none() => None,
            Some(doubt) => Some(doubt),
            None if task.has_rights() && is_new_work => Some("the task could then act unasked".into()),
            None => (caller.guest.is_some() && !is_plain).then(|| "it is more than a plain reminder".into()),
        };
        Ok(reason.map_or(Effects::INTERNAL, |reason| Effects::INTERNAL.asking(self.describe(), reason)))
    }

    fn describe(&self) -> String {
        let task = &self.task;
        let when = match self.timing.after(clock::now()) {
            Some(first) if task.oneshot => format!("once, on {}", clock::show(first, &self.timing.time_zone())),
            _ => self.timing.in_words(),
        };
        let what = self.old.as_ref().map_or("Create the task".into(), |(job, _)| format!("Change {} to", job.title()));
        let mut lines = vec![format!("{what} \"{}\": {when} ({})", task.name, self.timing.zone_in_words())];
        lines.extend(task.trusted.then(|| "Trusted: your standing approvals hold for it".into()));
        lines.extend(task.urls.iter().map(|url| format!("It may always open: {url}")));
        lines.extend(task.commands.iter().map(|command| format!("It may always run: {command}")));
        lines.push(if task.prompt.is_empty() {
            format!("Message: {}", task.message)
        } else {
            format!("Prompt: {}", task.prompt)
        });
        lines.join("\n")
    }

    pub(super) fn apply(self, shelf: &Shelf<'_>, context: &Context) -> Result<String> {
        let (caller, was_shown) = (shelf.caller, context.report.lock().approval.is_some());
        let by_guest = caller.guest.as_ref().map(|_| Mark::new("a guest user's reminder"));
        let mark = caller.mark.clone().or(by_guest).filter(|_| !was_shown);
        let (work, timing) = (Work::Task(self.task), self.timing);
        if self.old.as_ref().is_none_or(|(job, _)| job.next_at.is_none()) {
            let (all, own) =
                shelf.jobs.count(shelf.kinds, caller.identity.as_deref().filter(|_| caller.guest.is_some()))?;
            ensure!(all < MAX_TASKS, "there can be at most {MAX_TASKS} tasks; delete one");
            ensure!(own < MAX_OF_A_GUEST, "a guest user has at most {MAX_OF_A_GUEST} reminders; delete one");
        }
        let Some((old, _)) = self.old else {
            let mut job = Job::new(Source::Tool, work, timing, Maker { mark, ..Maker::of(caller) });
            return shelf.jobs.add(&mut job).map(|()| shelf.outlook("Created", &job));
        };
        let changed = shelf.jobs.change(old.id, |job| {
            let was_once = job.is_once();
            job.maker.mark = job.maker.mark.take().filter(|_| !was_shown).or(mark);
            job.work = work;
            if job.timing != timing || was_once != job.is_once() {
                (job.next_at, job.timing) = (timing.after(clock::now()), timing);
            }
        });
        let job = changed?.context("it has just been deleted")?;
        context.raise_mark(&job.maker.mark);
        Ok(shelf.outlook("Updated", &job))
    }
}

impl Args {
    fn names_a_change(&self) -> bool {
        let texts = [&self.schedule, &self.prompt, &self.message, &self.timezone];
        let renames = self.id.is_some_and(|id| id != 0) && optional(&self.name).is_some();
        renames
            || texts.into_iter().any(|text| optional(text).is_some())
            || self.oneshot.or(self.trusted).is_some()
            || self.urls.is_some()
            || self.commands.is_some()
    }
}

/// The IANA name of the zone that `typed` names, or an empty one for the owner's.
fn named_zone(typed: &str) -> Result<String> {
    if OWNERS_ZONE.iter().any(|word| word.eq_ignore_ascii_case(typed)) {
        return Ok(String::new());
    }
    Ok(typed_time_zone(typed)?.iana_name().unwrap_or_default().into())
}
