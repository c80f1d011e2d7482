//! `toolkeep backup` and `toolkeep restore`.

use std::path::Path;

use anyhow::{Result, ensure};
use toolkeep_app::{App, restore_backup};
use toolkeep_config::Home;

use crate::terminal::print_result;

/// A mistyped home must not put an empty backup in place of a good one.
pub(crate) fn check_is_not_empty(home: &Home) -> Result<()> {
    let has_entries = home.path().read_dir()?.next().is_some();
    ensure!(has_entries, "{} is empty; check --home and TOOLKEEP_HOME", home.path().display());
    Ok(())
}

pub(crate) fn save(app: &App, file: &Path) -> Result<()> {
    app.save_backup(file)?;
    let home = app.setup().home;
    print_result(&format!(
        "Saved {} to {}. That holds your secrets, unencrypted.",
        home.path().display(),
        file.display()
    ))
}

pub(crate) fn restore(home: &Home, file: &Path) -> Result<()> {
    let restored = format!("Restored {}.", home.path().display());
    match restore_backup(home, file)? {
        Some(folder) => print_result(&format!("{restored} What it held is in {}.", folder.display())),
        None => print_result(&restored),
    }
}
