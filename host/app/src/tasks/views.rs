//! Lists tasks and probes, and what a task may wait for.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolkeep_config::{Probe, ProbeType, Reference, Task};
use toolkeep_core::PLACEHOLDER;
use toolkeep_schedule::{Job, Kind, Source, Work, clock};

use super::history::RunInfo;
use crate::app::App;

/// What a task or a probe is doing.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    /// It waits for its next time or event.
    Active,
    /// A run is under way.
    Running,
    /// It is paused, for good or until a date.
    Paused,
    /// It goes on once a sign-in works again.
    WaitingForSignIn,
    /// It has no runs to come.
    Finished,
}

/// One task.
#[derive(Serialize, JsonSchema)]
pub struct TaskInfo {
    /// Its number.
    pub id: i64,
    /// What it does. Its `start` and `end` are in ISO 8601.
    #[serde(flatten)]
    pub task: Task,
    /// When it runs, in words.
    pub when: String,
    /// What it is doing.
    pub state: JobState,
    /// Its next time.
    pub next_at: Option<i64>,
    /// When its pause ends by itself.
    pub paused_until: Option<i64>,
    /// Whether only the config can change or remove it.
    pub is_from_config: bool,
    /// Whom a reminder is for, if not its maker.
    pub recipient: Option<String>,
    /// How many events wait for a run.
    pub waiting_events: u32,
    /// Why its source keeps failing.
    pub source_failure: Option<String>,
    /// The newest run that has ended.
    pub last_run: Option<RunInfo>,
}

/// One probe.
#[derive(Serialize, JsonSchema)]
pub struct ProbeInfo {
    /// Its number.
    pub id: i64,
    /// What it checks, without the values that may be credentials.
    #[serde(flatten)]
    pub probe: Probe,
    /// When it runs, in words.
    pub when: String,
    /// What it is doing.
    pub state: JobState,
    /// Its next time.
    pub next_at: Option<i64>,
    /// Whether only the config can change or remove it.
    pub is_from_config: bool,
    /// How many checks in a row have failed.
    pub failures: u32,
    /// The newest check that has ended.
    pub last_run: Option<RunInfo>,
}

/// One thing that a task may wait for.
#[derive(Serialize, JsonSchema)]
pub struct EventChoice {
    /// The value for `on`. A word in capitals stands for what must be filled in.
    pub on: String,
    /// What happens.
    pub description: String,
}

impl JobState {
    fn of(job: &Job) -> Self {
        if job.is_running {
            Self::Running
        } else if !job.awaited_sign_ins().is_empty() {
            Self::WaitingForSignIn
        } else if job.is_on_pause() {
            Self::Paused
        } else if job.has_runs_to_come() || job.wanted_at.is_some() {
            Self::Active
        } else {
            Self::Finished
        }
    }
}

impl App {
    /// Up to `limit` tasks after the first `offset`, the newest first and the finished ones last.
    pub fn tasks(&self, offset: u32, limit: u32) -> Result<Vec<TaskInfo>> {
        self.jobs()
            .page(&Kind::TASKS, offset, limit)?
            .iter()
            .filter_map(|job| self.task_info(job).transpose())
            .collect()
    }

    /// The task `id`.
    pub fn task(&self, id: i64) -> Result<Option<TaskInfo>> {
        self.jobs().get(id)?.filter(|job| job.source != Source::Send).map_or(Ok(None), |job| self.task_info(&job))
    }

    /// Up to `limit` probes after the first `offset`, the newest first.
    pub fn probes(&self, offset: u32, limit: u32) -> Result<Vec<ProbeInfo>> {
        self.jobs()
            .page(&[Kind::Probe], offset, limit)?
            .iter()
            .filter_map(|job| self.probe_info(job).transpose())
            .collect()
    }

    /// The probe `id`.
    pub fn probe(&self, id: i64) -> Result<Option<ProbeInfo>> {
        self.jobs().get(id)?.map_or(Ok(None), |job| self.probe_info(&job))
    }

    /// What a task's `on` may be.
    pub async fn event_choices(&self) -> Result<Vec<EventChoice>> {
        let services = self.services();
        let mut choices = Vec::new();
        for source in services.plugins.event_sources().await? {
            let needed = source.spec().required.iter().map(|name| format!(" {name}={}", name.to_uppercase()));
            let on = source.id() + &needed.collect::<String>();
            choices.push(EventChoice { on, description: source.spec().description.clone() });
        }
        for name in services.setup.secrets.webhooks()? {
            choices.push(EventChoice { on: format!("webhook:{name}"), description: "A delivery arrives".into() });
        }
        choices.push(EventChoice { on: "folder:PATH".into(), description: "A file arrives or changes".into() });
        Ok(choices)
    }

    fn task_info(&self, job: &Job) -> Result<Option<TaskInfo>> {
        let Work::Task(task) = &job.work else { return Ok(None) };
        let jobs = self.jobs();
        let timing = &job.timing;
        let exact = |time: Option<i64>| {
            let shown =
                time.map(|time| clock::zoned(time, &timing.time_zone()).strftime("%Y-%m-%dT%H:%M:%S").to_string());
            shown.unwrap_or_default()
        };
        let task =
            Task { schedule: timing.text.clone(), start: exact(timing.start), end: exact(timing.end), ..task.clone() };
        Ok(Some(TaskInfo {
            id: job.id,
            task: self.with_texts_redacted(&task)?,
            when: self.redact(&job.when_in_words())?,
            state: JobState::of(job),
            next_at: job.next_at.filter(|_| !job.is_paused),
            paused_until: timing.resumes_at(),
            is_from_config: job.source == Source::Config,
            recipient: job.maker.recipient.as_ref().map(|recipient| recipient.name.clone()),
            waiting_events: jobs.count_waiting_events(job)?,
            source_failure: jobs.source_failure(job)?,
            last_run: self.last_run(job)?,
        }))
    }

    fn probe_info(&self, job: &Job) -> Result<Option<ProbeInfo>> {
        let Work::Probe(probe) = &job.work else { return Ok(None) };
        Ok(Some(ProbeInfo {
            id: job.id,
            probe: self.with_texts_redacted(&without_credentials(probe)?)?,
            when: job.when_in_words(),
            state: JobState::of(job),
            next_at: job.next_at.filter(|_| !job.is_paused),
            is_from_config: job.source == Source::Config,
            failures: job.failures(),
            last_run: self.last_run(job)?,
        }))
    }

    /// A task or a probe from the config may hold a secret in any of its texts.
    fn with_texts_redacted<T: Serialize + DeserializeOwned>(&self, settings: &T) -> Result<T> {
        let mut settings = json!(settings);
        for value in settings.as_object_mut().into_iter().flat_map(|members| members.values_mut()) {
            let values = match value {
                Value::Array(items) => items.as_mut_slice(),
                single => std::slice::from_mut(single),
            };
            for value in values {
                if let Value::String(text) = value {
                    *text = self.redact(text)?;
                }
            }
        }
        Ok(serde_json::from_value(settings)?)
    }
}

fn without_credentials(probe: &Probe) -> Result<Probe> {
    let mut shown = probe.clone();
    for value in shown.headers.values_mut().filter(|value| matches!(Reference::of(value, ""), Reference::Literal(_))) {
        *value = PLACEHOLDER.into();
    }
    if let Some(url) = probe.address()?.filter(|_| probe.probe_type == ProbeType::Http) {
        let query = if url.query().is_some() { format!("?{PLACEHOLDER}") } else { String::new() };
        shown.target = format!("{}{}{query}", url.origin().ascii_serialization(), url.path());
    }
    Ok(shown)
}
