//! `scheduler` and `health_probe`, and what they share.

mod folders;
mod health_probe;
mod operation;
mod probe_args;
mod recipient;
mod scheduler;
mod statistics;
mod task_args;
mod task_change;
mod task_draft;
mod task_source;
mod visible_jobs;

pub use self::folders::ungranted_folders;
pub(crate) use self::health_probe::HealthProbe;
pub(crate) use self::scheduler::Scheduler;
pub use self::task_draft::owners_chat;
