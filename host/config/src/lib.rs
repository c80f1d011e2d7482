//! The home folder, `config.toml`, and how files that people write are read.

mod agent;
mod aidaemon;
mod check;
pub mod edit;
pub mod files;
mod home;
mod inbox;
mod load;
pub mod look_alike;
mod mcp;
mod prices;
mod provider;
mod schedule;
mod sections;
pub mod toml_file;
mod unattended;
mod variables;
mod zone;

pub use agent::{Agent, Toolset};
pub use aidaemon::KEYCHAIN_NAMES;
pub use check::check_base_url;
pub use home::{Home, MAX_INSTRUCTIONS_BYTES, expand_tilde};
pub use inbox::Files;
pub use load::{Loaded, Reference, Uses};
pub use mcp::McpServer;
pub use prices::Price;
pub use provider::*;
pub use schedule::{Schedule, date_in_words, parse_since};
pub use sections::*;
pub use unattended::*;
pub use zone::{time_zone, typed_time_zone};
