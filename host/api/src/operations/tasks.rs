//! The Tasks page: tasks, the events that they wait for, and probes.

use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_app::App;
use toolkeep_app::tasks::{
    EventChoice, JobControl, ProbeFields, ProbeHistory, ProbeInfo, RunInfo, TaskFields, TaskInfo, WebhookInfo,
};
use toolkeep_core::time::HOUR_MS;
use toolkeep_schedule::clock;

use super::{Done, Numbered};
use crate::frame::Access::{Browser, Token};
use crate::frame::{Context, Error, Nothing, Page, Paging, Result, Route};

const DEFAULT_HOURS: u16 = 24;
const DEFAULT_BUCKETS: u32 = 96;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::list("/api/tasks", Token, "List the tasks", list::<TaskInfo>),
        Route::post("/api/tasks", Browser, "Create a task", create_task),
        Route::get("/api/tasks/{id}", Token, "Show a task", show::<TaskInfo>),
        Route::patch("/api/tasks/{id}", Browser, "Change a task", update_task),
        Route::delete("/api/tasks/{id}", Browser, "Delete a task, with its history", delete::<TaskInfo>),
        Route::post("/api/tasks/{id}/pause", Token, "Pause a task", pause::<TaskInfo>),
        Route::post("/api/tasks/{id}/resume", Browser, "Resume a task", resume::<TaskInfo>),
        Route::post("/api/tasks/{id}/run", Browser, "Run a task now", run::<TaskInfo>),
        Route::list("/api/tasks/{id}/runs", Token, "List a task's runs, the newest first", runs::<TaskInfo>),
        Route::list("/api/probes", Token, "List the probes", list::<ProbeInfo>),
        Route::post("/api/probes", Browser, "Create a probe", create_probe),
        Route::get("/api/probes/{id}", Token, "Show a probe", show::<ProbeInfo>),
        Route::patch("/api/probes/{id}", Browser, "Change a probe", update_probe),
        Route::delete("/api/probes/{id}", Browser, "Delete a probe, with its history", delete::<ProbeInfo>),
        Route::post("/api/probes/{id}/pause", Token, "Pause a probe", pause::<ProbeInfo>),
        Route::post("/api/probes/{id}/resume", Browser, "Resume a probe", resume::<ProbeInfo>),
        Route::post("/api/probes/{id}/run", Browser, "Check a probe now", run::<ProbeInfo>),
        Route::list("/api/probes/{id}/runs", Token, "List a probe's checks, the newest first", runs::<ProbeInfo>),
        Route::get("/api/probes/{id}/series", Token, "Give a probe's uptime and latency over time", series),
        Route::list("/api/event-sources", Token, "List the events that a task can wait for", event_sources),
        Route::list("/api/webhooks", Token, "List the webhooks, without their secrets", webhooks),
    ]
}

/// A task or a probe. The two share their numbers, so each route makes sure that it has its own kind.
trait Job: Sized + Send + 'static {
    const NOUN: &str;

    fn page(app: &App, offset: u32, limit: u32) -> anyhow::Result<Vec<Self>>;

    fn with_id(app: &App, id: i64) -> anyhow::Result<Option<Self>>;
}

impl Job for TaskInfo {
    const NOUN: &str = "task";

    fn page(app: &App, offset: u32, limit: u32) -> anyhow::Result<Vec<Self>> {
        app.tasks(offset, limit)
    }

    fn with_id(app: &App, id: i64) -> anyhow::Result<Option<Self>> {
        app.task(id)
    }
}

impl Job for ProbeInfo {
    const NOUN: &str = "probe";

    fn page(app: &App, offset: u32, limit: u32) -> anyhow::Result<Vec<Self>> {
        app.probes(offset, limit)
    }

    fn with_id(app: &App, id: i64) -> anyhow::Result<Option<Self>> {
        app.probe(id)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PauseOptions {
    /// When a task goes on by itself, as in "1 June".
    until: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SeriesRange {
    /// The probe's number.
    id: i64,
    /// How far back it reaches. The default is 24.
    hours: Option<u16>,
    /// Into how many equal parts that time is cut. The default is 96.
    buckets: Option<u32>,
}

async fn list<J: Job>(cx: Context, _: Nothing, paging: Paging) -> Result<Page<J>> {
    paged(&cx, paging, J::page).await
}

async fn show<J: Job>(cx: Context, Numbered { id }: Numbered) -> Result<J> {
    find(&cx, id).await
}

async fn create_task(cx: Context, _: Nothing, fields: TaskFields) -> Result<Done> {
    Done::of(cx.app.create_task(&cx.confirmed_requester(), &fields).await)
}

async fn update_task(cx: Context, Numbered { id }: Numbered, fields: TaskFields) -> Result<Done> {
    find::<TaskInfo>(&cx, id).await?;
    Done::of(cx.app.update_task(&cx.confirmed_requester(), id, &fields).await)
}

async fn create_probe(cx: Context, _: Nothing, fields: ProbeFields) -> Result<Done> {
    Done::of(cx.app.create_probe(&cx.confirmed_requester(), &fields).await)
}

async fn update_probe(cx: Context, Numbered { id }: Numbered, fields: ProbeFields) -> Result<Done> {
    find::<ProbeInfo>(&cx, id).await?;
    Done::of(cx.app.update_probe(&cx.confirmed_requester(), id, &fields).await)
}

async fn delete<J: Job>(cx: Context, Numbered { id }: Numbered) -> Result<Done> {
    control::<J>(&cx, id, JobControl::Delete).await
}

async fn pause<J: Job>(cx: Context, Numbered { id }: Numbered, PauseOptions { until }: PauseOptions) -> Result<Done> {
    control::<J>(&cx, id, JobControl::Pause { until }).await
}

async fn resume<J: Job>(cx: Context, Numbered { id }: Numbered, _: Nothing) -> Result<Done> {
    control::<J>(&cx, id, JobControl::Resume).await
}

/// The click approves nothing that the run may go on to ask.
async fn run<J: Job>(cx: Context, Numbered { id }: Numbered, _: Nothing) -> Result<Done> {
    find::<J>(&cx, id).await?;
    Done::of(cx.app.control_job(&cx.requester(), id, JobControl::Run).await)
}

async fn runs<J: Job>(cx: Context, Numbered { id }: Numbered, paging: Paging) -> Result<Page<RunInfo>> {
    find::<J>(&cx, id).await?;
    paged(&cx, paging, move |app, offset, limit| app.job_runs(id, offset, limit)).await
}

async fn series(cx: Context, SeriesRange { id, hours, buckets }: SeriesRange) -> Result<ProbeHistory> {
    find::<ProbeInfo>(&cx, id).await?;
    let since = clock::now() - i64::from(hours.unwrap_or(DEFAULT_HOURS).max(1)) * HOUR_MS;
    cx.blocking(move |app| app.probe_history(id, since, buckets.unwrap_or(DEFAULT_BUCKETS))).await
}

async fn event_sources(cx: Context, _: Nothing, paging: Paging) -> Result<Page<EventChoice>> {
    Page::of(cx.app.event_choices().await?, &paging)
}

async fn webhooks(cx: Context, _: Nothing, paging: Paging) -> Result<Page<WebhookInfo>> {
    Page::of(cx.blocking(|app| app.webhooks()).await?, &paging)
}

async fn control<J: Job>(cx: &Context, id: i64, control: JobControl) -> Result<Done> {
    find::<J>(cx, id).await?;
    Done::of(cx.app.control_job(&cx.confirmed_requester(), id, control).await)
}

async fn find<J: Job>(cx: &Context, id: i64) -> Result<J> {
    let found = cx.blocking(move |app| J::with_id(app, id)).await?;
    found.ok_or_else(|| Error::not_found(format!("there is no {} {id}", J::NOUN)))
}

/// `read` is given an offset and a limit.
async fn paged<T: Send + 'static>(
    cx: &Context,
    paging: Paging,
    read: impl FnOnce(&App, u32, u32) -> anyhow::Result<Vec<T>> + Send + 'static,
) -> Result<Page<T>> {
    let offset = paging.offset()?;
    let limit = paging.limit as u32 + 1;
    Page::by_place(cx.blocking(move |app| read(app, offset, limit)).await?, &paging)
}
