//! Plans the skills. Each is installed as a stranger's: it is not trusted, and holds no grant.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use secrecy::SecretString;
use serde_json::Value;
use toolkeep_config::{expand_tilde, files};
use toolkeep_core::json::list;
use toolkeep_core::text::counted;
use toolkeep_memory::text_files_in;
use toolkeep_packages::{ChosenBy, GrantChange, Proposal, instructions, skill_name};

use super::leftovers::other_keys;
use super::openclaw::{OpenClaw, entries, text};
use super::plan::{Change, Planner};

const MAX_SKILLS: usize = 1000;
const SKILL_FILE: &str = "SKILL.md";

/// What has been seen so far.
#[derive(Default)]
struct Seen {
    names: BTreeSet<String>,
    /// The keys of `skills.entries` that belong to one of those skills.
    entry_keys: BTreeSet<String>,
}

pub(super) async fn plan(planner: &mut Planner<'_>) {
    let openclaw = planner.openclaw;
    let mut folders: Vec<PathBuf> = roots(openclaw).iter().flat_map(|root| skills_in(root)).collect();
    if folders.len() > MAX_SKILLS {
        planner.leave(&counted(folders.len() - MAX_SKILLS, "skill"), format!("an import takes {MAX_SKILLS} at most"));
        folders.truncate(MAX_SKILLS);
    }
    let mut seen = Seen::default();
    for folder in folders {
        let planned = plan_skill(planner, &folder, &mut seen).await;
        planner.leave_if_failed(&format!("The skill in {}", folder.display()), planned);
    }

    let used: Vec<&str> = seen.entry_keys.iter().map(String::as_str).collect();
    if let Some(keys) = other_keys(&openclaw.config["skills"]["entries"], &used) {
        planner.leave(&format!("{keys} in skills.entries"), "the skills that come with OpenClaw are not imported");
    }
}

/// The folders with skills. Of two skills with one name, that in the earlier folder holds.
fn roots(openclaw: &OpenClaw) -> Vec<PathBuf> {
    let mut roots = vec![openclaw.workspace.join("skills"), openclaw.workspace.join(".agents/skills")];
    if expand_tilde(Path::new("~/.openclaw")).canonicalize().is_ok_and(|usual| usual == openclaw.folder) {
        roots.push(expand_tilde(Path::new("~/.agents/skills")));
    }
    roots.extend([openclaw.folder.join("skills"), openclaw.agent_folder().join("workshop-skills")]);
    let extra = list(&openclaw.config["skills"]["load"]["extraDirs"]).iter().filter_map(text);
    roots.extend(extra.map(|written| openclaw.path(written)));
    roots
}

/// The folders under `root` that are skills. One at the top may be a link, as installers make them.
fn skills_in(root: &Path) -> Vec<PathBuf> {
    if root.join(SKILL_FILE).is_file() {
        return vec![root.into()];
    }
    let tops = root.read_dir().into_iter().flatten().flatten();
    let shown_tops = tops.filter(|top| !top.file_name().to_string_lossy().starts_with('.'));
    let files = shown_tops.flat_map(|top| text_files_in(&top.path(), &["md"]));
    let marks_a_skill = |file: &Path| file.file_name().is_some_and(|name| name.eq_ignore_ascii_case(SKILL_FILE));
    let mut folders: Vec<PathBuf> =
        files.filter(|(file, _)| marks_a_skill(file)).filter_map(|(file, _)| Some(file.parent()?.into())).collect();
    folders.sort();
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    folders
}

async fn plan_skill(planner: &mut Planner<'_>, folder: &Path, seen: &mut Seen) -> Result<()> {
    let openclaw = planner.openclaw;
    let packages = planner.app.packages();
    let source = folder.to_str().context("its path is not UTF-8")?.parse()?;
    let fetched = packages.fetch(&source, ChosenBy::Owner).await?;
    let name = fetched.choices().into_iter().next().map(|choice| choice.name).unwrap_or_default();
    let title = format!("The skill {name}");
    let is_named = |written: &str| skill_name(written).is_ok_and(|own| own == name);

    let own_key = skill_key(folder);
    let is_own_entry = |key: &str| own_key.as_ref().map_or(is_named(key), |own| own == key);
    let entry = entries(&openclaw.config["skills"]["entries"]).find(|(key, _)| is_own_entry(key));
    seen.entry_keys.extend(entry.map(|(key, _)| key.clone()));
    let entry = entry.map_or(&Value::Null, |(_, entry)| entry);

    // A skill that does not load has no name, and its proposal says why.
    ensure!(
        name.is_empty() || seen.names.insert(name.clone()),
        "OpenClaw uses another skill named {name} in its place"
    );
    if packages.lock_entry(&name).is_ok() || packages.catalogue().await?.skills.iter().any(|own| own.name == name) {
        planner.keep(&title);
        return Ok(());
    }

    let mut proposal = packages.propose_install(&fetched, None).await?;
    let mut notes = Vec::new();
    let keys = keys_for(planner, &proposal, entry, &mut notes)?;
    proposal.revoke(&GrantChange::default())?;

    let allowed = openclaw.agent_setting("skills").as_array();
    let is_allowed = allowed.is_none_or(|names| names.iter().filter_map(text).any(is_named));
    if entry["enabled"] == false || !is_allowed {
        proposal.set_enabled(false);
        notes.push("It stays disabled.".into());
    }
    let summary = proposal.summary()?;
    if !summary.not_granted.is_empty() {
        let wishes = counted(summary.not_granted.len(), "permission");
        notes.push(format!("It asks for {wishes}. To see and give them: toolkeep skill grant {name}"));
    }
    if !summary.signs.is_empty() {
        notes.push(format!("It has signs of a bad skill. To see them: toolkeep skill vet {}", folder.display()));
    }
    planner.add(&format!("{title}, not trusted"), notes, Change::Skill(Box::new(proposal), keys));
    Ok(())
}

/// The key under which `skills.entries` has the skill in `folder`, if its metadata gives another than its name.
fn skill_key(folder: &Path) -> Option<String> {
    let content = files::read_text(&folder.join(SKILL_FILE), instructions::MAX_BYTES as u64).ok()??;
    let body = instructions::body(&content).ok()?;
    let (_, rest) = content.strip_suffix(body)?.split_once("skillKey")?;
    rest.split(|c: char| c.is_whitespace() || "\"':,}".contains(c)).find(|word| !word.is_empty()).map(Into::into)
}

/// The keys that the skill requires and that its `entry` in OpenClaw's config has. It sees none until that is granted.
fn keys_for(
    planner: &mut Planner<'_>,
    proposal: &Proposal,
    entry: &Value,
    notes: &mut Vec<String>,
) -> Result<Vec<(String, SecretString)>> {
    let mut required = proposal.missing_secrets()?;
    required.retain(|secret| secret.host.is_none());
    let without_value = required.iter().filter(|secret| entry["env"].get(&secret.name).is_none()).count();
    let skill = proposal.name();

    let mut keys = Vec::new();
    let mut used = vec!["enabled"];
    for secret in &required {
        let name = &secret.name;
        // `apiKey` does not say which variable it is for, so it is taken only where one alone is left.
        let setting = match entry["env"].get(name) {
            Some(setting) => setting,
            None if without_value == 1 => {
                used.push("apiKey");
                &entry["apiKey"]
            }
            None => continue,
        };
        let value = planner.openclaw.secret(setting);
        if let Some(value) = planner.leave_if_failed(&format!("The key {name} of the skill {skill}"), value).flatten() {
            planner.protect(&value);
            notes.push(format!("Its key {name} is stored."));
            keys.push((name.clone(), value.into()));
        }
    }

    let required_names: Vec<&str> = required.iter().map(|secret| secret.name.as_str()).collect();
    used.push("env");
    for unused in [other_keys(entry, &used), other_keys(&entry["env"], &required_names)].into_iter().flatten() {
        let why = format!("`toolkeep skill grant {skill} --key NAME` gives its scripts a variable");
        planner.leave(&format!("{unused} in the settings of the skill {skill}"), why);
    }
    Ok(keys)
}
