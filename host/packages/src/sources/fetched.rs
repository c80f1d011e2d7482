//! The files that were fetched from a source, and picking one skill among them.

use anyhow::{Result, bail, ensure};
use toolkeep_core::text::one_line;

use crate::lock::{BUNDLED_PREFIX, INLINE_SOURCE};
use crate::names::{INSTRUCTIONS_FILE, SCRIPT_ENDING, skill_name};
use crate::package::{FileMode, Package};

const MAX_INLINE_SCRIPT_BYTES: usize = 64 << 10;
const MAX_CHOICES_NAMED: usize = 500;

/// The files at a source, which hold one skill or several.
pub struct Fetched {
    pub(super) package: Package,
    /// The source, as the lock file keeps it.
    pub(crate) source: String,
    /// An address that gives these very files again, where the source itself may change.
    pub(crate) pinned: Option<String>,
    /// The folder of the one skill that is meant, if its name was looked up in a collection.
    pub(super) meant: Option<String>,
}

/// One of the skills at a source.
pub struct Choice {
    /// Its folder within the source.
    pub folder: String,
    /// Its name, or its folder if it does not load.
    pub name: String,
    /// Its description, or why it does not load.
    description: String,
}

impl Choice {
    /// Its name and description on one line.
    pub fn headline(&self) -> String {
        format!("{}: {}", self.name, self.description)
    }
}

pub(crate) struct PickedSkill {
    pub(crate) package: Package,
    /// The skill's folder, if the source holds several skills.
    pub(crate) folder: Option<String>,
}

impl Fetched {
    /// Takes a skill that is given as the text of its `SKILL.md`. `name` serves if it states none.
    pub fn inline(name: &str, markdown: &str) -> Result<Self> {
        Self::from_text(name, INSTRUCTIONS_FILE.into(), markdown)
    }

    /// Takes a skill that is given as the source of its one script.
    pub fn script(name: &str, source: &str) -> Result<Self> {
        ensure!(
            source.len() <= MAX_INLINE_SCRIPT_BYTES,
            "the owner must be able to read it, so it holds at most {} KiB; split it",
            MAX_INLINE_SCRIPT_BYTES >> 10
        );
        let name = skill_name(name.trim_end_matches(SCRIPT_ENDING))?;
        Self::from_text(&name, format!("{name}{SCRIPT_ENDING}"), source)
    }

    fn from_text(name: &str, file: String, text: &str) -> Result<Self> {
        let mut package = Package::new(name);
        package.add(file, text.as_bytes(), FileMode::Plain)?;
        Ok(Self { package, source: INLINE_SOURCE.into(), pinned: None, meant: None })
    }

    pub(crate) fn is_bundled(&self) -> bool {
        self.source.starts_with(BUNDLED_PREFIX)
    }

    /// Lists the folder of each skill that the files hold. If they hold none, it is the top, which then says why.
    pub fn folders(&self) -> Vec<String> {
        if let Some(meant) = &self.meant {
            return vec![meant.clone()];
        }
        let folders: Vec<String> = self.package.skill_folders().into_iter().map(str::to_owned).collect();
        if folders.is_empty() { vec![String::new()] } else { folders }
    }

    /// Lists the skills that the files hold.
    pub fn choices(&self) -> Vec<Choice> {
        self.folders().iter().map(|folder| self.choice_at(folder)).collect()
    }

    fn choice_at(&self, folder: &str) -> Choice {
        match self.package.subfolder(folder).and_then(|package| package.metadata()) {
            Ok(metadata) => Choice {
                folder: folder.to_owned(),
                name: metadata.manifest.name,
                description: one_line(&metadata.manifest.description, 100),
            },
            Err(error) => Choice {
                folder: folder.to_owned(),
                name: one_line(folder, 100),
                description: one_line(&format!("{error:#}"), 200),
            },
        }
    }

    /// Picks the only skill, or else the one that `wanted` names by its folder or its name.
    pub(crate) fn pick(&self, wanted: Option<&str>) -> Result<PickedSkill> {
        let folders = self.package.skill_folders();
        if folders.len() < 2 {
            return Ok(PickedSkill { package: self.package.first_skill()?, folder: None });
        }
        let wanted = self.meant.as_deref().or(wanted);
        if let Some(folder) = folders.iter().find(|folder| Some(**folder) == wanted) {
            return Ok(PickedSkill { package: self.package.subfolder(folder)?, folder: Some(folder.to_string()) });
        }
        let choices: Vec<Choice> = folders.iter().map(|folder| self.choice_at(folder)).collect();
        let Some(Choice { folder, .. }) = wanted.and_then(|wanted| find_choice(&choices, wanted)) else {
            let lines: Vec<String> = choices.iter().take(MAX_CHOICES_NAMED).map(Choice::headline).collect();
            bail!(
                "{} holds {} skills; pick one by its name (--skill NAME):\n  {}",
                self.source,
                choices.len(),
                lines.join("\n  ")
            );
        };
        Ok(PickedSkill { package: self.package.subfolder(folder)?, folder: Some(folder.clone()) })
    }
}

fn find_choice<'a>(choices: &'a [Choice], wanted: &str) -> Option<&'a Choice> {
    // The folder at an archive's top is often named after its version and so changes. Only the last part is compared.
    let last_part = |path: &str| skill_name(path.rsplit('/').next().unwrap_or(path)).ok();
    let wanted = last_part(wanted);
    let by_name = choices.iter().find(|choice| Some(&choice.name) == wanted.as_ref());
    by_name.or_else(|| choices.iter().find(|choice| last_part(&choice.folder) == wanted))
}
