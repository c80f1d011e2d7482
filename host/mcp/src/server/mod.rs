//! `toolkeep mcp serve`: the installed plugins, for other agents.

mod call;
mod handler;
mod http;
mod offer;
mod result;
mod token;

pub use self::handler::Server;
pub use self::offer::CurrentGate;
pub use self::token::token;
