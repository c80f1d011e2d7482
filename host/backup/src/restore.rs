//! Puts a backup in place. All of it is unpacked and checked before anything is replaced.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use flate2::read::GzDecoder;
use rusqlite::Connection;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use tar::Archive;
use toolkeep_config::Home;
use toolkeep_config::files::{Lock, create_private_dir, real_path};
use toolkeep_store::Store;

use crate::find::{backups_of, note_backups};
use crate::format::{
    self, DATABASE, DATABASE_SUFFIXES, ENCRYPTED, FORMAT_VERSION, HOME, LISTING, Manifest, ORIGINAL_ROWS, REPLACED,
    is_left_out,
};
use crate::key::Key;
use crate::rows::{self, Original};
use crate::scratch::Scratch;
use crate::without_key::WithoutKey;

/// A backup that is ready to replace a home. Dropping it leaves that home as it was.
pub struct Unpacked {
    /// The backup's files, which may be changed before they are put in place.
    pub files: Home,
    /// The backup's database, which may be changed likewise.
    pub store: Store,
    /// Where that database goes.
    pub database: PathBuf,
    home: Home,
    file: PathBuf,
    key: Option<Key>,
    without_key: Option<WithoutKey>,
    scratch: Scratch,
    _no_daemon: Lock,
}

/// What a restore has done.
pub struct Restored {
    /// The folder with what the home held, if it held anything.
    pub replaced: Option<PathBuf>,
    /// If the backup's secrets stayed encrypted, a line for each that the home lacks, with its remedy.
    pub to_enter_again: Option<Vec<String>>,
}

impl Unpacked {
    /// Unpacks `file` for `home`. Its secrets are opened with `given_key`, or else with the home's key if that fits.
    pub fn new(home: &Home, file: &Path, given_key: Option<&SecretString>) -> Result<Self> {
        let is_running = || format!("a daemon is running for {}; stop it first", home.path().display());
        let no_daemon = home.claim_daemon()?.with_context(is_running)?;
        let manifest = Manifest::read(file)?;
        ensure!(
            manifest.version <= FORMAT_VERSION,
            "{} is from a later version of toolkeep; upgrade toolkeep",
            file.display()
        );
        let database = home.resolve(&manifest.database);
        check_is_not_in_use(&database)?;

        let unpack = || -> Result<Self> {
            let key = match &manifest.recipient {
                Some(recipient) => fitting_key(home, given_key, recipient)?,
                None => None,
            };
            let scratch = Scratch::new(home, "restore")?;
            let (files, store) = scratch.unpack(file, key.as_ref())?;
            let mut without_key = None;
            if manifest.recipient.is_some() && key.is_none() {
                without_key = Some(WithoutKey::prepare(home, &files, &store, &scratch.read(LISTING)?)?);
            }
            let file = real_path(&std::path::absolute(file)?);
            Ok(Self {
                files,
                store,
                database,
                home: home.clone(),
                file,
                key,
                without_key,
                scratch,
                _no_daemon: no_daemon,
            })
        };
        unpack().with_context(|| format!("{} cannot be restored, and nothing was changed", file.display()))
    }

    /// Replaces the home's state with the backup's.
    pub fn put_in_place(self) -> Result<Restored> {
        // Another toolkeep may have started while the owner was asked.
        check_is_not_in_use(&self.database)?;
        self.store.close();
        let stamp = jiff::Timestamp::now().strftime("%Y-%m-%dT%H-%M-%S%.3fZ").to_string();
        let old = self.home.path().join(REPLACED).join(&stamp);
        let stopped = || format!("the restore stopped midway; run it again. The old state is in {}", old.display());
        self.replace(&old, &stamp).with_context(stopped)?;
        Ok(Restored {
            replaced: old.exists().then_some(old),
            to_enter_again: self.without_key.map(|without_key| without_key.missing),
        })
    }

    fn replace(&self, old: &Path, stamp: &str) -> Result<()> {
        let home = &self.home;
        let kept = self.without_key.as_ref().map_or(&[][..], |without_key| &without_key.kept);
        let mut backups = backups_of(home);
        backups.push(self.file.clone());

        move_all(home, old, kept)?;
        move_all(&self.files, home.path(), kept)?;
        // What lies deeper has moved with the folder above it.
        for path in kept.iter().filter(|path| path.iter().count() > 1) {
            let place = home.path().join(path);
            create_private_dir(place.parent().unwrap_or(home.path()))?;
            fs::rename(old.join(path), place)?;
        }
        put_database(&self.scratch.0.join(DATABASE), &self.database, stamp)?;
        note_backups(home, &backups)?;
        // The owner keeps this key already, so later backups need no new one.
        match &self.key {
            Some(key) if !home.backup_key().exists() => key.store(home),
            _ => Ok(()),
        }
    }
}

impl Scratch {
    fn unpack(&self, file: &Path, key: Option<&Key>) -> Result<(Home, Store)> {
        self.unpack_tar(format::open(file)?)?;
        if let Some(key) = key {
            let decrypt = || key.decrypt(BufReader::new(File::open(self.0.join(ENCRYPTED))?));
            self.unpack_tar(Archive::new(GzDecoder::new(decrypt().context("its encrypted part is damaged")?)))?;
        }

        let files = self.0.join(HOME);
        let database = self.0.join(DATABASE);
        let is_plain = fs::symlink_metadata(&database).is_ok_and(|metadata| metadata.is_file()) && !files.is_symlink();
        ensure!(is_plain, "it holds no database");
        // A copy of a database has no write-ahead log, which the store relies on and only a migration switches on.
        let switch = Connection::open(&database).and_then(|db| db.pragma_update(None, "journal_mode", "WAL"));
        switch.context("its database is damaged, or the disk is full")?;
        let store = Store::open(&database)?;
        store.check()?;
        if key.is_some() {
            rows::put_back(&store, &self.read::<Vec<Original>>(ORIGINAL_ROWS)?)?;
        }
        Ok((Home::open(Some(&files))?, store))
    }

    fn unpack_tar(&self, mut archive: Archive<impl Read>) -> Result<()> {
        // The checksum follows the last file, so the stream is read to its end.
        let whole = archive.unpack(&self.0).and_then(|()| io::copy(&mut archive.into_inner(), &mut io::sink()));
        whole.map(drop).map_err(|error| match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => anyhow!("the disk is full; free some space"),
            _ => anyhow!("it is damaged or cut short ({})", anyhow!(error).root_cause()),
        })
    }

    /// Parses the JSON file `name` of the backup.
    fn read<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let read = || anyhow::Ok(serde_json::from_reader(BufReader::new(File::open(self.0.join(name))?))?);
        read().with_context(|| format!("its {name} is damaged"))
    }
}

fn check_is_not_in_use(database: &Path) -> Result<()> {
    ensure!(!toolkeep_store::is_in_use(database), "another toolkeep has {} open; end it first", database.display());
    Ok(())
}

/// The key whose public half is `recipient`. One that the owner gives must fit, while the home's may be a later one.
fn fitting_key(home: &Home, given: Option<&SecretString>, recipient: &str) -> Result<Option<Key>> {
    let fits = |key: &Key| key.recipient() == recipient;
    let Some(given) = given else { return Ok(Key::all_of(home)?.into_iter().find(fits)) };
    let key = Key::all_in(given.expose_secret()).context("what --key gives cannot be used")?.into_iter().find(fits);
    ensure!(
        key.is_some(),
        "the key does not fit. Give the one whose public key is {recipient}, or leave out --key to restore all but the secrets"
    );
    Ok(key)
}

/// Moves the state in `from` to the folder `to`, apart from the entries named in `kept`.
fn move_all(from: &Home, to: &Path, kept: &[PathBuf]) -> Result<()> {
    let names = from.path().read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    for name in names.iter().filter(|name| !is_left_out(from, name) && !kept.contains(&name.into())) {
        let path = from.path().join(name);
        if let Ok(target) = path.read_link() {
            tracing::info!("{} is a link to {}, which is left as it is", name.display(), target.display());
        }
        create_private_dir(to)?;
        fs::rename(path, to.join(name))?;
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
