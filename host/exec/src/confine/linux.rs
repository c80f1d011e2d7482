//! Puts a child process under all the restrictions, between its fork and its exec.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};

use super::mounts::Mounts;
use super::{Confinement, files, syscalls};

/// Fails, with the reason, where this system cannot confine a command.
pub fn check() -> Result<()> {
    files::empty().ok().context("confinement needs Landlock as in Linux 6.12 or later, which this system lacks")?;
    syscalls::Filters::new().map(drop)
}

/// If any restriction cannot be set, starting `command` fails.
#[expect(unsafe_code)]
pub(crate) fn apply(command: &mut Command, confinement: &Confinement, temporary: &Path) -> Result<()> {
    let (ruleset, filters) = (files::ruleset(confinement, temporary)?, syscalls::Filters::new()?);
    let (workspace, dir) = (&confinement.places.workspace, command.get_current_dir().context("it has no folder")?);
    let mounts = confinement.writes_workspace.then(|| Mounts::new([workspace, temporary], dir)).transpose()?;
    let restrict = move || {
        // Landlock does not cover a file's mode, owner or times. Read-only mounts do, and else a filter.
        let is_mounted = mounts.as_ref().is_some_and(|mounts| mounts.enter().is_ok());
        let none = CapabilitySet::empty();
        set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
        set_no_new_privs(true)?;
        // SAFETY: both calls take numbers only, and the ruleset's descriptor is open.
        unsafe {
            succeeded(libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC))?;
            succeeded(libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0))?;
        }
        filters.install(!is_mounted)
    };
    // SAFETY: all that `restrict` needs was made above. It only makes system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(restrict) };
    Ok(())
}

pub(super) fn succeeded(result: libc::c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
