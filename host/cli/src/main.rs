//! The `toolkeep` binary: arguments and wiring.

mod args;
mod commands;
mod logging;
mod wiring;

use std::io::ErrorKind;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use toolkeep_channels::terminal::tell;

use crate::args::{Args, Command};

/// More would only cost memory: the work is waiting, apart from plugins that compute.
const MAX_WORKERS: usize = 4;
/// Enough for many plugins to hold all their handles at once.
const OPEN_FILES: u64 = 16_384;

fn main() -> ExitCode {
    let args = Args::parse();
    if let Command::Compile = args.command {
        toolkeep_sandbox::run_compiler();
    }
    if let Command::Ask(_) | Command::Chat { .. } = args.command {
        // Listing the system's time zones takes as long as the rest of start-up, so it runs beside it.
        std::thread::spawn(jiff::tz::db);
    }
    logging::start(args.verbose);
    raise_open_files();
    match run(args) {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever read the output, such as `head`, has had enough.
        Err(error) if error.downcast_ref().is_some_and(|io: &std::io::Error| io.kind() == ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            tell(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(args: Args) -> Result<()> {
    let workers = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, MAX_WORKERS);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
    // On a worker, a turn hands over to its own tasks without waking another thread.
    let result = runtime.block_on(runtime.spawn(commands::run(args)));
    // A lookup or a file operation that hangs must not keep the program from ending.
    runtime.shutdown_timeout(Duration::from_millis(200));
    result?
}

fn raise_open_files() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(OPEN_FILES, |most| most.min(OPEN_FILES));
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}
