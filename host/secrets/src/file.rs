//! The format of `secrets.toml`, a file that only its owner can read.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use toolkeep_config::files;

const FORMAT: u32 = 1;
const MAX_FILE_BYTES: u64 = 8 << 20;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct File {
    version: u32,
    secrets: Vec<Entry>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) skill: Option<String>,
    pub(crate) host: Option<String>,
    pub(crate) value: String,
}

impl Entry {
    pub(crate) fn is(&self, name: &str, skill: Option<&str>) -> bool {
        self.name == name && self.skill.as_deref() == skill
    }
}

/// The secrets in the file `path`, which are none if it does not exist.
pub(crate) fn read(path: &Path) -> Result<Vec<Entry>> {
    let Some(text) = files::read_text(path, MAX_FILE_BYTES)? else {
        return Ok(Vec::new());
    };
    let path = path.display();
    // The parser's own message would quote a line, and so a secret.
    let file: File = toml::from_str(&text).map_err(|error| {
        let line = text[..error.span().unwrap_or_default().start].split('\n').count();
        anyhow!("{path}:{line}: damaged; repair that line, or remove the file and set the secrets again")
    })?;
    ensure!(file.version <= FORMAT, "{path} is from a later version of toolkeep; upgrade toolkeep");
    Ok(file.secrets)
}

pub(crate) fn write(path: &Path, secrets: Vec<Entry>) -> Result<()> {
    let text = toml::to_string(&File { version: FORMAT, secrets })?;
    files::write_atomic(path, text.as_bytes())
}
