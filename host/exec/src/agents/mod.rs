//! Other agents' command lines.

mod agent;
mod answer;
mod trust;

pub use self::agent::{Agent, installed};
pub use self::answer::{Answer, activity, answer};
pub use self::trust::{TRUST_VARIABLE, trust_remedy};
