//! `toolkeep service`: hands `toolkeep run` to the system's service manager.

mod command;
mod control;
mod definition;
mod launchd;
mod systemd;

pub(crate) use self::command::{Command, run};
