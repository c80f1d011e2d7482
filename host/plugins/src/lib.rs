//! Runs installed components and scripts as tools, event sources and channels, in the sandbox and with the grants
//! that the lock file gives them.

mod base_host;
mod callback_store;
mod canned;
mod channel;
mod documents;
mod effects;
mod engine;
mod events;
mod fetch;
mod files;
mod host;
mod inspector;
mod installed;
mod loader;
mod mail;
mod plugins;
mod prune;
mod reads;
mod recordings;
mod remedies;
mod runtime;
mod saved;
mod script;
mod setup;
mod sign_ins;
mod snippet;
mod sql;
mod steps;
mod testing;
mod tool;

pub use crate::channel::{ChannelClient, ChannelPlugin, SocketGrant};
pub use crate::events::EventSource;
pub use crate::files::{how_to_reach, inbox_of};
pub use crate::loader::Loader;
pub use crate::plugins::Plugins;
pub use crate::saved::{SAVED_FOLDER, SavedFiles};
pub use crate::snippet::EarlierResults;
pub use crate::sql::run_sql;
pub use crate::testing::CaseResult;
