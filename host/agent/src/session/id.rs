//! The names of sessions.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Result, ensure};

const MAX_ID_CHARS: usize = 128;

/// The name of a session.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SessionId(Arc<str>);

impl SessionId {
    /// A name that no session has yet.
    pub fn fresh() -> Self {
        Self(std::iter::repeat_with(|| fastrand::digit(36)).take(12).collect::<String>().into())
    }

    /// The name as text.
    pub fn name(&self) -> &Arc<str> {
        &self.0
    }
}

impl FromStr for SessionId {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let fits = (1..=MAX_ID_CHARS).contains(&name.chars().count()) && !name.contains(char::is_control);
        ensure!(fits, "a session's name is 1 to {MAX_ID_CHARS} printable characters");
        Ok(Self(name.into()))
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
