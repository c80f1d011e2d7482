//! The words that every other crate shares: messages, labels, what comes of a call, and the seam to a model provider.
//! Nothing here does I/O.

pub mod deadline;
mod digest;
mod imap;
pub mod json;
mod labels;
mod message;
pub mod model;
pub mod names;
mod outcome;
mod private_hosts;
mod rate;
mod redact;
mod schema;
mod skill;
pub mod text;
pub mod time;
mod web_key;

pub use digest::sha256;
pub use imap::ImapPart;
pub use labels::{Labels, Origin};
pub use message::{Echo, Image, Message, Role, ToolCall};
pub use outcome::{Attachment, Denied, FollowUp, OfferedFact, Outcome, RefusedHost, RefusedServerHost, Report, Status};
pub use private_hosts::PrivateHosts;
pub use rate::RateLimit;
pub use redact::{PLACEHOLDER, Redactor, StreamRedactor};
pub use schema::{function_schema, parameters_of, schema_for};
pub use skill::{SkillList, SkillSource, SkillText};
pub use web_key::WEB_KEY_PREFIX;
