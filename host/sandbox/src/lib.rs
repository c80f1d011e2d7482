//! Runs a stranger's WebAssembly component so that it touches only what it was granted.
//!
//! A [`Sandbox`] compiles a component into a [`Plugin`]. Each call of a plugin gets a fresh instance
//! with the [`Grants`] that the call is given, and nothing else: no files, network, environment or
//! sockets. `examples/embed.rs` shows the whole of it.

mod binary;
mod budget;
mod call;
mod callbacks;
mod capabilities;
mod compile;
mod engine;
mod error;
mod exports;
mod grants;
mod host;
mod http_client;
mod instance;
mod layout;
mod limits;
mod options;
mod plugin;
mod runtime;
mod sandbox;
mod state;
mod ticker;
mod tokens;
mod trap;

pub use toolkeep_core::ImapPart;
pub use toolkeep_net::SecretAddress;

pub use crate::binary::{embedded_manifest, interfaces};
pub use crate::compile::run_compiler;
pub use crate::error::Error;
pub use crate::exports::ToolInfo;
pub use crate::grants::{Grants, SecretPlace};
pub use crate::host::{Act, Denial, Host, HostError, Store, only_reads};
pub use crate::http_client::Fetched;
pub use crate::limits::Limit;
pub use crate::options::Options;
pub use crate::plugin::Plugin;
pub use crate::sandbox::Sandbox;
