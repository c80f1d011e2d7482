//! Finds out how this system can confine, and chooses for each program.

use std::process::Stdio;
use std::sync::{LazyLock, Once};

use anyhow::{Result, bail, ensure};
use toolkeep_config::ProgramLimits;

use super::layout::Layout;
use super::plan::{Method, Plan};
use super::{landlock, limits};
use crate::confine::Confinement;

/// Only a trial tells, since a distribution or a container can refuse any one of the steps.
static NAMESPACES: LazyLock<Result<()>> = LazyLock::new(try_namespaces);

/// Starts the trial of namespaces on another thread, so that it runs while the caller works out what a program may touch.
pub(crate) fn start_trial() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| drop(std::thread::Builder::new().spawn(|| LazyLock::force(&NAMESPACES).is_ok())));
}

/// Fails, with the reason, where this system cannot confine a program.
pub fn check() -> Result<()> {
    choose(true).map(drop)
}

/// Says what is in force for a program that does work, or why nothing is.
pub fn describe(settings: &ProgramLimits) -> Result<String> {
    let method = match choose(false)? {
        Method::Namespaces => "namespaces and seccomp",
        Method::Landlock => {
            "Landlock and seccomp. This system gives its users no namespaces, so a program cannot listen on loopback, and \
             can change a granted repository's .git"
        }
    };
    let memory = limits::memory_mb(settings);
    let ProgramLimits { processes, disk_mb, .. } = settings;
    Ok(format!("{method}. A program gets {memory} MB of memory, {processes} processes and {disk_mb} MB of disk"))
}

/// Work goes better in namespaces, which give it a loopback and a `/tmp`. A program that only reads should see the
/// machine as it is, with the true owners of files.
pub(super) fn choose(only_reads: bool) -> Result<Method> {
    if only_reads && landlock::is_available() {
        return Ok(Method::Landlock);
    }
    match &*NAMESPACES {
        Ok(()) => Ok(Method::Namespaces),
        Err(_) if landlock::is_available() => Ok(Method::Landlock),
        Err(why) => {
            tracing::debug!("namespaces cannot be used: {why:#}");
            bail!("this system has neither Landlock as in Linux 6.2 nor namespaces for its users")
        }
    }
}

fn try_namespaces() -> Result<()> {
    let temporary = tempfile::tempdir()?;
    let real = temporary.path().canonicalize()?;
    let layout = Layout::of(&Confinement::default(), &real)?;
    let plan = Plan { method: Method::Namespaces, dir: "/".into(), layout, temporary: real, ..Plan::default() };
    let output = plan.into_command(None)?.stdin(Stdio::null()).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}
