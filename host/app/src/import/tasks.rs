//! Plans the time zone, the scheduled jobs and the heartbeat. No task gets standing approvals, commands or addresses.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use serde_json::Value;
use toolkeep_config::{Config, Schedule, Task, files, time_zone};
use toolkeep_core::json::list;
use toolkeep_core::text::{counted, head, squeeze};
use toolkeep_schedule::{Job, Kind, Maker, Source, Timing, Work};

use super::members::user_id;
use super::openclaw::{OpenClaw, read_json, text};
use super::plan::{Change, ConfigChange, Planner};
use super::provider::model_at;

/// OpenClaw declares these jobs itself, for its own upkeep.
const OWN_JOBS: [&str; 3] = ["heartbeat:", "memory-core:", "skill-collection-review:"];
const MAX_JOBS: usize = 1000;
const MAX_NAME_CHARS: usize = 90;
const MAX_CHECKLIST_BYTES: u64 = 1 << 20;
const HEARTBEAT: &str = "Heartbeat";

struct Tasks<'a> {
    /// toolkeep's config, with the time zone that it will have.
    config: Config,
    /// OpenClaw's name for the provider, if that is imported too.
    provider: Option<&'a str>,
    /// The owners' private chats, as `SERVICE:ID`.
    owner_chats: &'a [String],
    /// The names of toolkeep's tasks, in lower case.
    present: BTreeSet<String>,
    /// The names that this plan has given, in lower case.
    given: BTreeSet<String>,
}

/// A task that is yet to be checked.
struct Draft {
    task: Task,
    timing: Timing,
    is_paused: bool,
    notes: Vec<String>,
}

pub(super) fn plan(planner: &mut Planner<'_>, provider: Option<&str>, owner_chats: &[String]) -> Result<()> {
    let openclaw = planner.openclaw;
    let config = (*planner.setup.config).clone();
    let mut present: BTreeSet<String> = config.scheduler.tasks.iter().map(|task| task.name.to_lowercase()).collect();
    present.extend(planner.app.jobs().all(&Kind::TASKS)?.iter().map(|job| job.name().to_lowercase()));
    let mut tasks = Tasks { config, provider, owner_chats, present, given: BTreeSet::new() };

    let zone = tasks.plan_zone(planner);
    planner.leave_if_failed("The time zone", zone);
    let jobs = planner.leave_if_failed("The scheduled jobs", jobs_of(openclaw)).unwrap_or_default();
    if jobs.len() > MAX_JOBS {
        planner.leave(&counted(jobs.len() - MAX_JOBS, "job"), format!("an import takes {MAX_JOBS} at most"));
    }
    for job in jobs.iter().take(MAX_JOBS) {
        let declared_as = text(&job["declarationKey"]).unwrap_or_default();
        if !OWN_JOBS.iter().any(|start| declared_as.starts_with(start)) {
            let name = text(&job["name"]).unwrap_or("From OpenClaw");
            tasks.plan_task(planner, name, |tasks| tasks.draft_job(openclaw, job));
        }
    }
    let checklist = planner.leave_if_failed("The heartbeat", checklist_of(openclaw, &jobs)).flatten();
    if let Some(prompt) = heartbeat_prompt(openclaw, checklist.as_deref()) {
        tasks.plan_task(planner, HEARTBEAT, |tasks| tasks.draft_heartbeat(openclaw, &prompt));
    }
    Ok(())
}

/// A version with a database renames the older file once it has read that.
fn jobs_of(openclaw: &OpenClaw) -> Result<Vec<Value>> {
    if !openclaw.database.jobs.is_empty() {
        return Ok(openclaw.database.jobs.clone());
    }
    let file = read_json(&openclaw.path(text(&openclaw.config["cron"]["store"]).unwrap_or("cron/jobs.json")))?;
    Ok(list(file.get("jobs").unwrap_or(&file)).to_vec())
}

/// What the heartbeat goes through, unless that holds only headings and comments.
fn checklist_of(openclaw: &OpenClaw, jobs: &[Value]) -> Result<Option<String>> {
    let key = format!("heartbeat:{}", openclaw.agent);
    let job_id = jobs.iter().find(|job| job["declarationKey"] == key).and_then(|job| text(&job["id"]));
    let checklist = match job_id.and_then(|id| openclaw.database.checklists.get(id)) {
        Some(stored) => stored.clone(),
        None => {
            files::read_plain_file(&openclaw.workspace.join("HEARTBEAT.md"), MAX_CHECKLIST_BYTES)?.unwrap_or_default()
        }
    };
    let says_something = |line: &str| {
        !["#", "<!--", "```"].iter().any(|start| line.trim_start().starts_with(start))
            && line.contains(char::is_alphanumeric)
    };
    Ok(checklist.lines().any(says_something).then_some(checklist))
}

fn heartbeat_setting<'a>(openclaw: &'a OpenClaw, key: &str) -> &'a Value {
    openclaw.agent_entry["heartbeat"].get(key).unwrap_or(&openclaw.config["agents"]["defaults"]["heartbeat"][key])
}

/// What the heartbeat is told, unless it has neither a prompt of the owner's nor a checklist.
fn heartbeat_prompt(openclaw: &OpenClaw, checklist: Option<&str>) -> Option<String> {
    let own = text(heartbeat_setting(openclaw, "prompt"));
    let Some(checklist) = checklist else { return own.map(Into::into) };
    let opening = own.unwrap_or("Go through this checklist, and tell me what needs my attention.");
    Some(format!("{opening}\n\n{}", checklist.trim()))
}

impl Tasks<'_> {
    fn plan_zone(&mut self, planner: &mut Planner<'_>) -> Result<()> {
        let Some(written) = text(&planner.openclaw.config["agents"]["defaults"]["userTimezone"]) else { return Ok(()) };
        // Tasks follow the owner's zone, so a new one would move those that are here already.
        if !self.config.agent.timezone.is_empty() || !self.present.is_empty() {
            planner.keep("The time zone");
            return Ok(());
        }
        self.config.agent.timezone = time_zone(written)?.iana_name().unwrap_or(written).into();
        let mut change = ConfigChange::default();
        change.set_text("agent.timezone", &self.config.agent.timezone);
        planner.add(&format!("The time zone {}", self.config.agent.timezone), Vec::new(), Change::Config(change));
        Ok(())
    }

    fn plan_task(&mut self, planner: &mut Planner<'_>, their_name: &str, draft: impl Fn(&Self) -> Result<Draft>) {
        // OpenClaw allows two jobs of one name, and a second import knows a task by its name.
        let first_name = squeeze(&head(their_name, MAX_NAME_CHARS).replace(char::is_control, " "));
        let mut name = first_name.clone();
        let mut number = 1;
        while !self.given.insert(name.to_lowercase()) {
            number += 1;
            name = format!("{first_name} ({number})");
        }
        let title = format!("The task \"{name}\"");
        if self.present.contains(&name.to_lowercase()) {
            return planner.keep(&title);
        }
        let planned = draft(self).and_then(|draft| add_task(planner, &title, name, draft));
        planner.leave_if_failed(&title, planned);
    }

    fn draft_job(&self, openclaw: &OpenClaw, job: &Value) -> Result<Draft> {
        let agent = text(&job["agentId"]).unwrap_or(&openclaw.default_agent);
        ensure!(agent.eq_ignore_ascii_case(&openclaw.agent), "it belongs to the agent {agent}");
        ensure!(job["trigger"].is_null(), "a script decides when it runs");
        let payload = &job["payload"];
        let prompt = match text(&payload["kind"]) {
            Some("agentTurn") => text(&payload["message"]),
            Some("systemEvent") => text(&payload["text"]),
            _ => bail!("it runs a command or a script, and not a turn"),
        };
        let mut task = Task { prompt: prompt.context("it has no text")?.into(), ..Task::default() };
        let timing = self.timing(job, &mut task)?;

        let mut notes = Vec::from_iter(self.choose_chat(job, &mut task));
        notes.extend(self.choose_model(openclaw, &payload["model"], &mut task));
        let is_limited = payload["toolsAllow"].as_array().is_some_and(|tools| !tools.iter().any(|tool| tool == "*"));
        if is_limited {
            notes.push("Its list of tools is not kept. It has the few rights of any task here.".into());
        }
        let is_paused = job["enabled"] == false || openclaw.config["cron"]["enabled"] == false;
        Ok(Draft { task, timing, is_paused, notes })
    }

    /// Returns a note if the task cannot have the `model` that OpenClaw ran it with.
    fn choose_model(&self, openclaw: &OpenClaw, model: &Value, task: &mut Task) -> Option<String> {
        let written = text(model)?;
        let Some(model) = self.provider.and_then(|provider| model_at(openclaw, provider, written)) else {
            return Some(format!("It uses your usual model in place of {written}."));
        };
        task.model = model.into();
        None
    }

    fn timing(&self, job: &Value, task: &mut Task) -> Result<Timing> {
        let schedule = &job["schedule"];
        match text(&schedule["kind"]) {
            Some("at") => {
                let in_millis = || Timestamp::from_millisecond(schedule["atMs"].as_i64()?).ok();
                let written =
                    text(&schedule["at"]).and_then(|at| toolkeep_config::exact_time(at, &jiff::tz::TimeZone::UTC));
                let at = written.or_else(in_millis).context("its time cannot be read")?;
                let timing = Timing::new(&at.to_string(), "", &self.config)?;
                ensure!(timing.check_has_future().is_ok(), "its time has passed");
                Ok(timing)
            }
            Some("every") => {
                let millis = schedule["everyMs"].as_u64().context("its interval cannot be read")?;
                let mut timing = Timing::new(&interval_in_words(millis), "", &self.config)?;
                let anchor = schedule["anchorMs"].as_i64().or(job["createdAtMs"].as_i64());
                let anchor = anchor.filter(|at| Timestamp::from_millisecond(*at).is_ok());
                if let (Schedule::Every { from, .. }, Some(anchor)) = (&mut timing.schedule, anchor) {
                    *from = anchor;
                }
                Ok(timing)
            }
            Some("cron") => {
                // Without a zone, OpenClaw goes by the machine's and not by its owner's.
                let zone = time_zone(text(&schedule["tz"]).unwrap_or_default())?;
                if schedule["tz"].is_string() || zone.iana_name() != self.config.time_zone()?.iana_name() {
                    task.timezone = zone.iana_name().unwrap_or_default().into();
                }
                let mut fields: Vec<&str> = text(&schedule["expr"]).unwrap_or_default().split_whitespace().collect();
                if fields.len() == 6 {
                    ensure!(fields.remove(0).parse::<u8>().is_ok(), "it runs more than once a minute");
                }
                Timing::new(&fields.join(" "), &task.timezone, &self.config)
            }
            _ => bail!("a program starts it, and not a time"),
        }
    }

    /// A task reports to an owner. Returns a note if the job did otherwise.
    fn choose_chat(&self, job: &Value, task: &mut Task) -> Option<String> {
        // Older versions have these keys in the payload.
        let delivery = job.get("delivery").unwrap_or(&job["payload"]);
        if delivery["mode"] == "none" || delivery["mode"] == "webhook" {
            return Some("It reports to you, which it did not in OpenClaw.".into());
        }
        let to = text(&delivery["to"])?;
        let service = text(&delivery["channel"]).unwrap_or_default().to_lowercase();
        let chat = user_id(&service, to).map(|id| format!("{service}:{id}"));
        match chat.filter(|chat| self.owner_chats.contains(chat)) {
            Some(chat) => task.chat = chat,
            None if delivery["mode"].is_null() && delivery["deliver"] == false => {}
            None => return Some(format!("It reports to you, and no longer to {service} {to}.")),
        }
        None
    }

    fn draft_heartbeat(&self, openclaw: &OpenClaw, prompt: &str) -> Result<Draft> {
        let setting = |key: &str| heartbeat_setting(openclaw, key);
        let every = text(setting("every")).unwrap_or("30m");
        let is_off = every.trim_end_matches(char::is_alphabetic).parse::<f64>() == Ok(0.0);
        let unit = if every.ends_with(char::is_alphabetic) { "" } else { "m" };
        let schedule = if is_off { "every 30m".into() } else { format!("every {every}{unit}") };

        let mut notes = Vec::new();
        let was_quieter = setting("activeHours").is_object() || setting("target") == "none";
        if was_quieter {
            notes.push("It was silent at some or all hours. Give it a schedule that suits you, and resume it.".into());
        }
        let is_for_others = openclaw.agent_entry["heartbeat"].is_null() && openclaw.has_agent_with("heartbeat");
        if is_for_others {
            notes.push("Only other agents had a heartbeat.".into());
        }
        let mut task = Task { prompt: prompt.into(), ..Task::default() };
        notes.extend(self.choose_model(openclaw, setting("model"), &mut task));
        Ok(Draft {
            task,
            timing: Timing::new(&schedule, "", &self.config)?,
            is_paused: is_off || was_quieter || is_for_others || openclaw.config["cron"]["enabled"] == false,
            notes,
        })
    }
}

fn add_task(planner: &mut Planner<'_>, title: &str, name: String, draft: Draft) -> Result<()> {
    let Draft { task, timing, is_paused, notes } = draft;
    let prompt = planner.app.redact(&task.prompt)?;
    let task = Task { name, prompt: prompt.clone(), ..task };
    task.check()?;
    let zone = if task.timezone.is_empty() { String::new() } else { format!(" ({})", task.timezone) };

    let mut job = Job::new(Source::Tool, Work::Task(task), timing, Maker::owner());
    job.is_paused = is_paused;
    let state = if is_paused { ", paused" } else { "" };
    let title = format!("{title}, {}{zone}{state}", job.when_in_words());
    planner.add_with_text(&title, notes, &prompt, Change::Task(Box::new(job)));
    Ok(())
}

fn interval_in_words(millis: u64) -> String {
    let seconds = millis.div_ceil(1000);
    let units = [(3600, "hours"), (60, "minutes")];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds.is_multiple_of(*size)).unwrap_or((1, "seconds"));
    format!("every {} {unit}", seconds / size)
}
