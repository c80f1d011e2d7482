//! Lists a folder.

use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_sdk::fs::{self, Kind};
use toolkeep_sdk::{Result, env};

const MAX_LISTED: usize = 1000;

/// List a folder (default: the workspace).
#[derive(Deserialize, JsonSchema)]
pub(crate) struct List {
    path: Option<String>,
}

pub(crate) fn list_files(args: List) -> Result<String> {
    let path = args.path.as_deref().unwrap_or_default();
    let entries = fs::read_dir(path)?;
    let line = |(name, kind): &(String, Kind)| match (kind, fs::metadata(&join(path, name))) {
        (Kind::Folder, _) => format!("{name}/"),
        (Kind::File, Ok(file)) => format!("{name} ({} bytes)", file.size),
        _ => name.clone(),
    };
    let mut lines: Vec<String> = entries.iter().take(MAX_LISTED).map(line).collect();
    match entries.len() {
        0 => lines.push("The folder is empty.".into()),
        count if count > MAX_LISTED => lines.push(format!("[and {} more]", count - MAX_LISTED)),
        _ => {}
    }
    let others: Vec<String> =
        fs::folders().into_iter().filter(|folder| Some(folder) != env("WORKSPACE").as_ref()).collect();
    if args.path.is_none() && !others.is_empty() {
        lines.push(format!("[Also granted: {}]", others.join(", ")));
    }
    Ok(lines.join("\n"))
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    match folder.trim_end_matches('/') {
        "" | "." => name.to_owned(),
        folder => format!("{folder}/{name}"),
    }
}
