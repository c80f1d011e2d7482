//! The Model Context Protocol in both directions: the [`client`] of the servers in the config, and a
//! [`server`] for the installed plugins.

pub mod client;
mod protocol;
pub mod server;
