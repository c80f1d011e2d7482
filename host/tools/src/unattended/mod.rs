//! `scheduler` and `health_probe`, and what they share.

mod folders;
mod health_probe;
mod scheduler;
mod statistics;
mod task_change;

use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::Value;
use toolkeep_config::Loaded;
use toolkeep_core::text::one_line;
use toolkeep_core::{Caller, Context, Effects};
use toolkeep_schedule::{Job, Jobs, Kind, Source, clock};

pub use self::folders::ungranted_folders;
pub(crate) use self::health_probe::HealthProbe;
pub(crate) use self::scheduler::Scheduler;
use crate::machine::Machine;

const MAX_LISTED: usize = 200;
const SHOWN_RUNS: u32 = 20;

/// Refuses a `schedule` for an action that acts at once. `takes` lists the arguments that such an action has.
fn refuse_date(args: &Value, takes: &str) -> Result<()> {
    let Some(action @ ("pause" | "resume" | "delete" | "run")) = args["action"].as_str() else { return Ok(()) };
    ensure!(
        args["schedule"].as_str().is_none_or(|text| text.trim().is_empty()),
        "the action {action} does not use `schedule`, so nothing was done. It takes {takes}. It acts at once, and a \
         pause lasts until resume. Leave `schedule` out, and for that date create a reminder with `scheduler`"
    );
    Ok(())
}

/// The jobs of some kinds that one caller may see.
struct Shelf<'a> {
    machine: &'a Machine,
    jobs: Jobs,
    kinds: &'static [Kind],
    caller: &'a Caller,
    has_daemon: bool,
}

impl<'a> Shelf<'a> {
    fn open(machine: &'a Machine, kinds: &'static [Kind], caller: &'a Caller) -> Result<Self> {
        let setup = &machine.setup;
        // A turn keeps the config that it began with, but may itself have changed the zone: "I am in Berlin now. Wake me at 7."
        let config =
            Loaded::from_home(&setup.home).map_or_else(|_| setup.config.clone(), |loaded| Arc::new(loaded.config));
        let jobs = Jobs { store: setup.store.clone(), config };
        let has_daemon = setup.home.has_daemon()?;
        // A daemon follows the config itself, within a second. Its system zone may differ from this process's.
        if !has_daemon {
            jobs.follow_config()?;
        } else if !jobs.config.agent.timezone.is_empty() {
            jobs.follow_zone()?;
        }
        Ok(Self { machine, jobs, kinds, caller, has_daemon })
    }

    fn all(&self) -> Result<Vec<Job>> {
        Ok(self.jobs.all(self.kinds)?.into_iter().filter(|job| job.maker.is_open_to(self.caller)).collect())
    }

    fn named(&self, name: &str) -> Result<Vec<Job>> {
        Ok(self.all()?.into_iter().filter(|job| job.name().to_lowercase() == name.to_lowercase()).collect())
    }

    /// The one with `id`, or else with `name`.
    fn find(&self, id: Option<i64>, name: Option<&str>) -> Result<Job> {
        let is_own = |job: &Job| {
            self.kinds.contains(&job.work.kind()) && job.source != Source::Send && job.maker.is_open_to(self.caller)
        };
        let mut found = match (id.filter(|id| *id != 0), name) {
            (Some(id), _) => Vec::from_iter(self.jobs.get(id)?.filter(is_own)),
            (None, Some(name)) => self.named(name)?,
            (None, None) => {
                bail!("this action needs {}", if self.kinds == [Kind::Probe] { "`name`" } else { "`id` or `name`" })
            }
        };
        if found.iter().any(|job| job.next_at.is_some()) {
            found.retain(|job| job.next_at.is_some());
        }
        let ids: Vec<String> = found.iter().map(|job| job.id.to_string()).collect();
        ensure!(found.len() < 2, "several have that name; give one of these as `id`: {}", ids.join(", "));
        found.pop().context("there is no such one; action \"list\" shows them, and \"create\" makes one")
    }

    /// Of doing what `verb` says to `job`.
    fn effects(&self, verb: &str, job: &Job) -> Effects {
        self.caller
            .doubt()
            .map_or(Effects::INTERNAL, |why| Effects::INTERNAL.asking(format!("{verb} {}", job.title()), why))
    }

    fn deleting(&self, job: &Job) -> Result<Effects> {
        ensure!(job.source != Source::Config, "{} is in the config; remove it there, or pause it", job.title());
        Ok(self.effects("Delete", job))
    }

    /// As [`effects`](Self::effects), for what makes `job` run.
    fn starting(&self, verb: &str, job: &Job) -> Effects {
        let effects = self.effects(verb, job);
        if effects.approval.is_none() && self.caller.guest.is_some() && job.work.kind() == Kind::Turn {
            return effects.asking(format!("{verb} {}", job.title()), "it is more than a plain reminder".into());
        }
        effects
    }

    fn delete(&self, job: &Job) -> Result<String> {
        self.jobs.remove(job).map(|()| format!("Deleted {}.", job.title()))
    }

    fn set_paused(&self, job: &Job, is_paused: bool) -> Result<String> {
        let job = self.jobs.set_paused(job.id, is_paused)?.context("it has just been deleted")?;
        Ok(if is_paused { format!("Paused {}.", job.title()) } else { self.outlook("Resumed", &job) })
    }

    /// Says what was `done`, and when `job` runs.
    fn outlook(&self, done: &str, job: &Job) -> String {
        let zone = job.timing.time_zone();
        let times: Vec<String> = job.next_times().take(3).map(|time| clock::show(time, &zone)).collect();
        let whose = if job.names_zone() { "its own time zone" } else { "the owner's time zone" };
        let zone = format!("{}, {whose}", job.timing.zone_in_words());
        let next = match &times[..] {
            _ if job.is_paused => "It is paused.".into(),
            [] => "It has no more runs.".into(),
            [only] => format!("It runs once, on {only} ({zone})."),
            _ => format!("It runs {} ({zone}). Next runs:\n{}", job.timing.in_words(), times.join("\n")),
        };
        format!("{done} {}. {next}{}", job.title(), self.caveat())
    }

    fn caveat(&self) -> &'static str {
        if self.has_daemon {
            ""
        } else {
            "\nNo daemon is running, and it needs one: start `toolkeep run`, or `toolkeep service install`."
        }
    }

    fn list(&self, mut jobs: Vec<Job>, none: &str, line: impl Fn(&Job) -> Result<String>) -> Result<String> {
        if jobs.is_empty() {
            return Ok(none.into());
        }
        jobs.sort_by_key(|job| (job.is_paused, job.next_at));
        let mut lines = jobs.iter().take(MAX_LISTED).map(line).collect::<Result<Vec<_>>>()?;
        lines.extend((jobs.len() > MAX_LISTED).then(|| format!("These are the next {MAX_LISTED} of {}.", jobs.len())));
        Ok(lines.join("\n") + self.caveat())
    }

    /// A line for each of the last runs of `job`.
    fn runs(&self, job: &Job, context: &Context) -> Result<Vec<String>> {
        let (zone, runs) = (job.timing.time_zone(), self.jobs.runs(job, SHOWN_RUNS)?);
        let line = |run: toolkeep_schedule::Run| {
            context.raise_mark(&run.mark);
            let line = format!("{} {}: {}", clock::show(run.started_at, &zone), run.status, one_line(&run.text, 300));
            line.trim_end_matches([':', ' ']).to_owned()
        };
        Ok(runs.into_iter().map(line).collect())
    }
}
