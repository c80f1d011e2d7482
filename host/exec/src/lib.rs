//! Other programs: how risky a shell command is, how one is confined, and the supervisor of commands,
//! agents, MCP servers, Chrome and the local model's server.

pub mod agents;
pub mod confine;
mod credentials;
pub mod environment;
pub mod git;
mod places;
mod presets;
mod process;
pub mod registries;
pub mod risk;
mod shell;
mod toolchains;

pub use credentials::without_credentials;
pub use places::Places;
pub use process::{Job, Launch, Running, Supervisor, TOKEN_VARIABLE as JOB_VARIABLE};
