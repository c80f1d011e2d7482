//! A skill's files, read once into memory, so that what was checked is what is installed.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cap_std::fs::{Dir, PermissionsExt};
use toolkeep_config::files;
use toolkeep_core::sha256;
use toolkeep_core::text::one_line;
use toolkeep_sandbox::embedded_manifest;

use crate::manifest::{Manifest, skill_name};

const MAX_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 5000;
const MAX_DEPTH: usize = 16;
const MAX_PLUGINS: usize = 32;
const MANIFEST: &str = "skill.toml";

pub(crate) struct Package {
    /// Where it was read from, for messages and for its name if it states none.
    origin: PathBuf,
    /// By path, with `/` between folders.
    files: BTreeMap<String, Content>,
    bytes: u64,
}

struct Content {
    bytes: Cow<'static, [u8]>,
    executable: bool,
}

impl Package {
    fn new(origin: &Path) -> Self {
        Self { origin: origin.to_owned(), files: BTreeMap::new(), bytes: 0 }
    }

    pub(crate) fn bundled(skill: &toolkeep_bundled::Skill) -> Self {
        let content = |&(path, bytes): &(&str, &'static [u8])| {
            (path.to_owned(), Content { bytes: bytes.into(), executable: false })
        };
        Self { files: skill.files.iter().map(content).collect(), ..Self::new(Path::new(skill.name)) }
    }

    /// Reads a folder, or a lone `.wasm` file.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let mut package = Self::new(path);
        let kind = fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if kind.is_dir() {
            package.add_folder(&Dir::open_ambient_dir(path, cap_std::ambient_authority())?, "")?;
        } else if name.eq_ignore_ascii_case(MANIFEST) {
            return Self::read(path.parent().unwrap_or(path));
        } else if kind.is_file() && is_plugin(&name) {
            package.add(name.into_owned(), File::open(path)?, false)?;
        } else {
            bail!("{} is not a skill; name a .wasm file or a folder", path.display());
        }
        Ok(package)
    }

    /// Opens everything through `root`, so that no link leads out of it.
    fn add_folder(&mut self, root: &Dir, folder: &str) -> Result<()> {
        ensure!(
            folder.matches('/').count() < MAX_DEPTH,
            "the skill's folders nest more than {MAX_DEPTH} deep at {folder}"
        );
        for entry in root.read_dir(format!("./{folder}"))? {
            let name = entry?.file_name().into_string().ok().context("a file's name is not UTF-8; rename it")?;
            let path = format!("{folder}{name}");
            // Cargo and other tools tag the folders of their build products.
            if name == ".git" || root.exists(format!("{path}/CACHEDIR.TAG")) {
                continue;
            }
            let shown = one_line(&path, 200);
            let kind = root
                .metadata(&path)
                .with_context(|| format!("{shown} is a link that leaves the skill's folder, or is broken"))?;
            if kind.is_dir() {
                self.add_folder(root, &format!("{path}/"))?;
            } else {
                ensure!(kind.is_file(), "{shown} is not a regular file; remove it");
                let file = root.open(&path).with_context(|| format!("cannot read {shown}"))?;
                self.add(path, file, kind.permissions().mode() & 0o100 != 0)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, path: String, content: impl Read, executable: bool) -> Result<()> {
        // `sha256sum` would escape these, and so list the file differently.
        ensure!(!path.contains(|c: char| c.is_control() || c == '\\'), "rename the file {}", one_line(&path, 200));
        ensure!(
            self.files.len() < MAX_FILES,
            "the skill has more than {MAX_FILES} files; put it in a folder of its own"
        );
        let mut bytes = Vec::new();
        self.bytes += content.take(MAX_BYTES - self.bytes + 1).read_to_end(&mut bytes)? as u64;
        ensure!(self.bytes <= MAX_BYTES, "the skill is larger than the limit of {} MiB", MAX_BYTES >> 20);
        self.files.insert(path, Content { bytes: bytes.into(), executable });
        Ok(())
    }

    /// The SHA-256 of what `sha256sum` prints for the files, in the order of their paths.
    pub(crate) fn digest(&self) -> String {
        sha256(self.files.iter().map(|(path, file)| format!("{}  {path}\n", sha256(&file.bytes))).collect::<String>())
    }

    /// The components at its top, by name.
    pub(crate) fn plugins(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().filter(|(path, _)| is_plugin(path)).map(|(path, file)| (path.as_str(), &*file.bytes))
    }

    /// The files that only a shell or an interpreter could run.
    pub(crate) fn scripts(&self) -> impl Iterator<Item = &str> {
        let is_script = |path: &str, file: &Content| {
            file.bytes.starts_with(b"#!") || [".sh", ".py"].iter().any(|end| path.ends_with(end))
        };
        self.files.iter().filter(move |(path, file)| is_script(path, file)).map(|(path, _)| path.as_str())
    }

    /// Its manifest, which may be an empty one, and that manifest's warnings.
    pub(crate) fn manifest(&self) -> Result<(Manifest, Vec<String>)> {
        ensure!(self.plugins().count() <= MAX_PLUGINS, "a skill holds at most {MAX_PLUGINS} plugins");
        let file = self.files.iter().find(|(path, _)| path.eq_ignore_ascii_case(MANIFEST));
        let embedded = || {
            let mut all: Vec<_> =
                self.plugins().filter_map(|(name, wasm)| Some((name, embedded_manifest(wasm)?))).collect();
            all.dedup_by_key(|(_, text)| *text);
            ensure!(all.len() < 2, "its plugins embed different manifests; add a {MANIFEST} for them all");
            Ok(all.pop().map(|(name, text)| (PathBuf::from(format!("the manifest in {name}")), text)))
        };
        let found = match file {
            Some((name, file)) => Some((self.origin.join(name), &*file.bytes)),
            None => embedded()?,
        };
        match found {
            Some((path, bytes)) => Manifest::parse(&path, &files::decode(bytes, &path)?),
            None => Ok(Default::default()),
        }
    }

    /// The name of its file or folder, for a skill that states none.
    pub(crate) fn fallback_name(&self) -> Result<String> {
        let name = self.origin.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let words = name.trim_end_matches(".wasm").replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), " ");
        skill_name(&words).context("rename it, or give it a `name` in skill.toml")
    }

    /// Puts the files on disk as the folder `target`, whole or not at all.
    pub(crate) fn write(&self, target: &Path) -> Result<()> {
        let parent = target.parent().context("the folder has no parent")?;
        files::create_private_dir(parent)?;
        let staging = tempfile::tempdir_in(parent)?;
        let mut folders = BTreeSet::from([staging.path().to_owned()]);
        for (path, content) in &self.files {
            let path = staging.path().join(path);
            let folder = path.parent().unwrap_or(parent);
            files::create_private_dir(folder)?;
            folders.insert(folder.to_owned());
            let mut file = File::options()
                .write(true)
                .create_new(true)
                .mode(if content.executable { 0o500 } else { 0o400 })
                .open(&path)?;
            file.write_all(&content.bytes)?;
            file.sync_all()?;
        }
        folders.iter().try_for_each(|folder| File::open(folder)?.sync_all())?;
        // What is there was left by a kill, or has been changed.
        let _ = fs::remove_dir_all(target);
        fs::rename(staging.path(), target)?;
        Ok(File::open(parent)?.sync_all()?)
    }
}

fn is_plugin(path: &str) -> bool {
    // macOS leaves `._name` beside a file that it copies to another file system.
    !path.contains('/') && !path.starts_with("._") && path.to_lowercase().ends_with(".wasm")
}
