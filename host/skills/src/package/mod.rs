//! A skill's files, read once into memory, so that what was checked is what is installed.

mod archive;
mod disk;
pub(crate) mod signature;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use toolkeep_config::files;
use toolkeep_core::sha256;
use toolkeep_core::text::one_line;
use toolkeep_sandbox::embedded_manifest;

pub(crate) use self::disk::{BUILD_TAG, top_files};
use crate::instructions::SkillMd;
use crate::manifest::{Manifest, skill_name};

pub(crate) const MAX_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 20_000;
const MAX_DEPTH: usize = 16;
const MAX_PLUGINS: usize = 32;
const MANIFEST: &str = "skill.toml";
const INSTRUCTIONS: &str = "SKILL.md";
/// How the name of a script plugin's file ends.
pub(crate) const SCRIPT: &str = ".tool.js";

#[derive(Clone)]
pub(crate) struct Package {
    /// Where it was read from, for messages and for its name if it states none.
    origin: PathBuf,
    /// By path, with `/` between folders.
    files: BTreeMap<String, Content>,
    /// The links in a repository. They matter only if they are in the skill that is chosen.
    links: Vec<String>,
    bytes: u64,
}

#[derive(Clone)]
struct Content {
    bytes: Cow<'static, [u8]>,
    executable: bool,
}

/// What a skill says about itself.
pub(crate) struct Declared {
    /// With what it leaves out filled in from the instructions and from the skill's place.
    pub(crate) manifest: Manifest,
    pub(crate) instructions: Option<SkillMd>,
    pub(crate) warnings: Vec<String>,
    /// With none, its script may say what it asks for.
    pub(crate) has_manifest: bool,
}

impl Package {
    pub(crate) fn new(origin: impl Into<PathBuf>) -> Self {
        Self { origin: origin.into(), files: BTreeMap::new(), links: Vec::new(), bytes: 0 }
    }

    pub(crate) fn bundled(skill: &toolkeep_bundled::Skill) -> Self {
        let content = |&(path, bytes): &(&str, &'static [u8])| {
            (path.to_owned(), Content { bytes: bytes.into(), executable: false })
        };
        Self { files: skill.files.iter().map(content).collect(), ..Self::new(skill.name) }
    }

    /// An archive, a lone plugin or a lone Markdown file, by what `bytes` are.
    pub(crate) fn from_file(origin: &Path, bytes: &[u8]) -> Result<Self> {
        let mut package = Self::new(origin);
        if package.unpack(bytes)? {
            return Ok(package);
        }
        let name = origin.file_name().unwrap_or("skill".as_ref()).to_string_lossy();
        let name = match &*name {
            name if has_ending(name, ".wasm") => name.to_owned(),
            name if bytes.starts_with(b"\0asm") => format!("{name}.wasm"),
            _ if infer::text::is_html(bytes) => {
                bail!("{name} is a web page, not a skill; use the address of the raw file")
            }
            name if has_ending(name, ".md") || is_script(name) => name.to_owned(),
            name if has_ending(name, ".js") => bail!("{name} is not a skill; a script plugin's name ends in {SCRIPT}"),
            name if bytes.trim_ascii_start().starts_with(b"---") => format!("{name}.md"),
            name => bail!("{name} is not a skill; name a folder, or a .wasm, {SCRIPT}, .md, .zip or .tar.gz file"),
        };
        package.add(name, bytes, false)?;
        Ok(package)
    }

    pub(crate) fn add(&mut self, path: String, content: impl Read, executable: bool) -> Result<()> {
        let (parts, shown): (Vec<&str>, _) = (path.split('/').collect(), one_line(&path, 200));
        let is_inside = parts.iter().all(|part| !matches!(*part, "" | "." | ".."));
        ensure!(is_inside, "the path {shown} leaves the skill's folder, so the skill is refused");
        // `sha256sum` would escape these, and so list the file differently.
        ensure!(!path.contains(|c: char| c.is_control() || c == '\\'), "rename the file {shown}");
        ensure!(parts.len() <= MAX_DEPTH, "the skill's folders nest more than {MAX_DEPTH} deep at {shown}");
        ensure!(self.files.len() < MAX_FILES, "there are more than {MAX_FILES} files; name the skill's own folder");
        let mut bytes = Vec::new();
        self.bytes += content.take(MAX_BYTES - self.bytes + 1).read_to_end(&mut bytes)? as u64;
        ensure!(self.bytes <= MAX_BYTES, "its files are larger than the limit of {} MiB", MAX_BYTES >> 20);
        ensure!(
            self.files.insert(path, Content { bytes: bytes.into(), executable }).is_none(),
            "it holds {shown} twice"
        );
        Ok(())
    }

    /// The folders in it that are skills, none inside another. The top is the empty string.
    pub(crate) fn skill_folders(&self) -> Vec<&str> {
        let folders_of = |marks: fn(&str) -> bool| {
            let marked = self
                .files
                .keys()
                .map(|path| path.rsplit_once('/').unwrap_or(("", path)))
                .filter(|(_, name)| marks(name));
            let mut folders: Vec<&str> = marked.map(|(folder, _)| folder).collect();
            folders.sort_by_key(|folder| Path::new(*folder));
            folders.dedup_by(|inner, outer| Path::new(inner).starts_with(outer));
            folders
        };
        let declared = folders_of(|name| [MANIFEST, INSTRUCTIONS].iter().any(|own| name.eq_ignore_ascii_case(own)));
        let choices = [declared, folders_of(is_plugin), folders_of(|name| has_ending(name, ".md"))];
        choices.into_iter().find(|folders| !folders.is_empty()).unwrap_or_default()
    }

    /// The part of it under `folder`.
    pub(crate) fn narrowed(&self, folder: &str) -> Result<Self> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{}/", folder.trim_matches('/')) };
        let inside = self
            .files
            .range(prefix.clone()..)
            .map_while(|(path, file)| Some((path.strip_prefix(&prefix)?.to_owned(), file.clone())));
        let origin = if folder.is_empty() { self.origin.clone() } else { self.origin.join(folder) };
        let links = self.links.iter().filter_map(|link| Some(link.strip_prefix(&prefix)?.to_owned())).collect();
        let package = Self { files: inside.collect(), links, ..Self::new(origin) };
        ensure!(!package.files.is_empty(), "there is no folder {} in it", one_line(folder, 200));
        Ok(package)
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().map(|(path, file)| (path.as_str(), &*file.bytes))
    }

    /// What `sha256sum` prints for the files without the signature, in the order of their paths.
    pub(crate) fn listing(&self) -> String {
        let signed = self.files().filter(|(path, _)| !signature::is_signature(path));
        signed.map(|(path, bytes)| format!("{}  {path}\n", sha256(bytes))).collect()
    }

    pub(crate) fn digest(&self) -> String {
        sha256(self.listing())
    }

    /// The components and script plugins at its top, by name.
    pub(crate) fn plugins(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files().filter(|(path, _)| is_plugin(path))
    }

    /// The files that only a shell or an interpreter could run. The source of its plugin is none.
    pub(crate) fn scripts(&self) -> impl Iterator<Item = &str> {
        let is_source = |path: &str| path == "app.py" && self.plugins().next().is_some();
        let needs_a_shell =
            |path: &str, bytes: &[u8]| bytes.starts_with(b"#!") || has_ending(path, ".sh") || has_ending(path, ".py");
        self.files()
            .filter(move |(path, bytes)| needs_a_shell(path, bytes) && !is_source(path) && !is_plugin(path))
            .map(|(path, _)| path)
    }

    /// The name and text of its `SKILL.md`, or of the lone Markdown file that it is.
    pub(crate) fn instructions(&self) -> Result<Option<(&str, String)>> {
        let own: Vec<_> = self.files().filter(|(path, _)| !signature::is_signature(path)).take(2).collect();
        let lone = own.first().copied().filter(|(path, _)| own.len() == 1 && has_ending(path, ".md"));
        let file = self.files().find(|(path, _)| path.eq_ignore_ascii_case(INSTRUCTIONS)).or(lone);
        file.map(|(name, bytes)| Ok((name, files::decode(bytes, &self.place_of(name))?))).transpose()
    }

    pub(crate) fn declared(&self) -> Result<Declared> {
        if let Some(link) = self.links.first() {
            bail!("{} is a link, and a skill holds only files", one_line(link, 200));
        }
        let written = self.manifest()?;
        let has_manifest = written.is_some();
        let (mut manifest, mut warnings) = written.unwrap_or_default();
        let parse = |(name, text): (&str, String)| {
            SkillMd::parse(name, &text).with_context(|| self.place_of(name).display().to_string())
        };
        let instructions = self.instructions()?.map(parse).transpose()?;
        if let Some(markdown) = &instructions {
            warnings.extend(markdown.warning.clone());
            let name = skill_name(&markdown.name).inspect_err(|error| {
                warnings
                    .extend((!markdown.name.is_empty()).then(|| format!("{error}, so it is named after its place")));
            });
            let own = [&mut manifest.name, &mut manifest.version, &mut manifest.description];
            for (own, other) in
                own.into_iter().zip([&name.unwrap_or_default(), &markdown.version, &markdown.description])
            {
                if own.is_empty() {
                    own.clone_from(other);
                }
            }
            let place = self.place_of(&markdown.instructions.file);
            let remedy = "add `description:` to the front matter between its `---` lines";
            ensure!(!manifest.description.is_empty(), "{} has no description; {remedy}", place.display());
        }
        let is_skill = instructions.is_some() || self.plugins().next().is_some();
        ensure!(
            is_skill,
            "{} holds no SKILL.md and no .wasm or {SCRIPT} file; if it is a project, run `toolkeep skill build`",
            self.origin.display()
        );
        if manifest.name.is_empty() {
            manifest.name = self.name_of_place()?;
        }
        Ok(Declared { manifest, instructions, warnings, has_manifest })
    }

    fn manifest(&self) -> Result<Option<(Manifest, Vec<String>)>> {
        ensure!(self.plugins().count() <= MAX_PLUGINS, "a skill holds at most {MAX_PLUGINS} plugins");
        let embedded = || {
            let mut all: Vec<_> =
                self.plugins().filter_map(|(name, wasm)| Some((name, embedded_manifest(wasm)?))).collect();
            all.dedup_by_key(|(_, text)| *text);
            ensure!(all.len() < 2, "its plugins embed different manifests; add a {MANIFEST} for them all");
            Ok(all.pop().map(|(name, text)| (PathBuf::from(format!("the manifest in {name}")), text)))
        };
        let found = match self.files().find(|(path, _)| path.eq_ignore_ascii_case(MANIFEST)) {
            Some((name, bytes)) => Some((self.place_of(name), bytes)),
            None => embedded()?,
        };
        found.map(|(path, bytes)| Manifest::parse(&path, &files::decode(bytes, &path)?)).transpose()
    }

    fn place_of(&self, file: &str) -> PathBuf {
        if self.origin.ends_with(file) { self.origin.clone() } else { self.origin.join(file) }
    }

    /// The name of its file or folder.
    pub(crate) fn name_of_place(&self) -> Result<String> {
        let mut names = self.origin.iter().rev().map(|part| part.to_string_lossy().to_lowercase());
        let name = names.find(|name| name != "skill.md").unwrap_or_default();
        let stem = [".wasm", SCRIPT, ".md", ".zip", ".tgz", ".gz", ".tar", ".git"]
            .iter()
            .fold(&*name, |name, ending| name.trim_end_matches(ending));
        let words = stem.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), " ");
        skill_name(&words).context("rename it, or give it a `name`")
    }
}

fn has_ending(path: &str, ending: &str) -> bool {
    path.as_bytes().rchunks(ending.len()).next().is_some_and(|end| end.eq_ignore_ascii_case(ending.as_bytes()))
}

fn is_plugin(path: &str) -> bool {
    // macOS leaves `._name` beside a file that it copies to another file system.
    !path.contains('/') && !path.starts_with("._") && (has_ending(path, ".wasm") || is_script(path))
}

pub(crate) fn is_script(path: &str) -> bool {
    has_ending(path, SCRIPT)
}
