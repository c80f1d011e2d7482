//! Changes the lock file while holding off every other process.

use std::collections::HashSet;
use std::fs;

use anyhow::Result;
use toolkeep_config::Home;
use toolkeep_config::files::Lock;

use super::entry::LockEntry;
use super::file::LockFile;

/// One change to the skills. While it lasts, no other process makes one.
pub(crate) struct Transaction<'a> {
    home: &'a Home,
    /// The skills as they were when the transaction began, built-ins included.
    pub(crate) before: LockFile,
    _lock: Lock,
}

impl<'a> Transaction<'a> {
    pub(crate) fn begin(home: &'a Home) -> Result<Self> {
        let lock = Lock::wait(&home.lock("skills"))?;
        Ok(Self { home, before: LockFile::read_with_built_ins(home)?, _lock: lock })
    }

    /// Replaces or removes the entry of `name`, and deletes the versions that nothing refers to any more.
    pub(crate) fn commit(&self, name: &str, entry: Option<LockEntry>) -> Result<()> {
        let mut lock_file = LockFile::read(self.home)?;
        match entry {
            Some(entry) => lock_file.skills.insert(name.to_owned(), entry),
            None => lock_file.skills.remove(name),
        };
        lock_file.write(self.home)?;
        self.delete_unused_versions(&lock_file);
        Ok(())
    }

    fn delete_unused_versions(&self, lock_file: &LockFile) {
        let in_use: HashSet<&str> = lock_file.digests().collect();
        for folder in fs::read_dir(self.home.installed()).into_iter().flatten().flatten() {
            // A link with a short name goes with the version that it leads to.
            let digest = folder.path().read_link().unwrap_or_else(|_| folder.file_name().into());
            if !digest.to_str().is_some_and(|digest| in_use.contains(digest)) {
                let _ = fs::remove_dir_all(folder.path());
            }
        }
    }
}
