//! The `toolkeep` binary. It reads the arguments, calls the `app` crate, and prints what comes back.

mod args;
mod commands;
mod dispatch;
mod internal;
mod logging;
mod reference;
mod terminal;

use std::io::{self, ErrorKind};

use anyhow::Result;
use clap::{CommandFactory, Parser};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::{Builder, Runtime};

use crate::args::Args;
use crate::terminal::{print_error, print_status};

/// More threads would only cost memory, since the work is mostly waiting, apart from plugins that compute.
const MAX_WORKERS: usize = 4;
/// An unoptimised build, which `make run` starts, takes over 1 MiB to install a skill.
const STACK_BYTES: usize = if cfg!(debug_assertions) { 8 << 20 } else { 2 << 20 };
/// This is enough for many plugins to hold all their handles at once.
const OPEN_FILES: u64 = 16_384;
const EXIT_WRONG_USAGE: i32 = 2;

fn main() {
    if let Some(result) = internal::run() {
        exit(result);
    }
    let Args { home, verbose, command } = Args::parse();
    // There is no command if only options were given, or TOOLKEEP_HOME is set, which clap counts as one.
    let Some(command) = command else {
        print_status(&Args::command().render_help().to_string());
        std::process::exit(EXIT_WRONG_USAGE)
    };
    logging::start(if verbose { tracing::Level::DEBUG } else { tracing::Level::INFO });
    raise_open_files_limit();
    let runtime = match build_runtime() {
        Ok(runtime) => runtime,
        Err(error) => exit(Err(error.into())),
    };
    // The command runs on a worker, where a turn hands over to its own tasks without waking another thread.
    let task = runtime.spawn(async { exit(dispatch::run_command(home, command).await) });
    // The task ends the process, so this returns only if it has panicked.
    exit(runtime.block_on(task).map_err(Into::into))
}

fn build_runtime() -> io::Result<Runtime> {
    let workers = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, MAX_WORKERS);
    Builder::new_multi_thread().worker_threads(workers).thread_stack_size(STACK_BYTES).enable_all().build()
}

/// Ends the process at once. Shutting the runtime down would cost milliseconds, or wait for a lookup that hangs.
fn exit(result: Result<()>) -> ! {
    let Err(error) = result else { std::process::exit(0) };
    // A broken pipe only means that whoever read the output, such as `head`, has had enough.
    if error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == ErrorKind::BrokenPipe) {
        std::process::exit(0)
    }
    print_error(&error);
    std::process::exit(1)
}

fn raise_open_files_limit() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(OPEN_FILES, |maximum| maximum.min(OPEN_FILES));
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}
