//! Has the kernel hold a program to a [`Confinement`]: Landlock for files and signals, and seccomp for sockets and
//! whatever else reaches other processes. This module applies rules, and does not choose them.

mod confinement;
#[cfg(target_os = "linux")]
mod files;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "linux")]
mod syscalls;

pub use self::confinement::Confinement;

#[cfg(target_os = "linux")]
pub(crate) use self::linux::apply;
#[cfg(target_os = "linux")]
pub use self::linux::check;

/// Fails, with the reason, where this system cannot confine a command.
#[cfg(not(target_os = "linux"))]
pub fn check() -> anyhow::Result<()> {
    anyhow::bail!("confinement needs Linux")
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn apply(_: &mut std::process::Command, _: &Confinement, _: &std::path::Path) -> anyhow::Result<()> {
    check()
}
