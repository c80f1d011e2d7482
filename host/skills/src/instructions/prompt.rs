//! What the loop gets of instruction skills.

use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use toolkeep_core::text::one_line;
use toolkeep_core::{SkillSource, SkillText};

use super::Instructions;
use super::read::PAGE_CHARS;
use crate::Skills;
use crate::catalogue::Skill;

/// The catalogue's budget in the system prompt.
const MAX_BYTES: usize = 6000;
const LONGEST_DESCRIPTION: usize = 400;
const SHORTEST_DESCRIPTION: usize = 80;
const MAX_TRIGGERED: usize = 3;

/// The skills that the model may choose by itself.
fn offered(skills: &[Arc<Skill>]) -> impl Iterator<Item = (&Skill, &Instructions)> {
    let enabled = skills.iter().filter(|skill| skill.enabled);
    enabled.filter_map(|skill| Some((&**skill, skill.version.instructions.as_ref().filter(|own| !own.hidden)?)))
}

pub(crate) fn catalogue_text(skills: &[Arc<Skill>]) -> String {
    let usable: Vec<&Skill> =
        offered(skills).filter(|(_, own)| own.unavailable().is_none()).map(|(skill, _)| skill).collect();
    if usable.is_empty() {
        return String::new();
    }
    let mut text = "Skills. Before a task that one fits, load it with manage_skills read.".to_owned();
    let room = (MAX_BYTES / usable.len()).saturating_sub(40).clamp(SHORTEST_DESCRIPTION, LONGEST_DESCRIPTION);
    for (listed, skill) in usable.iter().enumerate() {
        let line = format!("\n- {}: {}", skill.name, one_line(&skill.version.description, room));
        if text.len() + line.len() > MAX_BYTES {
            return format!(
                "{text}\nThere are {} more: find them with manage_skills list and a query.",
                usable.len() - listed
            );
        }
        text += &line;
    }
    text
}

#[async_trait]
impl SkillSource for Skills {
    async fn catalogue(&self) -> Result<Arc<str>> {
        Ok(if self.is_enabled() { self.current().await?.prompt() } else { "".into() })
    }

    async fn called_for(&self, message: &str, max_chars: usize) -> Result<Vec<SkillText>> {
        let (current, mut words) = (self.current().await?, message.split_whitespace());
        let chosen: Vec<&Skill> = if words.next().is_some_and(|word| word.eq_ignore_ascii_case("/skill")) {
            self.check_enabled()?;
            let name = words.next().unwrap_or_default();
            ensure!(!name.is_empty(), "name a skill, as in /skill NAME what to do; /skills lists them");
            vec![current.catalogue.find(name)?]
        } else if self.is_enabled() {
            let message = message.to_lowercase();
            let triggered = offered(&current.catalogue.skills)
                .filter(|(_, own)| own.is_triggered_by(&message) && own.unavailable().is_none());
            triggered.map(|(skill, _)| skill).take(MAX_TRIGGERED).collect()
        } else {
            Vec::new()
        };
        let room = (max_chars / chosen.len().max(1)).min(PAGE_CHARS);
        chosen.iter().map(|skill| skill.read(&self.services, None, 0, room)).collect()
    }
}
