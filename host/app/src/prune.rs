//! Keeps a home from growing without end. `docs/upkeep.md` states the rules.

use std::fs::File;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use tokio::task::block_in_place;
use toolkeep_config::Home;
use toolkeep_config::files::create_private_dir;
use toolkeep_gate::{audit, urls};
use toolkeep_journal::Journal;
use toolkeep_setup::Setup;
use toolkeep_store::now_ms;

use crate::app::App;

const MAX_DEPTH: usize = 8;
const DAY: Duration = Duration::from_secs(24 * 3600);
/// This is long enough for a rollback, or an older toolkeep, to find its compiled code still there.
const COMPILED_CODE_DAYS: u32 = 7;

impl App {
    /// Finishes what a kill has left half done, and prunes unless that has been done within a day. Any failure is
    /// logged. Any process may call this, since not every owner runs the daemon.
    pub async fn prune_daily(&self) {
        if let Err(error) = block_in_place(|| recover_from_kill(&self.setup())) {
            tracing::warn!("{error:#}");
        }
        if let Err(error) = self.prune_if_due().await {
            tracing::warn!("{error:#}");
        }
    }

    async fn prune_if_due(&self) -> Result<()> {
        let services = self.services_in_use();
        if !claim_todays_pruning(&services.setup.home)? {
            return Ok(());
        }
        let setup = services.setup.clone();
        tokio::task::spawn_blocking(move || prune_records(&setup)).await??;
        services.plugins.prune_compiled(DAY * COMPILED_CODE_DAYS).await
    }
}

fn recover_from_kill(setup: &Setup) -> Result<()> {
    Journal::new(&setup.home, &setup.config, &setup.store).recover()?;
    toolkeep_erase::recover(setup)?;
    toolkeep_backup::remove_unfinished(&setup.home)
}

/// Says whether pruning is due, and if so records it as done. A new home waits for a day too.
fn claim_todays_pruning(home: &Home) -> Result<bool> {
    create_private_dir(&home.cache())?;
    let stamp = File::options().create(true).append(true).open(home.cache().join("pruned"))?;
    let is_recent = stamp.metadata()?.modified()?.elapsed().is_ok_and(|elapsed| elapsed < DAY);
    if is_recent {
        return Ok(false);
    }
    stamp.set_modified(SystemTime::now())?;
    Ok(true)
}

fn prune_records(Setup { home, config, store, .. }: &Setup) -> Result<()> {
    let oldest_kept = |age: Duration| now_ms() - age.as_millis() as i64;
    if config.state.audit_retention_days > 0 {
        audit::prune(store, oldest_kept(DAY * config.state.audit_retention_days))?;
    }
    if config.state.result_retention_days > 0 {
        let max_age = DAY * config.state.result_retention_days;
        toolkeep_agent::prune_results(store, oldest_kept(max_age))?;
        if let Ok(attachments) = Dir::open_ambient_dir(home.attachments(), ambient_authority()) {
            remove_old_files(&attachments, max_age, MAX_DEPTH)?;
        }
    }
    Journal::new(home, config, store).prune()?;
    urls::forget_old(store)
}

fn remove_old_files(folder: &Dir, max_age: Duration, depth: usize) -> std::io::Result<()> {
    for entry in folder.entries()?.flatten() {
        let metadata = entry.metadata()?;
        let is_old = metadata.modified()?.into_std().elapsed().is_ok_and(|age| age > max_age);
        if metadata.is_dir() && depth > 0 {
            remove_old_files(&entry.open_dir()?, max_age, depth - 1)?;
            if is_old {
                // This fails, as it should, for a folder that still holds something.
                let _ = entry.remove_dir();
            }
        } else if is_old && !metadata.is_dir() {
            entry.remove_file()?;
        }
    }
    Ok(())
}
