//! The run of a task that has a prompt.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use toolkeep_agent::{Agent, Answer, Ending, Input, Observer, forget_session, usage};
use toolkeep_core::text::one_line;
use toolkeep_core::{Caller, Unattended, deadline, model};

use crate::{Ended, Job, Jobs, Source, Verdict, Work, clock};

const QUIET: &str = "NOTHING_TO_REPORT";

/// Runs `job` in a session that starts empty. `caller` says how to reach the owner, and what stops the run.
pub async fn take_turn(agent: &Agent, jobs: &Jobs, job: &Job, caller: Caller, observe: Observer<'_>) -> Ended {
    let (started, run) = (Instant::now(), Arc::new(rights(job)));
    let caller = Caller {
        user: job.maker.user.as_str().into(),
        identity: job.maker.identity.as_deref().map(Into::into),
        chat: job.maker.chat.as_deref().map(Into::into),
        mark: job.maker.mark.clone(),
        unattended: Some(run.clone()),
        ..caller
    };
    let is_guests = caller.guest.is_some();
    let ended = match answer(agent, jobs, job, caller, observe).await {
        Ok(Answer { ending: Ending::Cancelled, .. }) => Ended::new(Verdict::Stopped, ""),
        Ok(Answer { text, mark, .. }) if is_quiet(&text) => Ended { mark, ..Ended::new(Verdict::Quiet, text) },
        Ok(Answer { text, ending, mark, .. }) => Ended {
            mark,
            ..Ended::new(Verdict::Ok, ending.remark().map_or(text.clone(), |remark| format!("{text}\n\n{remark}")))
        },
        Err(error) => {
            let verdict = match error.downcast_ref() {
                Some(model::Error::Unauthorized(_)) => Verdict::Unauthorized,
                Some(model::Error::Failed(_)) => Verdict::ProviderDown,
                _ => Verdict::Failed,
            };
            // An error tells of the owner's machine.
            let why = agent
                .gate()
                .redactor()
                .ok()
                .filter(|_| !is_guests)
                .map(|redactor| redactor.redact(format!("{error:#}")));
            Ended::new(verdict, why.unwrap_or("it got no answer".into()))
        }
    };
    Ended { took: started.elapsed(), may_repeat: !run.has_acted.load(Relaxed), ..ended }
}

fn rights(job: &Job) -> Unattended {
    let Work::Task(task) = &job.work else { return Unattended::default() };
    Unattended {
        is_trusted: task.trusted,
        commands: task.commands.clone(),
        urls: task.urls.clone(),
        ..Unattended::default()
    }
}

async fn answer(agent: &Agent, jobs: &Jobs, job: &Job, mut caller: Caller, observe: Observer<'_>) -> Result<Answer> {
    let Work::Task(task) = &job.work else { bail!("it is not a task") };
    let mut notes = vec![format!(
        "This is a run of {}. Nobody is there to answer questions, and your answer is sent to the chat. \
         If there is nothing worth telling, answer only {QUIET}",
        job.title()
    )];
    for (label, list) in
        [("URLs", &task.urls), ("Commands", &task.commands)].into_iter().filter(|(_, list)| !list.is_empty())
    {
        notes.push(format!("{label} that run unasked, exactly as written: {}", serde_json::json!(list)));
    }
    // One that followed untrusted content could steer this run from its start.
    let last = jobs.runs(job, 20)?.into_iter().find(|run| run.status.starts_with(Verdict::Ok.as_str()));
    if let Some(run) = last.filter(|run| run.mark.is_none()) {
        let time = clock::tell(run.started_at, &job.timing.time_zone());
        notes.push(format!("Your last report, on {time}: {}", one_line(&run.text, 1000)));
    }
    jobs.store.write(|db| {
        let session = Job::session(job.id);
        forget_session(db, &session)?;
        match job.source {
            Source::Send => usage::name_task(db, &session, None, "prompts from `toolkeep send`"),
            Source::Tool | Source::Config => usage::name_task(db, &session, Some(job.id), job.name()),
        }
    })?;

    let input = Input { note: notes.join("\n"), ..Input::from(task.prompt.clone()) };
    let (seconds, session, pauses) =
        (jobs.config.scheduler.timeout_secs, Job::session(job.id).parse()?, caller.pauses.clone());
    caller.cancel = caller.cancel.child_token();
    let cancel = caller.cancel.clone();
    let turn = Box::pin(agent.turn(&session, input, caller, observe));
    deadline::within(Duration::from_secs(seconds.into()), || pauses.total(), turn).await.unwrap_or_else(|| {
        cancel.cancel();
        bail!("it did not finish within {seconds} s (scheduler.timeout_secs)")
    })
}

/// Models dress the word up, or reason aloud before it.
fn is_quiet(answer: &str) -> bool {
    let letters = |text: &str| text.chars().filter(char::is_ascii_alphabetic).collect::<String>().to_uppercase();
    let last = answer.trim().lines().last();
    last.is_none_or(|line| {
        !line.contains(|c: char| c.is_numeric() || c.is_alphabetic() && !c.is_ascii())
            && letters(line) == letters(QUIET)
    })
}
