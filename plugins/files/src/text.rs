//! Reads and writes one text file.

use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_sdk::{Result, fs};

use crate::content::Content;

const MAX_READ_BYTES: usize = 1 << 20;
const DEFAULT_LINES: usize = 2000;

/// Read a text file. Relative paths are in the workspace.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Read {
    path: String,
    /// First line, from 1
    offset: Option<usize>,
    /// Lines
    limit: Option<usize>,
}

pub(crate) fn read_file(Read { path, offset, limit }: Read) -> Result<String> {
    let content = Content::load(&path).map_err(|why| why.explain(&path))?;
    let total = content.lines().count();
    let start = offset.unwrap_or(1).max(1) - 1;
    if start > 0 && start >= total {
        return Err(format!("the file has only {total} lines").into());
    }
    let mut shown = Vec::new();
    let mut room = MAX_READ_BYTES;
    for (line, _) in content.lines().skip(start).take(limit.unwrap_or(DEFAULT_LINES).max(1)) {
        match room.checked_sub(line.len() + 1) {
            Some(left) => room = left,
            None if shown.is_empty() => {
                return Err("that line is longer than 1 MiB; search_files shows the part around a match".into());
            }
            None => break,
        }
        shown.push(line);
    }
    Ok(match start + shown.len() {
        end if end < total => format!("{}\n[Lines {} to {end} of {total}]", shown.join("\n"), start + 1),
        _ => shown.join("\n"),
    })
}

/// Save text to a file, creating or overwriting it.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Write {
    path: String,
    content: String,
}

pub(crate) fn write_file(Write { path, content }: Write) -> Result<String> {
    if let Some((folder, _)) = path.rsplit_once('/') {
        fs::create_dir_all(folder)?;
    }
    fs::write(&path, &content)?;
    Ok(format!("Wrote {} bytes to {path}.", content.len()))
}
