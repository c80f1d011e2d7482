//! Shows how one version of a skill differs from another, a line for each difference.

use std::collections::BTreeMap;
use std::time::Duration;

use similar::TextDiff;
use toolkeep_config::files;

use crate::catalogue::Version;
use crate::names::is_script;
use crate::package::Package;
use crate::permissions::Access;

const MAX_FILES_NAMED: usize = 20;
/// A larger script is a bundle, which is only named, as a component is.
const MAX_SCRIPT_BYTES_SHOWN: usize = 64 << 10;

/// Lists a skill's version number, its abilities and its tools.
pub(crate) fn facts(version: &Version, access: &Access) -> Vec<String> {
    let mut facts = vec![format!("version {}", version.number)];
    facts.extend(access.abilities().iter().map(|ability| format!("can {ability}")));
    facts.extend(version.tools.iter().map(|tool| format!("has the tool {}: {}", tool.name, tool.description)));
    facts
}

/// Marks each fact that is gone with `-`, and each that is new with `+`.
pub(crate) fn of_facts(old: &[String], new: &[String]) -> Vec<String> {
    let removed = old.iter().filter(|fact| !new.contains(fact)).map(|fact| format!("- {fact}"));
    let added = new.iter().filter(|fact| !old.contains(fact)).map(|fact| format!("+ {fact}"));
    removed.chain(added).collect()
}

/// Names the files that differ, and compares the instructions and the scripts line by line.
pub(crate) fn of_files(old: &Package, new: &Package) -> Vec<String> {
    let mut lines = Vec::new();
    let paths = differing_paths(old, new);
    if paths.len() > MAX_FILES_NAMED {
        let more = paths.len() - MAX_FILES_NAMED;
        lines.push(format!("files: {} and {more} more", paths[..MAX_FILES_NAMED].join(", ")));
    } else if !paths.is_empty() {
        lines.push(format!("files: {}", paths.join(", ")));
    }

    let old_text = readable_text(old);
    let new_text = readable_text(new);
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&old_text, &new_text);
    let unified = diff.unified_diff().context_radius(1).missing_newline_hint(false).to_string();
    lines.extend(unified.lines().map(str::to_owned));
    lines
}

fn differing_paths<'a>(old: &'a Package, new: &'a Package) -> Vec<&'a str> {
    let old: BTreeMap<_, _> = old.files().collect();
    let new: BTreeMap<_, _> = new.files().collect();
    let changed = new.keys().filter(|path| old.get(*path) != new.get(*path));
    let removed = old.keys().filter(|path| !new.contains_key(*path));
    changed.chain(removed).copied().collect()
}

/// Joins the scripts and the instructions of `package`, which are the parts that an owner can read.
fn readable_text(package: &Package) -> String {
    let mut texts = Vec::new();
    for (name, bytes) in package.plugins() {
        if is_script(name)
            && bytes.len() <= MAX_SCRIPT_BYTES_SHOWN
            && let Ok(text) = files::decode(bytes, name.as_ref())
        {
            texts.push(text);
        }
    }
    if let Ok(Some((_, text))) = package.instructions() {
        texts.push(text);
    }
    texts.join("\n")
}
