//! Keeps a home from growing without end. `docs/upkeep.md` states the rules.

use std::fs::File;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use toolkeep_channels::Services;
use toolkeep_config::files::create_private_dir;
use toolkeep_gate::{audit, urls};
use toolkeep_store::now_ms;

use crate::warn_of;

pub(crate) const MAX_DEPTH: usize = 8;
const DAY: Duration = Duration::from_secs(24 * 3600);
/// Long enough for a rollback, or an older toolkeep, to find its code still there.
const COMPILED_DAYS: u32 = 7;

/// Prunes, unless that has been done within a day. Any process may call it, since not every owner runs the daemon.
pub async fn prune_daily(services: &Services) {
    warn_of(async { if is_due(services)? { prune(services).await } else { Ok(()) } }.await)
}

/// A new home waits for a day too.
fn is_due(Services { home, .. }: &Services) -> Result<bool> {
    create_private_dir(&home.cache())?;
    let stamp = File::options().create(true).append(true).open(home.cache().join("pruned"))?;
    let is_due = !stamp.metadata()?.modified()?.elapsed().is_ok_and(|elapsed| elapsed < DAY);
    if is_due {
        stamp.set_modified(SystemTime::now())?;
    }
    Ok(is_due)
}

async fn prune(Services { home, config, store, plugins, .. }: &Services) -> Result<()> {
    let (store, attachments) = (store.clone(), home.attachments());
    let [audit_age, result_age] = [config.state.audit_retention_days, config.state.result_retention_days]
        .map(|days| (days > 0).then(|| DAY * days));
    let stored = move || {
        let oldest = |age: Duration| now_ms() - age.as_millis() as i64;
        if let Some(age) = audit_age {
            audit::prune(&store, oldest(age))?;
        }
        if let Some(age) = result_age {
            toolkeep_agent::prune_results(&store, oldest(age))?;
            let folder = Dir::open_ambient_dir(attachments, ambient_authority());
            folder.iter().try_for_each(|folder| remove_old(folder, age, MAX_DEPTH))?;
        }
        urls::forget_old(&store)
    };
    tokio::task::spawn_blocking(stored).await??;
    plugins.prune_compiled(DAY * COMPILED_DAYS).await
}

fn remove_old(folder: &Dir, age: Duration, depth: usize) -> std::io::Result<()> {
    for entry in folder.entries()?.flatten() {
        let facts = entry.metadata()?;
        let is_old = facts.modified()?.into_std().elapsed().is_ok_and(|elapsed| elapsed > age);
        if facts.is_dir() && depth > 0 {
            remove_old(&entry.open_dir()?, age, depth - 1)?;
            // This fails, as it should, for a folder that still holds something.
            let _ = is_old.then(|| entry.remove_dir());
        } else if is_old && !facts.is_dir() {
            entry.remove_file()?;
        }
    }
    Ok(())
}
