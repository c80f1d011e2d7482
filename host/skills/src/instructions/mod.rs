//! Instruction skills: `SKILL.md`, the catalogue in the prompt, and loading their text.

mod beside;
mod front_matter;
mod prompt;
mod read;

use std::os::unix::fs::PermissionsExt;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolkeep_core::text::one_line;

use self::front_matter::FrontMatter;
pub(crate) use self::prompt::catalogue_text;

const MAX_BYTES: usize = 4 << 20;
const MAX_LISTED: usize = 64;

/// What a `SKILL.md` says about its skill.
pub(crate) struct SkillMd {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) description: String,
    pub(crate) instructions: Instructions,
    pub(crate) warning: Option<String>,
}

/// When a skill's instructions apply. `allowed-tools` is not among this: it waives no approval.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Instructions {
    pub(crate) file: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) triggers: Vec<String>,
    /// Only `/skill` loads it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) hidden: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    needs: Vec<Need>,
}

/// OpenClaw's requirements.
#[derive(Clone, Debug, Deserialize, Serialize)]
enum Need {
    /// Any one of these.
    Program(Vec<String>),
    Variable(String),
    System(Vec<String>),
}

impl SkillMd {
    pub(crate) fn parse(file: &str, text: &str) -> Result<Self> {
        ensure!(text.len() <= MAX_BYTES, "it is larger than the limit of {} MiB", MAX_BYTES >> 20);
        let (front, _) = FrontMatter::split(text)?;
        let metadata = front.yaml("metadata");
        // OpenClaw has had three names, and its skills carry any of them.
        let openclaw =
            ["openclaw", "clawdbot", "clawdis"].iter().find_map(|name| metadata.get(name)).unwrap_or(&Value::Null);
        let requires = &openclaw["requires"];
        let mut needs: Vec<Need> = words(&requires["bins"]).into_iter().map(|name| Need::Program(vec![name])).collect();
        needs.extend(words(&requires["env"]).into_iter().map(Need::Variable));
        needs.extend(Some(words(&requires["anyBins"])).filter(|names| !names.is_empty()).map(Need::Program));
        needs.extend(Some(words(&openclaw["os"])).filter(|names| !names.is_empty()).map(Need::System));

        let is_unread = metadata.as_str().is_some_and(|text| text.contains("requires"));
        let warning =
            is_unread.then(|| "its `metadata` is neither YAML nor JSON, so what it requires is not checked".into());

        let mut triggers = words(&front.yaml("triggers"));
        triggers.iter_mut().for_each(|trigger| *trigger = trigger.to_lowercase());
        let hidden = front.text("disable_model_invocation").eq_ignore_ascii_case("true");
        let version = Some(front.text("version")).filter(|version| !version.is_empty());
        let mut description = front.text("description");
        // aidaemon needs none.
        if description.is_empty() && !triggers.is_empty() {
            description = format!("Use for: {}", triggers.join(", "));
        }
        Ok(Self {
            name: front.text("name"),
            version: version.or_else(|| words(&metadata["version"]).pop()).unwrap_or_default(),
            description,
            instructions: Instructions { file: file.to_owned(), triggers, hidden, needs },
            warning,
        })
    }
}

/// Whether the front matter of a Markdown file is a skill's, or may be meant for one. That of a page on a site is not.
pub(crate) fn claims_to_be_a_skill(text: &str) -> bool {
    let Ok((front, _)) = FrontMatter::split(text) else { return true };
    let has = |key: &str| !front.text(key).is_empty();
    has("name") || has("triggers") || has("description") && !has("title")
}

/// The items of a list, or of one string with commas.
fn words(value: &Value) -> Vec<String> {
    let items: Vec<String> = match value {
        Value::Array(items) => items.iter().flat_map(words).collect(),
        Value::String(text) => text.split([',', '\n']).map(|word| one_line(word, 100)).collect(),
        Value::Number(number) => vec![number.to_string()],
        _ => Vec::new(),
    };
    items.into_iter().filter(|word| !word.is_empty()).take(MAX_LISTED).collect()
}

impl Instructions {
    /// Why the skill cannot be followed on this machine.
    pub(crate) fn unavailable(&self) -> Option<String> {
        self.needs.iter().find_map(|need| match need {
            Need::Program(names) if !names.iter().any(|name| is_on_path(name)) => {
                Some(format!("it needs the program {}, which is not on PATH", names.join(" or ")))
            }
            Need::Variable(name) if std::env::var_os(name).is_none() => {
                Some(format!("it needs the variable {name}, which is not set"))
            }
            Need::System(names)
                if !names.iter().any(|name| name.replace("darwin", "macos") == std::env::consts::OS) =>
            {
                Some(format!("it is for {} only", names.join(" or ")))
            }
            _ => None,
        })
    }

    /// Whether `message`, in lower case, holds one of the triggers as whole words.
    fn is_triggered_by(&self, message: &str) -> bool {
        // Scripts without spaces have no edges to their words.
        let joins = |a: Option<char>, b: Option<char>| {
            [a, b].iter().all(|c| c.is_some_and(|c| c.is_alphanumeric() && c < '\u{e00}'))
        };
        self.triggers.iter().any(|trigger| {
            message.match_indices(trigger.as_str()).any(|(start, _)| {
                let (before, after) =
                    (message[..start].chars().next_back(), message[start + trigger.len()..].chars().next());
                !joins(before, trigger.chars().next()) && !joins(trigger.chars().next_back(), after)
            })
        })
    }
}

fn is_on_path(program: &str) -> bool {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let mut found = std::env::split_paths(&folders).filter_map(|folder| folder.join(program).metadata().ok());
    found.any(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
