//! Puts a backup in place. All of it is unpacked and checked before anything is replaced.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use toolkeep_config::Home;
use toolkeep_config::files::create_private_dir;
use toolkeep_store::Store;

use crate::format::{self, DATABASE, DATABASE_SUFFIXES, FORMAT_VERSION, HOME, Manifest, REPLACED, is_left_out};

/// Replaces the state in `home` with that in `file`. `prepare` may change the backup's database before it is put in
/// place. Returns the folder that holds what was replaced, if there was anything.
pub fn restore(home: &Home, file: &Path, prepare: impl FnOnce(&Store) -> Result<()>) -> Result<Option<PathBuf>> {
    let is_running = || format!("a daemon is running for {}; stop it first", home.path().display());
    let _no_daemon = home.claim_daemon()?.with_context(is_running)?;
    let manifest = Manifest::read(file)?;
    ensure!(
        manifest.version <= FORMAT_VERSION,
        "{} is from a later version of toolkeep; upgrade toolkeep",
        file.display()
    );
    let database = home.resolve(&manifest.database);
    ensure!(!toolkeep_store::is_in_use(&database), "another toolkeep has {} open; end it first", database.display());

    create_private_dir(&home.cache())?;
    let unpacked = tempfile::tempdir_in(home.cache())?;
    let new_home = unpacked.path().join(HOME);
    let new_database = unpacked.path().join(DATABASE);
    let check = || {
        unpack(file, unpacked.path())?;
        create_private_dir(&new_home)?;
        let is_plain =
            fs::symlink_metadata(&new_database).is_ok_and(|metadata| metadata.is_file()) && !new_home.is_symlink();
        ensure!(is_plain, "it holds no database");
        let store = Store::open(&new_database)?;
        store.check().and_then(|()| prepare(&store))
    };
    check().with_context(|| format!("{} cannot be restored, and nothing was changed", file.display()))?;

    let stamp = jiff::Timestamp::now().strftime("%Y-%m-%dT%H-%M-%S%.3fZ").to_string();
    let old = home.path().join(REPLACED).join(&stamp);
    let replace = || -> Result<()> {
        for link in home.path().read_dir()?.flatten().map(|entry| entry.path()).filter(|path| path.is_symlink()) {
            let target = link.read_link()?;
            tracing::info!("{} was a link to {}, which is left as it is", link.display(), target.display());
        }
        move_all(home.path(), &old)?;
        move_all(&new_home, home.path())?;
        put_database(&new_database, &database, &stamp)
    };
    replace()
        .with_context(|| format!("the restore stopped midway; run it again. The old state is in {}", old.display()))?;
    Ok(old.exists().then_some(old))
}

fn unpack(file: &Path, folder: &Path) -> Result<()> {
    let mut archive = format::open(file)?;
    // The checksum follows the last file, so the stream is read to its end.
    let whole = archive.unpack(folder).and_then(|()| io::copy(&mut archive.into_inner(), &mut io::sink()));
    whole.map(drop).map_err(|error| match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => anyhow!("the disk is full; free some space"),
        _ => anyhow!("it is damaged or cut short ({})", anyhow!(error).root_cause()),
    })
}

fn move_all(from: &Path, to: &Path) -> Result<()> {
    let names = from.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    for name in names.iter().filter(|name| !is_left_out(name)) {
        create_private_dir(to)?;
        fs::rename(from.join(name), to.join(name))?;
    }
    Ok(())
}

/// A database outside the home may be on another disk, so the new one is copied, and the old one is kept beside it.
fn put_database(new: &Path, place: &Path, stamp: &str) -> Result<()> {
    let folder = place.parent().context("the database has no folder")?;
    create_private_dir(folder)?;
    let copy = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut File::open(new)?, &mut copy.as_file())?;
    copy.as_file().sync_all()?;
    for suffix in DATABASE_SUFFIXES {
        let old = format!("{}{suffix}", place.display());
        let kept = format!("{}.{stamp}{suffix}", place.display());
        if fs::exists(&old)? {
            fs::rename(&old, &kept)?;
            tracing::info!("{old} is kept as {kept}");
        }
    }
    Ok(copy.persist(place).map(drop)?)
}
