//! The servers under `[mcp]`, and their tools.

mod connection;
mod errors;
mod http;
mod keeper;
mod launch;
mod listing;
mod page;
mod result;
mod schema;
mod server;
mod servers;
mod tool;

pub use self::servers::{Need, Servers};
