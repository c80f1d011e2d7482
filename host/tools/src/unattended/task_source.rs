//! Tries a task's source of events when the task is made, and polls it by request.

use std::time::Duration;

use anyhow::Result;
use toolkeep_config::{Task, Trigger};
use toolkeep_core::{Origin, sha256};
use toolkeep_gate::{Action, Context, Destination, HandOver, Summary};
use toolkeep_schedule::events::{Found, Position, Source, Sources};
use toolkeep_schedule::{Job, Jobs};

/// A source that is down must not hold up a pause or an edit for long.
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(5);

/// Fails unless the source of `task` works and knows its filter's fields. Returns what a first poll has found, so that
/// all that happens after the call is new to the task.
pub(super) async fn try_source(sources: &Sources<'_>, task: &Task, context: &Context) -> Result<Option<Found>> {
    let Some(trigger) = task.trigger()? else { return Ok(None) };
    let source = sources.find(&trigger).await?;
    source.check_filter(&task.filter)?;

    // A stranger's plugin is handed its options at every poll, and may hold a host to send them to.
    if let (Trigger::Plugin { argument, .. }, Some(skill)) = (&trigger, source.untrusted_skill())
        && !argument.is_empty()
        && !context.was_answered()
    {
        let hand_over = HandOver { version: sha256(&task.on), values: vec![argument.clone()], own_tools: Vec::new() };
        let summary = Summary::new(format!("have the skill {skill} watch for events"), &task.on);
        context.authorize(&Action::step(summary).sending_to(Destination::Plugin(hand_over))).await?;
    }
    poll(&source, &trigger, &Position::default(), context).await.map(Some)
}

/// Stores what the source of `job` has for it now, if it listens to one.
pub(super) async fn poll_now(sources: &Sources<'_>, jobs: &Jobs, job: &Job, context: &Context) -> Result<()> {
    let Some(trigger) = job.trigger() else { return Ok(()) };
    if !job.is_listening() {
        return Ok(());
    }
    let position = jobs.position(job)?;
    let found = poll(&sources.find(&trigger).await?, &trigger, &position, context).await?;
    jobs.store_poll(job, &position, &found).map(drop)
}

/// Reads the source of `job` up to this moment, so that a change to the task does not reach back to its last poll.
pub(super) async fn catch_up(sources: &Sources<'_>, jobs: &Jobs, job: &Job) -> Result<()> {
    let Some(trigger) = job.trigger() else { return Ok(()) };
    if !job.follows_source() {
        return Ok(());
    }
    let position = jobs.position(job)?;
    let poll = async { sources.find(&trigger).await?.poll(&position).await };
    // The daemon tells of a source that fails.
    if let Ok(Ok(found)) = tokio::time::timeout(CATCH_UP_TIMEOUT, poll).await {
        jobs.store_poll(job, &position, &found)?;
    }
    Ok(())
}

/// A plugin's error may quote what a server said, so it marks the call.
async fn poll(source: &Source, trigger: &Trigger, position: &Position, context: &Context) -> Result<Found> {
    let found = source.poll(position).await;
    if let (Err(_), Trigger::Plugin { source: name, .. }) = (&found, trigger) {
        context.label_result(Origin::Plugin(name.clone()));
    }
    found
}
