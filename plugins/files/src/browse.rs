//! Whole folders.

use regex_lite::RegexBuilder;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_sdk::fs::{self, Kind};
use toolkeep_sdk::{Result, env};

use crate::place::{Access, locate};
use crate::text::load;

const MAX_LISTED: usize = 1000;
const MAX_MATCHES: usize = 200;
const MAX_SEARCHED_FILES: usize = 20_000;
const MAX_LINE_CHARS: usize = 300;
/// Not searched unless the search starts in them.
const GENERATED: [&str; 4] = [".git", "node_modules", "__pycache__", ".venv"];

/// List a folder (default: the workspace).
#[derive(Deserialize, JsonSchema)]
pub(crate) struct List {
    path: Option<String>,
}

pub(crate) fn list_files(args: List) -> Result<String> {
    let path = locate(args.path.as_deref().unwrap_or_default(), Access::Read)?;
    let entries = fs::read_dir(&path)?;
    let line = |(name, kind): &(String, Kind)| match (kind, fs::metadata(&join(&path, name))) {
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

/// Search file names and contents under a folder, ignoring case.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Search {
    query: String,
    path: Option<String>,
    regex: Option<bool>,
}

pub(crate) fn search_files(args: Search) -> Result<String> {
    let root = locate(args.path.as_deref().unwrap_or_default(), Access::Read)?;
    let compile = || RegexBuilder::new(&args.query).case_insensitive(true).build();
    let (pattern, plain) = ((args.regex == Some(true)).then(compile).transpose()?, args.query.to_lowercase());
    let is_match = |text: &str| {
        pattern.as_ref().map_or_else(|| text.to_lowercase().contains(&plain), |pattern| pattern.is_match(text))
    };

    let mut pending = vec![(fs::metadata(&root)?.kind, root)];
    let (mut found, mut searched) = (Vec::new(), 0);
    while let Some((kind, path)) = pending.pop() {
        if kind == Kind::Folder {
            let entries = fs::read_dir(&path).unwrap_or_default().into_iter().rev();
            let entries = entries.filter(|(name, kind)| *kind != Kind::Other && !GENERATED.contains(&&**name));
            pending.extend(entries.map(|(name, kind)| (kind, join(&path, &name))));
            continue;
        }
        if path.rsplit('/').next().is_some_and(is_match) {
            found.push(path.clone());
        }
        let text = load(&path).unwrap_or_default();
        let lines = text.trim_start_matches('\u{feff}').lines().zip(1..).filter(|(line, _)| is_match(line));
        found.extend(lines.take(MAX_MATCHES + 1).map(|(line, number)| {
            format!("{path}:{number}: {}", line.trim().chars().take(MAX_LINE_CHARS).collect::<String>())
        }));
        searched += 1;
        if found.len() > MAX_MATCHES || searched == MAX_SEARCHED_FILES {
            found.truncate(MAX_MATCHES);
            found.push("[Stopped early; narrow the query or the path]".into());
            break;
        }
    }
    Ok(if found.is_empty() { "Nothing matches.".into() } else { found.join("\n") })
}

fn join(folder: &str, name: &str) -> String {
    match folder.trim_end_matches('/') {
        "" | "." => name.to_owned(),
        folder => format!("{folder}/{name}"),
    }
}
