//! The keys of a `SKILL.md` that toolkeep uses.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use toolkeep_setup::Setup;

use super::front_matter::{FrontMatter, list_items};
use super::requirements::Requirement;
use crate::permissions::check_key_name;

/// No larger `SKILL.md` is read.
pub const MAX_BYTES: usize = 4 << 20;

/// What a `SKILL.md` says about its skill.
pub(crate) struct SkillMd {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) description: String,
    pub(crate) instructions: Instructions,
    pub(crate) warning: Option<String>,
}

/// When a skill's instructions apply. The key `allowed-tools` is not kept, since it waives no approval.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Instructions {
    /// The name of the file.
    pub file: String,
    /// The words that load the instructions, in lower case.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub triggers: Vec<String>,
    /// Whether only `/skill` loads them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
    #[serde(rename = "needs", skip_serializing_if = "Vec::is_empty")]
    requirements: Vec<Requirement>,
}

impl Instructions {
    /// Says why `skill` cannot be followed on this machine, if it cannot.
    pub fn unavailable(&self, setup: &Setup, skill: &str) -> Option<String> {
        self.requirements.iter().find_map(|requirement| requirement.why_unmet(setup, skill))
    }

    /// The variables that it requires and that the owner can give it as keys.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &String> {
        self.requirements.iter().filter_map(|requirement| match requirement {
            Requirement::Variable(name) if check_key_name(name).is_ok() => Some(name),
            _ => None,
        })
    }
}

impl SkillMd {
    pub(crate) fn parse(file: &str, text: &str) -> Result<Self> {
        ensure!(text.len() <= MAX_BYTES, "it is larger than the limit of {} MiB", MAX_BYTES >> 20);
        let (front, _) = FrontMatter::split(text)?;
        let metadata = front.yaml("metadata");
        let triggers: Vec<String> =
            list_items(&front.yaml("triggers")).iter().map(|item| item.to_lowercase()).collect();

        let mut version = front.text("version");
        if version.is_empty() {
            version = list_items(&metadata["version"]).pop().unwrap_or_default();
        }
        // A skill that was written for aidaemon may have triggers and no description.
        let mut description = front.text("description");
        if description.is_empty() && !triggers.is_empty() {
            description = format!("Use for: {}", triggers.join(", "));
        }
        let mut warning = None;
        if metadata.as_str().is_some_and(|unparsed| unparsed.contains("requires")) {
            warning = Some("its `metadata` is neither YAML nor JSON, so what it requires is not checked".into());
        }

        let instructions = Instructions {
            file: file.to_owned(),
            triggers,
            hidden: front.text("disable_model_invocation").eq_ignore_ascii_case("true"),
            requirements: Requirement::all_in(&metadata),
        };
        Ok(Self { name: front.text("name"), version, description, instructions, warning })
    }
}

/// Returns the text of a `SKILL.md` after its front matter.
pub fn body(text: &str) -> Result<&str> {
    let (_, body) = FrontMatter::split(text)?;
    Ok(body)
}

/// Whether the front matter of a Markdown file is a skill's, or may be meant for one. That of a web page is not.
pub(crate) fn claims_to_be_a_skill(text: &str) -> bool {
    let Ok((front, _)) = FrontMatter::split(text) else { return true };
    let has = |key: &str| !front.text(key).is_empty();
    has("name") || has("triggers") || (has("description") && !has("title"))
}

/// Whether the front matter says where the skill came from in the words that aidaemon writes into each that it saves.
pub(crate) fn is_written_by_aidaemon(text: &str) -> bool {
    let Ok((front, _)) = FrontMatter::split(text) else { return false };
    let says = |key: &str, words: &[&str]| words.contains(&front.text(key).to_lowercase().as_str());
    says("origin", &["custom", "contrib"])
        || says("source", &["url", "inline", "auto", "registry", "docs", "openapi", "graphql_introspection"])
}
