//! A module for each command, with its arguments and the way that it shows its result.

pub(crate) mod approvals;
pub(crate) mod ask;
pub(crate) mod audit;
pub(crate) mod backup;
pub(crate) mod browser;
pub(crate) mod chat;
pub(crate) mod doctor;
pub(crate) mod import;
pub(crate) mod init;
pub(crate) mod login;
pub(crate) mod mcp;
pub(crate) mod memory;
pub(crate) mod run;
pub(crate) mod secret;
pub(crate) mod send;
pub(crate) mod service;
pub(crate) mod sessions;
pub(crate) mod skill;
pub(crate) mod tool;
pub(crate) mod undo;
pub(crate) mod usage;
pub(crate) mod web;
pub(crate) mod webhook;
