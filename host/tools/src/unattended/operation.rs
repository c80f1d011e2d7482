//! The actions that `scheduler` and `health_probe` both have.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Operation {
    Create,
    List,
    Update,
    Delete,
    Pause,
    Resume,
    Run,
    History,
}
