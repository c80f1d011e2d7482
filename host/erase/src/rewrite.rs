//! Writes the database anew after an erasure, since what a commit deletes stays in the file until then.

use anyhow::Result;
use toolkeep_config::files::Lock;
use toolkeep_setup::Setup;

const LOCK: &str = "erasure";

/// A rewrite that is owed. It begins before the commit, and a kill leaves its lock's file behind for [`recover`].
pub(crate) struct Rewrite<'a> {
    setup: &'a Setup,
    _lock: Lock,
}

impl<'a> Rewrite<'a> {
    pub(crate) fn begin(setup: &'a Setup) -> Result<Self> {
        Ok(Self { setup, _lock: Lock::wait(&setup.home.lock(LOCK))? })
    }

    /// Returns false if another program's read has kept the database's log from being emptied.
    pub(crate) fn finish(self) -> Result<bool> {
        self.setup.store.write(toolkeep_memory::remove_deleted_terms)?;
        self.setup.store.compact()
    }
}

/// Finishes the rewrite that a kill has cut off, if there is one. This blocks.
pub fn recover(setup: &Setup) -> Result<()> {
    let path = setup.home.lock(LOCK);
    if path.exists()
        && let Some(lock) = Lock::try_take(&path)?
    {
        Rewrite { setup, _lock: lock }.finish()?;
    }
    Ok(())
}
