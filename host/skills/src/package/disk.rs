//! A package from and to folders.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cap_std::fs::{Dir, PermissionsExt};
use toolkeep_config::files;
use toolkeep_core::text::one_line;

use super::{INSTRUCTIONS, MANIFEST, MAX_BYTES, MAX_DEPTH, Package, is_plugin, signature};

/// Cargo and other tools put this file in the folders of their build products.
pub(crate) const BUILD_TAG: &str = "CACHEDIR.TAG";

/// Whether a file of this name makes its folder a skill.
pub(crate) fn top_files(name: &str) -> bool {
    is_plugin(name) || [MANIFEST, INSTRUCTIONS].iter().any(|own| name.eq_ignore_ascii_case(own))
}

/// Python writes this beside the scripts that it runs.
const BYTECODE: &str = "__pycache__";

/// Which of a folder's files belong to a package.
#[derive(Clone, Copy, PartialEq)]
enum Selection {
    All,
    ReadOnly,
}

impl Package {
    /// Reads the installed version in `folder`, if its files still have this `digest`. They were written read-only,
    /// which tells them from whatever the skill's scripts have put beside them since. A copy may have lost the modes.
    pub(crate) fn read_installed(folder: &Path, digest: &str) -> Option<Self> {
        let selections = [Selection::ReadOnly, Selection::All].into_iter();
        selections.filter_map(|which| Self::read_folder(folder, which).ok()).find(|package| package.digest() == digest)
    }

    fn read_folder(path: &Path, selection: Selection) -> Result<Self> {
        let mut package = Self::new(path);
        package.add_folder(&Dir::open_ambient_dir(path, cap_std::ambient_authority())?, "", selection)?;
        Ok(package)
    }

    /// Reads a folder or a file.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let kind = fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        if kind.is_dir() {
            return Self::read_folder(path, Selection::All);
        }
        if path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(MANIFEST)) {
            return Self::read(path.parent().unwrap_or(path));
        }
        ensure!(kind.is_file(), "{} is not a regular file", path.display());
        let mut package = Self::from_file(path, &files::read(path, MAX_BYTES)?.unwrap_or_default())?;
        if let Some(text) = files::read(&path.with_added_extension("minisig"), signature::MAX_BYTES)? {
            package.set_signature(&text)?;
        }
        Ok(package)
    }

    /// Reads only what loading one of the owner's own skills needs. Its links may lead anywhere.
    pub(crate) fn read_top(path: &Path) -> Result<Self> {
        if !path.is_dir() {
            return Self::read(path);
        }
        let mut package = Self::new(path);
        for entry in fs::read_dir(path)?.flatten().filter(|entry| entry.path().is_file()) {
            if let Some(name) = entry.file_name().into_string().ok().filter(|name| top_files(name)) {
                package.add(name, File::open(entry.path())?, false)?;
            }
        }
        Ok(package)
    }

    /// Opens everything through `root`, so that no link leads out of it.
    fn add_folder(&mut self, root: &Dir, folder: &str, selection: Selection) -> Result<()> {
        ensure!(
            folder.matches('/').count() < MAX_DEPTH,
            "the skill's folders nest more than {MAX_DEPTH} deep at {folder}"
        );
        for entry in root.read_dir(format!("./{folder}"))? {
            let entry = entry?;
            let name = entry.file_name().into_string().ok().context("a file's name is not UTF-8; rename it")?;
            let path = format!("{folder}{name}");
            let is_selected = match selection {
                Selection::All => name != BYTECODE,
                Selection::ReadOnly => {
                    entry.metadata().is_ok_and(|own| own.is_dir() || own.is_file() && own.permissions().readonly())
                }
            };
            if !is_selected || name == ".git" || root.exists(format!("{path}/{BUILD_TAG}")) {
                continue;
            }
            let shown = one_line(&path, 200);
            let kind = root
                .metadata(&path)
                .with_context(|| format!("{shown} is a link that leaves the skill's folder, or is broken"))?;
            if entry.file_type()?.is_dir() {
                self.add_folder(root, &format!("{path}/"), selection)?;
            } else {
                ensure!(kind.is_file(), "{shown} is a link to a folder, or not a regular file; remove it");
                let file = root.open(&path).with_context(|| format!("cannot read {shown}"))?;
                self.add(path, file, kind.permissions().mode() & 0o100 != 0)?;
            }
        }
        Ok(())
    }

    /// Puts the files on disk as the folder `target`, whole or not at all.
    pub(crate) fn write(&self, target: &Path) -> Result<()> {
        let parent = target.parent().context("the folder has no parent")?;
        files::create_private_dir(parent)?;
        let staging = tempfile::tempdir_in(parent)?;
        let mut folders = BTreeSet::from([staging.path().to_owned()]);
        for (path, content) in &self.files {
            let (path, mode) = (staging.path().join(path), if content.executable { 0o500 } else { 0o400 });
            let folder = path.parent().unwrap_or(parent);
            files::create_private_dir(folder)?;
            folders.insert(folder.to_owned());
            let mut file = File::options().write(true).create_new(true).mode(mode).open(&path)?;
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
