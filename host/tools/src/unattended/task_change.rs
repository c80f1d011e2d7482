//! A new or changed task: what it would be, and saving it.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use toolkeep_config::{ProviderKind, Schedule, Task, Trigger};
use toolkeep_core::Labels;
use toolkeep_gate::{Action, Change, Context, Data, Principal, Summary};
use toolkeep_schedule::{Job, Maker, Recipient, Source, Timing, Work, clock, when_in_words};

use super::operation::Operation;
use super::recipient::{find_recipient, sending_reminder};
use super::task_args::Args;
use super::task_draft::{draft_task, draft_timing, owners_chat};
use super::visible_jobs::VisibleJobs;
use crate::arguments::optional;
use crate::machine::Machine;

const MAX_TASKS: u32 = 20_000;
/// Each of these may cost a poll every few seconds.
const MAX_WITH_ON: usize = 200;
const MAX_OF_A_GUEST: u32 = 100;
/// This outlasts the limits of the bundled plugins, whose own errors say more.
const FIRST_POLL_TIMEOUT: Duration = Duration::from_secs(180);
/// A reminder that comes more often than this is no plain one.
const SHORTEST_PLAIN_INTERVAL_MS: i64 = 60_000;

pub(super) struct TaskChange {
    /// `None` for a new task.
    old: Option<OldTask>,
    pub(super) task: Task,
    timing: Timing,
    recipient: Option<Recipient>,
    /// Whether the call gives `on`, which lets a task that was for one event wait for another.
    listens_anew: bool,
}

struct OldTask {
    job: Job,
    task: Task,
}

impl TaskChange {
    pub(super) fn new(visible: &VisibleJobs<'_>, args: &Args) -> Result<Self> {
        let mut old = None;
        if args.action == Operation::Update {
            let job = visible.find(args.id, optional(&args.name))?;
            if let Work::Task(task) = job.work.clone() {
                old = Some(OldTask { job, task });
            }
        }

        if let Some(OldTask { job, .. }) = &old {
            ensure!(job.source != Source::Config, "{} is in the config; change it there", job.title());
            ensure!(
                args.names_a_change(),
                "nothing was given to change; update takes what create does, and a new name beside id"
            );
        }

        let config = &visible.jobs.config;
        let task = draft_task(old.as_ref().map(|old| &old.task), args, visible.principal, config)?;
        if let Some(maker) = old.as_ref().and_then(|old| old.job.maker.identity.as_deref()) {
            ensure!(
                task.on.is_empty() || owners_chat(config, maker).is_ok(),
                "a guest user's task gets no events; create one of your own"
            );
        }
        let recipient = match optional(&args.to) {
            Some(typed) => find_recipient(&visible.jobs, visible.principal, typed)?,
            None => old.as_ref().and_then(|old| old.job.maker.recipient.clone()),
        };
        ensure!(
            recipient.is_none() || task.prompt.is_empty(),
            "only a `message` can go to someone else. Give one in place of `prompt`, or set `to` to \"me\". `chat` names \
             another of the owner's chats"
        );
        ensure!(recipient.is_none() || task.chat.is_empty(), "give either `to` or `chat`");

        let timing = draft_timing(old.as_ref().map(|old| &old.job.timing), &task, args, config)?;
        let listens_anew = optional(&args.on).is_some() && !task.on.is_empty();
        Ok(Self { old, task, timing, recipient, listens_anew })
    }

    /// Whether it gives the task a source of events, or another filter for one.
    pub(super) fn needs_source_tried(&self) -> bool {
        self.listens_anew || self.old.as_ref().is_some_and(|old| old.task.filter != self.task.filter)
    }

    /// The task as it is now, if it keeps its plugin and gives it other options, as when a feed is added.
    pub(super) fn job_with_other_options(&self) -> Option<&Job> {
        let job = &self.old.as_ref()?.job;
        match (job.trigger()?, self.task.trigger().ok()??) {
            (Trigger::Plugin { source, argument }, Trigger::Plugin { source: new_source, argument: new_argument }) => {
                (source == new_source && argument != new_argument).then_some(job)
            }
            _ => None,
        }
    }

    pub(super) fn describe(&self, machine: &Machine) -> Result<Action> {
        let task = &self.task;
        let is_frequent = matches!(self.timing.schedule, Schedule::Every { millis: ..SHORTEST_PLAIN_INTERVAL_MS, .. });
        let is_plain_reminder = task.prompt.is_empty() && task.on.is_empty() && !is_frequent;

        let mut action =
            Action::reading(if is_plain_reminder { Data::Open } else { Data::Owners }).shown_as(self.summary());
        action.changes.push(if is_plain_reminder && self.old.is_none() { Change::Reminder } else { Change::Lasting });
        if !task.prompt.is_empty() && self.old.as_ref().is_none_or(|old| old.task.prompt != task.prompt) {
            action.changes.push(Change::StoresAddresses(task.prompt.clone()));
        }
        if let Some(Trigger::Plugin { argument, .. }) = task.trigger()?.filter(|_| self.listens_anew) {
            action.changes.push(Change::StoresAddresses(argument));
            action = action.external().within(FIRST_POLL_TIMEOUT);
        }
        let has_new_model = !task.model.is_empty() && self.old.as_ref().is_none_or(|old| old.task.model != task.model);
        if has_new_model && machine.setup.config.provider.kind == ProviderKind::Local {
            action.changes.push(Change::WidensRights("a local model's name may be any file or download".into()));
        }
        if task.has_rights() && self.is_new_work() {
            action.changes.push(Change::JobRights);
            for command in &task.commands {
                action.changes.push(Change::StoresCommand(machine.assess_in_workspace(command)?.into()));
            }
        }
        Ok(match &self.recipient {
            Some(recipient) => sending_reminder(action, recipient, &task.message),
            None => action,
        })
    }

    /// Whether the task would do anything that the owner has not approved before. A new name or time is nothing new,
    /// unless it makes a task that was to run once run again.
    fn is_new_work(&self) -> bool {
        let Some(OldTask { job, task: old }) = &self.old else { return true };
        let is_still_one_run = job.next_at.is_some() && matches!(self.timing.schedule, Schedule::Once(_));
        let runs_more = job.is_once() && (job.timing != self.timing || self.listens_anew) && !is_still_one_run;
        let renamed = Task { name: self.task.name.clone(), timezone: self.task.timezone.clone(), ..old.clone() };
        runs_more || renamed != self.task
    }

    fn summary(&self) -> Summary {
        let task = &self.task;
        let when = match self.timing.after(clock::now()) {
            Some(first) if task.oneshot => format!("once, on {}", clock::show(first, &self.timing.time_zone())),
            _ => when_in_words(task, &self.timing),
        };
        let title = match (&self.old, &self.recipient) {
            (Some(old), None) => format!("change {}", old.job.title()),
            (Some(old), Some(to)) => format!("change task {}, a reminder for {}", old.job.id, to.name),
            (None, None) => "create a task".into(),
            (None, Some(to)) => format!("send {} a reminder", to.name),
        };
        let mut lines = vec![format!("\"{}\": {when} ({})", task.name, self.timing.zone_in_words())];
        if let Some(to) = &self.recipient {
            lines.push(format!("To: {}", to.identity));
        }
        for (label, value) in [("Reports to", &task.chat), ("Model", &task.model)] {
            if !value.is_empty() {
                lines.push(format!("{label}: {value}"));
            }
        }
        if task.trusted {
            lines.push("Trusted: your standing approvals hold for it".into());
        }
        lines.extend(task.urls.iter().map(|url| format!("It may always open: {url}")));
        lines.extend(task.commands.iter().map(|command| format!("It may always run: {command}")));
        lines.push(if task.prompt.is_empty() {
            format!("Message: {}", task.message)
        } else {
            format!("Prompt: {}", task.prompt)
        });
        Summary::new(title, lines.join("\n")).with_button("Allow and schedule")
    }

    /// Saves the task, and returns it.
    pub(super) fn apply(self, visible: &VisibleJobs<'_>, context: &Context) -> Result<Job> {
        let principal = context.principal();
        let adds_runs = self.old.as_ref().is_none_or(|old| !old.job.has_runs_to_come());
        if adds_runs {
            check_room(visible, principal)?;
        }
        if !self.task.on.is_empty() && self.old.as_ref().is_none_or(|old| !old.job.awaits_events()) {
            let has_room = visible.jobs.awaiting_events()?.len() < MAX_WITH_ON;
            ensure!(has_room, "at most {MAX_WITH_ON} tasks can wait for events; delete one");
        }

        let labels = context.labels_unless_approved();
        let words = if labels.is_clean() || labels.is_marked() {
            String::new()
        } else {
            context.caller.words().as_str().to_owned()
        };
        let work = Work::Task(self.task);
        let timing = self.timing;
        let recipient = self.recipient;
        let Some(old) = self.old else {
            let mut job =
                Job::new(Source::Tool, work, timing, Maker { labels, words, recipient, ..Maker::of(principal) });
            visible.jobs.add(&mut job)?;
            return Ok(job);
        };

        let changed = visible.jobs.change(old.job.id, |job| {
            // An owner who approved the change has read the whole task.
            if context.is_text_approved() {
                job.maker.labels = Labels::default();
            }
            // What the rules trusted of the task so far, they go on trusting.
            if job.maker.labels.is_clean() && !words.is_empty() {
                job.maker.words = old.task.prompt.clone();
            }
            job.maker.words = format!("{} {words}", job.maker.words).trim().into();
            job.maker.labels.join(&labels);
            let was_once = job.is_once();
            job.work = work;
            job.maker.recipient = recipient;
            if self.listens_anew || !was_once {
                job.listen_again();
            }
            if job.timing != timing || was_once != job.is_once() {
                job.next_at = timing.after(clock::now());
                job.timing = timing;
            }
        });
        let job = changed?.context("it has just been deleted")?;
        context.pass_on_labels(&job.maker.labels);
        Ok(job)
    }
}

fn check_room(visible: &VisibleJobs<'_>, principal: &Principal) -> Result<()> {
    ensure!(visible.jobs.count(visible.kinds, None)? < MAX_TASKS, "there can be at most {MAX_TASKS} tasks; delete one");
    if !principal.is_owner() {
        let own = visible.jobs.count(visible.kinds, principal.person().identity.as_deref())?;
        ensure!(own < MAX_OF_A_GUEST, "a guest user has at most {MAX_OF_A_GUEST} reminders; delete one");
    }
    Ok(())
}
