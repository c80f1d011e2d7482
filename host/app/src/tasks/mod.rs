//! Tasks and probes as data, for a front end with lists and forms.
//!
//! What is read here is the owner's view. Every change is a call of `scheduler` or `health_probe`, so it has the same
//! checks, questions and audit record as one that the model makes.

mod changes;
mod check;
mod history;
mod views;

pub use self::changes::{JobControl, ProbeFields, TaskFields};
pub use self::history::{ProbeBucket, ProbeHistory, RunInfo};
pub use self::views::{EventChoice, JobState, ProbeInfo, TaskInfo};
pub use crate::webhooks::{NewWebhook, WebhookInfo};
