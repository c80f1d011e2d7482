//! The folder in which a backup or a restore works. It holds secrets in the clear, so it lies in the home, and has a fixed
//! name by which the next run finds what a kill has left.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use toolkeep_config::Home;
use toolkeep_config::files::create_private_dir;

/// Dropping it deletes the folder.
pub(crate) struct Scratch(pub(crate) PathBuf);

impl Scratch {
    /// Makes an empty folder for `work`, of which the caller must be the only one to run.
    pub(crate) fn new(home: &Home, work: &str) -> Result<Self> {
        let folder = home.cache().join(work);
        let _ = fs::remove_dir_all(&folder);
        ensure!(!folder.exists(), "an earlier {work} has left {}; delete it", folder.display());
        create_private_dir(&folder)?;
        Ok(Self(folder))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
