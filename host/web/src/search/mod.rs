//! Search services. A refusal is always an error, so that it is never taken for a lack of results.

pub(crate) mod duckduckgo;
mod hit;
mod service;

pub use self::hit::{Hit, MAX_HITS};
pub use self::service::Service;
