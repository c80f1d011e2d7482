//! A skill's text, or one of its files, a page at a time.

use anyhow::{Context, Result, bail, ensure};
use toolkeep_config::files;
use toolkeep_core::text::head;
use toolkeep_core::{Mark, SkillText};
use toolkeep_packages::instructions::body;
use toolkeep_packages::{Skill, is_script};
use toolkeep_setup::Setup;

use super::beside;

/// With its note, a page stays under the length at which the loop clips a result.
pub(super) const PAGE_CHARS: usize = 15_000;
/// What OpenClaw and Claude Code write for the skill's folder.
const FOLDER_NAMES: [&str; 2] = ["{baseDir}", "${CLAUDE_SKILL_DIR}"];

pub(super) fn read_page(
    skill: &Skill,
    setup: &Setup,
    file: Option<&str>,
    offset: usize,
    chars: usize,
) -> Result<SkillText> {
    let (name, entry) = (&skill.name, skill.entry()?);
    ensure!(skill.enabled, "the skill {name} is disabled; `toolkeep skill enable {name}` switches it on");
    let place = entry.short_folder(name, setup);
    let folder = place.as_deref().filter(|place| place.is_dir());
    let text = match (file, &skill.version.instructions, folder) {
        (Some(file), _, Some(folder)) => beside::read(folder, file)?,
        (Some(_), _, None) => bail!("the skill {name} has no other files"),
        (None, None, _) => {
            let package = entry.package(name, setup)?;
            let script = package.plugins().find(|(file, _)| is_script(file));
            let (file, bytes) = script.with_context(|| format!("the skill {name} has no instructions, only tools"))?;
            files::decode(bytes, file.as_ref())?
        }
        (None, Some(instructions), _) => {
            if let Some(why) = instructions.unavailable() {
                bail!("the skill {name} is unavailable: {why}");
            }
            let package = entry.package(name, setup)?;
            let text = package.instructions()?.unwrap_or_default().1;
            let base = place.clone().unwrap_or_default();
            let base = if base.is_file() { base.parent().unwrap_or(&base) } else { &base }.to_string_lossy();
            let body = FOLDER_NAMES.iter().fold(body(&text)?.to_owned(), |body, name| body.replace(name, &base));
            // The note comes first, since the model may never ask for a long text's last page.
            folder.map(|folder| beside::note(folder, &instructions.file)).unwrap_or_default() + &body
        }
    };

    let total = text.chars().count();
    ensure!(offset <= total, "the offset is past the end, which is at {total} characters");
    let mut page = head(&text[head(&text, offset).len()..], chars).trim_end().to_owned();
    if offset + chars < total {
        page += &format!(
            "\n[{total} characters in all; manage_skills read with {}offset {} gives more.]",
            if file.is_some() { "the same file and " } else { "" },
            offset + chars
        );
    }
    let mark = (!entry.trusted).then(|| Mark::new(format!("the skill {name}")));
    Ok(SkillText { name: name.clone(), text: page, mark })
}
