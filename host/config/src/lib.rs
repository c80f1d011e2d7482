//! The home folder, `config.toml`, secrets, and how files that people write are read.

mod agent;
mod aidaemon;
mod check;
pub mod edit;
pub mod files;
mod home;
mod inbox;
mod keychain;
mod load;
pub mod look_alike;
mod mcp;
mod prices;
mod provider;
mod schedule;
mod secrets;
mod sections;
pub mod toml_file;
mod unattended;
mod variables;
mod zone;

pub use agent::{Agent, Toolset};
pub use check::check_base_url;
pub use home::{Home, MAX_INSTRUCTIONS_BYTES, expand_tilde};
pub use inbox::Files;
pub use keychain::store_in_keychain;
pub use load::{Loaded, Uses};
pub use mcp::McpServer;
pub use prices::Price;
pub use provider::*;
pub use schedule::{Schedule, date_in_words, parse_since};
pub use secrets::{Listed, Secrets, check_secret_name, new_token};
pub use sections::*;
pub use unattended::*;
pub use zone::{time_zone, typed_time_zone};
