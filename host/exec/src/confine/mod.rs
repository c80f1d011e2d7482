//! Has the kernel hold a program to a [`Confinement`]: Landlock for files and signals, and seccomp for sockets and
//! whatever else reaches other processes. This module applies rules, and does not choose them.

#[cfg(target_os = "linux")]
mod files;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "linux")]
mod syscalls;

use std::path::PathBuf;

#[cfg(target_os = "linux")]
pub(crate) use self::linux::apply;
#[cfg(target_os = "linux")]
pub use self::linux::check;

/// What one confined program may touch. It also gets a temporary folder of its own and harmless devices such as
/// `/dev/null`, but no network. A path that does not exist is ignored.
#[derive(Clone, Debug, Default)]
pub struct Confinement {
    /// The files and folders that it may read and run in full, whatever `keep_out` says.
    pub read: Vec<PathBuf>,
    /// The folders that it may read and run, except for what `keep_out` names.
    pub read_filtered: Vec<PathBuf>,
    /// The real paths that are left out of `read_filtered`.
    pub keep_out: Vec<PathBuf>,
    /// The folders in which it may see names, but no content.
    pub list: Vec<PathBuf>,
    /// The folders that it may read and change.
    pub write: Vec<PathBuf>,
    /// The folders on its `PATH`.
    pub program_folders: Vec<PathBuf>,
}

/// Fails, with the reason, where this system cannot confine a command.
#[cfg(not(target_os = "linux"))]
pub fn check() -> anyhow::Result<()> {
    anyhow::bail!("confinement needs Linux")
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn apply(_: &mut std::process::Command, _: &Confinement, _: &std::path::Path) -> anyhow::Result<()> {
    check()
}

/// Turns the result of a raw system call into an error if it failed.
#[cfg(target_os = "linux")]
fn syscall_result(result: libc::c_long) -> std::io::Result<()> {
    if result < 0 { Err(std::io::Error::last_os_error()) } else { Ok(()) }
}
