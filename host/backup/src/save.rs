//! Writes a backup.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use secrecy::{ExposeSecret, SecretString};
use tar::Builder;
use tempfile::NamedTempFile;
use toolkeep_config::Home;
use toolkeep_config::edit::Withholder;
use toolkeep_config::files::{Lock, real_path};
use toolkeep_core::{Redactor, sha256};
use toolkeep_secrets::Listed;
use toolkeep_setup::Setup;
use toolkeep_store::Store;

use crate::archive::{Archive, Part};
use crate::find::note_backups;
use crate::format::{
    DATABASE, DATABASE_SUFFIXES, ENCRYPTED, FORMAT_VERSION, LISTING, Listing, MANIFEST, Manifest, ORIGINAL_ROWS,
    is_left_out,
};
use crate::key::Key;
use crate::rows::{self, Original};
use crate::scratch::Scratch;
use crate::secret_files::{SecretFiles, stripped_lock_file};

/// Replacing a shorter secret wherever it stands would garble more than it hid.
const MIN_SOUGHT_BYTES: usize = 8;
/// The name of its lock, and of its scratch folder.
const BACKUP: &str = "backup";

/// Writes all of the home but its caches and its key to `file`, which only this user can read. A home that has no key
/// gets one, which is returned.
pub fn save(setup: &Setup, file: &Path) -> Result<Option<SecretString>> {
    let home = &setup.home;
    let file = real_path(&std::path::absolute(file)?);
    let may_replace = !file.exists() || Manifest::read(&file).is_ok();
    ensure!(may_replace, "{} is there already, and is not a backup; name another file", file.display());
    ensure!(file != home.backup_key(), "{} is the place of the backups' key; name another file", file.display());
    let folder = file.parent().filter(|folder| folder.is_dir());
    let folder = folder.with_context(|| format!("there is no folder for {}", file.display()))?;

    // Two first backups must not make a key each.
    let _only_backup = Lock::wait(&home.lock(BACKUP))?;
    let stored_key = Key::all_of(home)?.into_iter().next();
    let is_first = stored_key.is_none();
    let key = stored_key.unwrap_or_else(Key::generate);
    let write = || -> Result<()> {
        note_backups(home, std::slice::from_ref(&file))?;
        let new = partial_file(home, folder)?;
        let scratch = Scratch::new(home, BACKUP)?;
        let skipped = vec![file.clone(), new.path().into(), real_path(&scratch.0), real_path(&home.backup_key())];
        write_parts(setup, &key, new.reopen()?, &scratch.0, skipped)?;
        new.as_file().sync_all()?;
        // A key is only made by a backup that succeeds, since no later one shows it.
        if is_first {
            key.store(home)?;
        }
        new.persist(&file)?;
        Ok(File::open(folder)?.sync_all()?)
    };
    write().with_context(|| format!("no backup was written to {}, perhaps since a disk is full", file.display()))?;
    Ok(is_first.then(|| key.text()))
}

/// Deletes the copy of the database that a killed backup has left in `home`.
pub fn remove_unfinished(home: &Home) -> Result<()> {
    if home.cache().join(BACKUP).exists()
        && let Some(_only_backup) = Lock::try_take(&home.lock(BACKUP))?
    {
        drop(Scratch::new(home, BACKUP)?);
    }
    Ok(())
}

/// Makes the file in `folder` that becomes the backup. A home always gives it one name, so kills do not pile such files up.
fn partial_file(home: &Home, folder: &Path) -> Result<NamedTempFile> {
    let name = format!(".toolkeep-{}.partial", &sha256(home.path().as_os_str().as_encoded_bytes())[..8]);
    let _ = fs::remove_file(folder.join(&name));
    Ok(tempfile::Builder::new().prefix(&name).rand_bytes(0).tempfile_in(folder)?)
}

fn write_parts(setup: &Setup, key: &Key, output: File, scratch: &Path, mut skipped: Vec<PathBuf>) -> Result<()> {
    let Setup { home, config, .. } = setup;
    let database = real_path(&config.database(home));
    skipped.extend(DATABASE_SUFFIXES.map(|suffix| PathBuf::from(format!("{}{suffix}", database.display()))));
    let encrypted_file = scratch.join(ENCRYPTED);
    let encrypted = key.encrypt(File::create(&encrypted_file)?)?;
    let mut archive = Archive {
        plain: Builder::new(GzEncoder::new(BufWriter::new(output), Compression::default())),
        encrypted: Builder::new(GzEncoder::new(encrypted, Compression::default())),
        home,
        secret_files: SecretFiles::of(home, config),
        skipped,
        encrypted_paths: Vec::new(),
    };
    add_all(&mut archive, setup, key, scratch)?;
    archive.encrypted.into_inner()?.finish()?.finish()?;
    archive.plain.append_path_with_name(&encrypted_file, ENCRYPTED)?;
    Ok(archive.plain.into_inner()?.finish()?.flush()?)
}

fn add_all(archive: &mut Archive<'_>, setup: &Setup, key: &Key, scratch: &Path) -> Result<()> {
    let home = &setup.home;
    let database = setup.config.state.db_path.clone();
    let manifest = Manifest { version: FORMAT_VERSION, database, recipient: Some(key.recipient()) };
    archive.add_bytes(Part::Plain, MANIFEST, toml::to_string(&manifest)?.as_bytes())?;

    // A damaged file of secrets is saved like a whole one, but its values cannot be looked for elsewhere.
    let stored = setup.secrets.list().inspect_err(|error| tracing::warn!("{error:#}")).unwrap_or_default();
    let mut values = vec![key.text()];
    for Listed { name, skill, .. } in &stored {
        values.extend(setup.secrets.get(name, skill.as_deref())?.map(|(value, _host)| value));
    }
    for sign_in in setup.secrets.sign_ins().unwrap_or_default() {
        values.extend(sign_in.secrets().map(SecretString::from));
    }
    for name in setup.secrets.webhooks().unwrap_or_default() {
        values.extend(setup.secrets.webhook_secret(&name)?);
    }
    let known = redactor_for(&values, &[])?;
    let mut withholder = Withholder::new(&known);
    let plain_config = withholder.config(home)?;
    let originals = add_database(archive, &setup.store, scratch, &values, &mut withholder)?;

    if home.config().exists() {
        archive.add_with_stand_in(&home.config(), &plain_config)?;
    }
    add_skills(archive, &mut withholder)?;
    let added = [home.config(), home.skills_lock(), home.installed()];
    for entry in home.path().read_dir()? {
        let entry = entry?;
        if !is_left_out(home, &entry.file_name()) && !added.contains(&entry.path()) {
            archive.add_top(Part::Plain, &entry.path())?;
        }
    }

    let listing = Listing {
        paths: std::mem::take(&mut archive.encrypted_paths),
        secrets: stored.into_iter().map(|secret| (secret.name, secret.skill)).collect(),
        jobs: originals.iter().filter_map(Original::job).collect(),
    };
    archive.add_bytes(Part::Encrypted, ORIGINAL_ROWS, &serde_json::to_vec(&originals)?)?;
    Ok(archive.add_bytes(Part::Plain, LISTING, &serde_json::to_vec_pretty(&listing)?)?)
}

/// Adds the database without the `stored` secrets and those that `withholder` finds. Returns the texts that held one.
fn add_database(
    archive: &mut Archive<'_>,
    store: &Store,
    scratch: &Path,
    stored: &[SecretString],
    withholder: &mut Withholder<'_>,
) -> Result<Vec<Original>> {
    let path = scratch.join(DATABASE);
    store.copy_to(&path)?;
    let copy = Store::open(&path)?;
    rows::find_secrets_in_jobs(&copy, withholder)?;
    let originals = rows::redact(&copy, &redactor_for(stored, &withholder.found)?)?;
    copy.close();
    archive.plain.append_path_with_name(&path, DATABASE)?;
    Ok(originals)
}

fn add_skills(archive: &mut Archive<'_>, withholder: &mut Withholder<'_>) -> Result<()> {
    let home = archive.home;
    // Installs must wait, since each deletes the versions that its lock file no longer names.
    let _no_install = Lock::wait(&home.lock("skills"))?;
    match stripped_lock_file(home, withholder)? {
        Some(stand_in) => archive.add_with_stand_in(&home.skills_lock(), &stand_in)?,
        None => archive.add_top(Part::Plain, &home.skills_lock())?,
    }
    archive.add_top(Part::Plain, &home.installed())
}

fn redactor_for(stored: &[SecretString], found: &[String]) -> Result<Redactor> {
    let all = stored.iter().map(|value| value.expose_secret()).chain(found.iter().map(String::as_str));
    Redactor::new(all.filter(|secret| secret.len() >= MIN_SOUGHT_BYTES))
}
