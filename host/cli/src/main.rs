//! The `toolkeep` binary: arguments and wiring.

mod args;
mod commands;
mod internal;
mod logging;
mod wiring;

use std::io::ErrorKind;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use toolkeep_channels::terminal::tell;

use crate::args::{Args, Command};

/// More would only cost memory: the work is waiting, apart from plugins that compute.
const MAX_WORKERS: usize = 4;
/// An unoptimised build, which `make run` starts, takes over 1 MiB to install a skill.
const STACK_BYTES: usize = if cfg!(debug_assertions) { 8 << 20 } else { 2 << 20 };
/// Enough for many plugins to hold all their handles at once.
const OPEN_FILES: u64 = 16_384;
const WRONG_USAGE: i32 = 2;

fn main() {
    if let Some(result) = internal::run() {
        exit(result);
    }
    let Args { home, verbose, command } = Args::parse();
    let command = match command {
        Some(Command::Completions { shell }) => exit(commands::reference::completions(shell)),
        Some(command) => command,
        // Only options were given, or TOOLKEEP_HOME is set, which clap counts as one.
        None => {
            tell(Args::command().render_help().to_string().trim_end());
            std::process::exit(WRONG_USAGE)
        }
    };
    logging::start(verbose);
    raise_open_files();
    let workers = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, MAX_WORKERS);
    match tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()
    {
        // On a worker, a turn hands over to its own tasks without waking another thread.
        Ok(runtime) => exit(
            runtime.block_on(runtime.spawn(async { exit(commands::run(home, command).await) })).map_err(Into::into),
        ),
        Err(error) => exit(Err(error.into())),
    }
}

/// Ends at once. Taking the runtime down would cost milliseconds, or wait for a lookup that hangs.
fn exit(result: Result<()>) -> ! {
    // Whoever read the output, such as `head`, has had enough.
    let is_hang_up = |error: &anyhow::Error| {
        error.downcast_ref().is_some_and(|io: &std::io::Error| io.kind() == ErrorKind::BrokenPipe)
    };
    let failure = result.err().filter(|error| !is_hang_up(error));
    failure.iter().for_each(|error| tell(&format!("error: {error:#}")));
    std::process::exit(failure.is_some().into())
}

fn raise_open_files() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(OPEN_FILES, |most| most.min(OPEN_FILES));
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}
