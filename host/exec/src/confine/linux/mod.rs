//! Confinement on Linux. toolkeep writes a [`plan`] and starts itself as a [`warden`], which restricts the program,
//! starts it and watches its limits. The restriction is by [`namespaces`] or by [`landlock`], and always by [`seccomp`].

mod landlock;
mod layout;
mod limits;
mod mediator;
mod members;
mod method;
mod mounts;
mod namespaces;
mod plan;
mod seal;
mod seccomp;
mod start;
mod syscall;
mod warden;

pub(crate) use self::landlock::is_available as can_show_names_alone;
pub(crate) use self::method::start_trial;
pub use self::method::{check, describe};
pub use self::seal::seal;
pub(crate) use self::start::command;
pub use self::warden::run_warden;
