//! What a path held at one time. The serialised form is part of the database's format.

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum State {
    /// A file, whose content is kept under its digest.
    File {
        digest: String,
        mode: u32,
    },
    /// A file that was too large to keep, or could not be read.
    Unkept {
        stamp: String,
    },
    Link {
        target: Vec<u8>,
    },
    Folder,
}

impl State {
    pub(crate) fn digest(&self) -> Option<&str> {
        if let Self::File { digest, .. } = self { Some(digest) } else { None }
    }
}

impl ToSql for State {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(serde_json::json!(self).to_string().into())
    }
}

impl FromSql for State {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map_err(FromSqlError::other)
    }
}
