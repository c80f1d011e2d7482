//! What every other crate builds on: the [`Tool`] trait, messages, and the traits that would
//! otherwise make dependency cycles. Nothing here does I/O.

mod actions;
mod approval;
mod context;
pub mod deadline;
mod effects;
mod message;
pub mod model;
pub mod names;
mod outcome;
mod private_hosts;
mod redact;
mod skill;
pub mod text;
mod tool;
mod typed;

pub use actions::ActionParameters;
pub use approval::{Answer, Approver, Denied, Leave, Question};
pub use context::{Caller, Context, Dispatch, Nested, Origin, Unattended};
pub use effects::{Approval, Effects};
pub use message::{Echo, Image, Mark, Message, Role, ToolCall};
pub use outcome::{Attachment, FollowUp, Outcome, RefusedHost, Report, Status};
pub use private_hosts::PrivateHosts;
pub use redact::{PLACEHOLDER, Redactor, StreamRedactor};
pub use skill::{SkillSource, SkillText};
pub use tool::{Provenance, Tool, ToolSource, function_schema, parameters_of};
pub use typed::{Builtin, schema_for};

/// The SHA-256 of `bytes`, in lower-case hex.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    use sha2::Digest;
    hex::encode(sha2::Sha256::digest(bytes))
}
