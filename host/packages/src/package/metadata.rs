//! Reads what a package says about itself: its manifest, its `SKILL.md` and its name.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use toolkeep_config::files;
use toolkeep_core::text::one_line;
use toolkeep_sandbox::embedded_manifest;

use super::contents::Package;
use crate::instructions::SkillMd;
use crate::manifest::Manifest;
use crate::names::{INSTRUCTIONS_FILE, MANIFEST_FILE, SCRIPT_ENDING, has_ending, is_signature, skill_name};

const MAX_PLUGINS: usize = 32;

/// What a skill says about itself, without any of its code being run.
pub(crate) struct Metadata {
    /// Whatever the written manifest leaves out is filled in from the `SKILL.md` and from the skill's path.
    pub(crate) manifest: Manifest,
    /// Without a written manifest, the skill's script may export what it requests.
    pub(crate) has_manifest: bool,
    pub(crate) skill_md: Option<SkillMd>,
    pub(crate) warnings: Vec<String>,
}

impl Package {
    pub(crate) fn metadata(&self) -> Result<Metadata> {
        if let Some(link) = self.links.first() {
            bail!("{} is a link, and a skill holds only files", one_line(link, 200));
        }
        let plugin_count = self.plugins().count();
        ensure!(plugin_count <= MAX_PLUGINS, "a skill holds at most {MAX_PLUGINS} plugins");

        let mut warnings = Vec::new();
        let written = self.written_manifest(&mut warnings)?;
        let has_manifest = written.is_some();
        let mut manifest = written.unwrap_or_default();
        let skill_md = self.skill_md()?;
        if let Some(skill_md) = &skill_md {
            fill_gaps(&mut manifest, skill_md, &mut warnings);
            ensure!(
                !manifest.description.is_empty(),
                "{} has no description; add `description:` to the front matter between its `---` lines",
                self.path_of(&skill_md.instructions.file).display()
            );
        }
        ensure!(
            skill_md.is_some() || plugin_count > 0,
            "{} holds no SKILL.md and no .wasm or {SCRIPT_ENDING} file; if it is a project, run `toolkeep skill build`",
            self.origin.display()
        );
        if manifest.name.is_empty() {
            manifest.name = self.name_from_path()?;
        }
        Ok(Metadata { manifest, has_manifest, skill_md, warnings })
    }

    /// Reads its manifest, without what a script may export in place of one.
    pub fn manifest(&self) -> Result<Manifest> {
        Ok(self.metadata()?.manifest)
    }

    /// Returns the name and the text of its `SKILL.md`, or of the lone Markdown file that it is.
    pub fn instructions(&self) -> Result<Option<(&str, String)>> {
        let named = self.files().find(|(path, _)| path.eq_ignore_ascii_case(INSTRUCTIONS_FILE));
        let Some((name, bytes)) = named.or_else(|| self.lone_markdown_file()) else { return Ok(None) };
        Ok(Some((name, files::decode(bytes, &self.path_of(name))?)))
    }

    fn lone_markdown_file(&self) -> Option<(&str, &[u8])> {
        let mut files = self.files().filter(|(path, _)| !is_signature(path));
        match (files.next(), files.next()) {
            (Some((path, bytes)), None) if has_ending(path, ".md") => Some((path, bytes)),
            _ => None,
        }
    }

    fn skill_md(&self) -> Result<Option<SkillMd>> {
        let Some((name, text)) = self.instructions()? else { return Ok(None) };
        let skill_md = SkillMd::parse(name, &text).with_context(|| self.path_of(name).display().to_string())?;
        Ok(Some(skill_md))
    }

    /// Reads its `skill.toml`, or else the manifest that its components embed.
    fn written_manifest(&self, warnings: &mut Vec<String>) -> Result<Option<Manifest>> {
        let mut parse = |path: PathBuf, bytes: &[u8]| Manifest::parse(&path, &files::decode(bytes, &path)?, warnings);
        if let Some((name, bytes)) = self.files().find(|(path, _)| path.eq_ignore_ascii_case(MANIFEST_FILE)) {
            return parse(self.path_of(name), bytes).map(Some);
        }
        let mut embedded = self.plugins().filter_map(|(name, wasm)| Some((name, embedded_manifest(wasm)?)));
        let Some((name, bytes)) = embedded.next() else { return Ok(None) };
        ensure!(
            embedded.all(|(_, other)| other == bytes),
            "its plugins embed different manifests; add a {MANIFEST_FILE} for them all"
        );
        parse(format!("the manifest in {name}").into(), bytes).map(Some)
    }

    /// Returns the path by which a message names one of the package's files.
    fn path_of(&self, file: &str) -> PathBuf {
        if self.origin.ends_with(file) { self.origin.clone() } else { self.origin.join(file) }
    }

    /// Makes a skill's name from the name of the file or folder that the package was read from.
    pub(crate) fn name_from_path(&self) -> Result<String> {
        let mut parts = self.origin.iter().rev().map(|part| part.to_string_lossy().to_lowercase());
        let name = parts.find(|name| name != "skill.md").unwrap_or_default();
        let mut stem = name.as_str();
        for ending in [".wasm", SCRIPT_ENDING, ".md", ".zip", ".tgz", ".gz", ".tar", ".git"] {
            stem = stem.trim_end_matches(ending);
        }
        let words = stem.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), " ");
        skill_name(&words).context("rename it, or give it a `name`")
    }
}

/// Takes the name, the version and the description from `skill_md` where `manifest` has none.
fn fill_gaps(manifest: &mut Manifest, skill_md: &SkillMd, warnings: &mut Vec<String>) {
    warnings.extend(skill_md.warning.clone());
    match skill_name(&skill_md.name) {
        Ok(name) if manifest.name.is_empty() => manifest.name = name,
        Err(error) if !skill_md.name.is_empty() => warnings.push(format!("{error}, so it is named after its place")),
        _ => {}
    }
    if manifest.version.is_empty() {
        manifest.version.clone_from(&skill_md.version);
    }
    if manifest.description.is_empty() {
        manifest.description.clone_from(&skill_md.description);
    }
}
