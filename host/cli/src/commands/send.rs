use anyhow::{Result, ensure};
use toolkeep_channels::Services;
use toolkeep_channels::terminal::tell;
use toolkeep_config::{Schedule, Task};
use toolkeep_core::Mark;
use toolkeep_schedule::{Job, Jobs, Kind, Maker, Notice, Source, Timing, Work, clock, notices};

use super::ask;

const MAX_WAITING_TURNS: u32 = 100;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to send, or - to read it from stdin
    #[arg(required = true)]
    text: Vec<String>,
    /// Start a turn with it, as untrusted content, and send the answer
    #[arg(long)]
    prompt: bool,
}

pub(crate) fn run(services: &Services, args: &Args) -> Result<()> {
    let text: String = services.secrets.redactor()?.redact(ask::text_of(&args.text)?.trim()).into();
    ensure!(!text.is_empty(), "the message is empty");
    // A script passes on whatever it was given, such as the subject of a stranger's mail.
    let mark = Some(Mark::new("a script, through `toolkeep send`"));
    if args.prompt {
        let (jobs, now) = (Jobs { store: services.store.clone(), config: services.config.clone() }, clock::now());
        ensure!(Kind::Turn.is_on(&jobs.config), "--prompt needs the scheduler; set scheduler.enabled");
        ensure!(
            jobs.count_sent()? < MAX_WAITING_TURNS,
            "{MAX_WAITING_TURNS} prompts are waiting already; try again later"
        );
        let timing = Timing { schedule: Schedule::Once(now), ..Timing::new("in 1s", "", &jobs.config)? };
        let mut job = Job::new(
            Source::Send,
            Work::Task(Task { prompt: text, ..Task::default() }),
            timing,
            Maker { mark, ..Maker::owner() },
        );
        job.next_at = Some(now);
        jobs.add(&mut job)?;
    } else {
        notices::leave(&services.store, &Notice { text, source: "a script".into(), mark, ..Notice::default() })?;
    }
    if !services.home.has_daemon()? {
        tell("No daemon is running, so this waits for `toolkeep run`.");
    }
    Ok(())
}
