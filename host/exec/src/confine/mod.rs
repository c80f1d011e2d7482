//! Has the kernel hold a program to a [`Confinement`]. This module applies rules, and does not choose them.

mod confinement;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod unsupported;

pub use self::confinement::Confinement;
#[cfg(target_os = "linux")]
pub(crate) use self::linux::{can_show_names_alone, command, start_trial};
#[cfg(target_os = "linux")]
pub use self::linux::{check, describe, run_warden, seal};
#[cfg(not(target_os = "linux"))]
pub(crate) use self::unsupported::{can_show_names_alone, command, start_trial};
#[cfg(not(target_os = "linux"))]
pub use self::unsupported::{check, describe, run_warden, seal};
