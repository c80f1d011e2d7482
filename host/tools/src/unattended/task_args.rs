//! The parameters of `scheduler`.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_config::Boundary;
use toolkeep_schedule::{Job, clock};

use super::operation::Operation;
use super::visible_jobs::VisibleJobs;
use crate::arguments::optional;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    pub(super) action: Operation,
    pub(super) id: Option<i64>,
    pub(super) name: Option<String>,
    /// in 30m, weekdays at 8:30, or cron
    pub(super) schedule: Option<String>,
    /// Or: mail, feeds:URL, calendar, webhook:NAME, folder:PATH
    pub(super) on: Option<String>,
    /// Words, from:x
    pub(super) filter: Option<String>,
    pub(super) start: Option<String>,
    pub(super) end: Option<String>,
    pub(super) until: Option<String>,
    pub(super) prompt: Option<String>,
    pub(super) message: Option<String>,
    /// Who else gets message
    pub(super) to: Option<String>,
    pub(super) chat: Option<String>,
    pub(super) model: Option<String>,
    pub(super) timezone: Option<String>,
    pub(super) oneshot: Option<bool>,
    pub(super) trusted: Option<bool>,
    pub(super) urls: Option<Vec<String>>,
    pub(super) commands: Option<Vec<String>>,
}

impl Args {
    /// The task that `id` or `name` means. Given both, they must mean the same one.
    pub(super) fn task(&self, visible: &VisibleJobs<'_>) -> Result<Job> {
        let name = optional(&self.name);
        let job = visible.find(self.id, name)?;
        ensure!(
            name.is_none_or(|name| name.to_lowercase() == job.name().to_lowercase()),
            "`id` and `name` mean different tasks; give only one of them"
        );
        Ok(job)
    }

    /// When the pause of `job` is to end by itself, if `until` says so.
    pub(super) fn end_of_pause(&self, job: &Job) -> Result<Option<i64>> {
        let Some(typed) = optional(&self.until) else { return Ok(None) };
        let until = Boundary::Resume.parse(typed, &job.timing.now())?;
        ensure!(until > clock::now(), "`until` has passed; give a later date, or leave it out to pause until resume");
        Ok(Some(until))
    }

    pub(super) fn names_a_change(&self) -> bool {
        let when = [&self.schedule, &self.on, &self.filter, &self.start, &self.end, &self.timezone];
        let what = [&self.prompt, &self.message, &self.to, &self.chat, &self.model];
        let renames = self.id.is_some_and(|id| id != 0) && optional(&self.name).is_some();
        renames
            || when.into_iter().chain(what).any(|text| optional(text).is_some())
            || self.oneshot.or(self.trusted).is_some()
            || self.urls.is_some()
            || self.commands.is_some()
    }
}
