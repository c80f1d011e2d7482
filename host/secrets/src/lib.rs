//! `secrets.toml`, a file that only its owner can read, and the redactor for all known secrets.

mod keychain;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use http::{HeaderMap, HeaderName, HeaderValue};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use toolkeep_config::files::{self, Lock, Stamp};
use toolkeep_config::{Home, KEYCHAIN_NAMES, Reference};
use toolkeep_core::Redactor;
use toolkeep_core::names::is_portable;

pub use crate::keychain::store_in_keychain;

const FORMAT: u32 = 1;
const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_VALUE_BYTES: usize = 16 << 10;

/// Redacting a stored value shorter than this would garble more than it hid.
const MIN_STORED_LEN: usize = 4;
/// A key in the config may be a placeholder for a local server, such as "ollama".
const MIN_CONFIG_LEN: usize = 8;

/// The owner's secrets. Changes that other processes make are picked up.
pub struct Secrets {
    path: PathBuf,
    lock: PathBuf,
    /// Secrets that live elsewhere and are only redacted.
    others: Mutex<Vec<SecretString>>,
    cached: Mutex<Option<Snapshot>>,
}

/// A secret without its value.
#[derive(Debug, Serialize)]
pub struct Listed {
    /// Its name.
    pub name: String,
    /// The skill that it belongs to, if it is not shared.
    pub skill: Option<String>,
    /// The host that it was first granted for, to which a shared one is bound.
    pub host: Option<String>,
}

struct Snapshot {
    stamp: Stamp,
    file: File,
    redactor: Arc<Redactor>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct File {
    version: u32,
    secrets: Vec<Entry>,
}

#[derive(Deserialize, Serialize)]
struct Entry {
    name: String,
    skill: Option<String>,
    host: Option<String>,
    value: String,
}

impl Entry {
    fn is(&self, name: &str, skill: Option<&str>) -> bool {
        self.name == name && self.skill.as_deref() == skill
    }
}

/// Refuses a name that would need quoting in a command or a config.
pub fn check_secret_name(name: &str) -> Result<()> {
    ensure!(is_portable(name), "a secret's name is 1 to 64 letters, digits, `_` or `-`");
    Ok(())
}

/// A key that nobody can guess.
pub fn new_token() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("the system gives no random numbers: {error}"))?;
    Ok(hex::encode(bytes))
}

impl Secrets {
    /// The secrets of `home`. Nothing is read until one is needed.
    pub fn new(home: &Home) -> Self {
        Self { path: home.secrets(), lock: home.lock("secrets"), others: Mutex::default(), cached: Mutex::default() }
    }

    /// The value that the config's `key` stands for when it says `value`.
    pub fn resolve(&self, key: &str, value: &str) -> Result<SecretString> {
        let last = key.rsplit('.').next().unwrap_or(key);
        let missing = |name| format!("{key}: no secret {name} is set; run `toolkeep secret set {name}`");
        match Reference::of(value, last) {
            Reference::Literal(value) => Ok(value.into()),
            Reference::Stored(name) => Ok(self.get(name, None)?.with_context(|| missing(name))?.0),
            Reference::Keychain(name) => {
                // These share their last word with the provider's key or Telegram's token.
                let own = KEYCHAIN_NAMES.iter().find_map(|(known, own)| (*known == key).then_some(*own));
                let value = own.and_then(|own| self.in_keychain(own).ok()).map_or_else(|| self.in_keychain(name), Ok);
                value.map_err(|error| anyhow!("{} ({error:#})", missing(own.unwrap_or(name))))
            }
        }
    }

    /// Our own file comes first, since a server has no keychain.
    fn in_keychain(&self, name: &str) -> Result<SecretString> {
        if let Some((value, _)) = self.get(name, None)? {
            return Ok(value);
        }
        keychain::read(name).context("the keychain said").inspect(|value| self.protect(value.clone()))
    }

    /// The HTTP headers that the config's table `key` stands for when it says `table`.
    pub fn headers(&self, key: &str, table: &BTreeMap<String, String>) -> Result<HeaderMap> {
        let header = |(name, text): (&String, &String)| {
            let key = format!("{key}.{name}");
            let name: HeaderName = name.parse().with_context(|| format!("{key} is not the name of a header"))?;
            let value = HeaderValue::from_str(self.resolve(&key, text)?.expose_secret());
            let mut value = value.with_context(|| format!("{key} holds a line break"))?;
            value.set_sensitive(true);
            Ok((name, value))
        };
        table.iter().map(header).collect()
    }

    /// The value of a shared secret or of one skill's, and the host that it is bound to.
    pub fn get(&self, name: &str, skill: Option<&str>) -> Result<Option<(SecretString, Option<String>)>> {
        let snapshot = self.snapshot()?;
        let entry = snapshot.file.secrets.iter().find(|entry| entry.is(name, skill));
        Ok(entry.map(|entry| (entry.value.as_str().into(), entry.host.clone())))
    }

    /// Every secret, without its value.
    pub fn list(&self) -> Result<Vec<Listed>> {
        let listed = |e: &Entry| Listed { name: e.name.clone(), skill: e.skill.clone(), host: e.host.clone() };
        Ok(self.snapshot()?.file.secrets.iter().map(listed).collect())
    }

    /// Stores a secret. A new value for a bound secret stays bound.
    pub fn set(&self, name: &str, skill: Option<&str>, value: &SecretString) -> Result<()> {
        check_secret_name(name)?;
        let value = value.expose_secret().to_owned();
        ensure!(!value.is_empty(), "the secret is empty, so nothing was stored");
        ensure!(value.len() <= MAX_VALUE_BYTES, "a secret holds at most {MAX_VALUE_BYTES} bytes");
        self.change(|secrets| match secrets.iter_mut().find(|entry| entry.is(name, skill)) {
            Some(entry) => entry.value = value,
            None => secrets.push(Entry { name: name.into(), skill: skill.map(Into::into), host: None, value }),
        })
    }

    /// Notes `host` with the secret `name` for good, unless it has one already.
    pub fn bind(&self, name: &str, skill: Option<&str>, host: &str) -> Result<()> {
        self.change(|secrets| {
            if let Some(entry) = secrets.iter_mut().find(|entry| entry.is(name, skill)) {
                entry.host.get_or_insert_with(|| host.to_owned());
            }
        })
    }

    /// Removes a secret, and says whether there was one.
    pub fn remove(&self, name: &str, skill: Option<&str>) -> Result<bool> {
        self.change(|secrets| secrets.extract_if(.., |entry| entry.is(name, skill)).count() > 0)
    }

    /// Finds every secret that toolkeep knows.
    pub fn redactor(&self) -> Result<Arc<Redactor>> {
        Ok(self.snapshot()?.redactor.clone())
    }

    /// Has a secret that lives elsewhere, such as in the config, redacted too.
    pub fn protect(&self, value: SecretString) {
        let is_known = self.others.lock().iter().any(|known| known.expose_secret() == value.expose_secret());
        if value.expose_secret().len() >= MIN_CONFIG_LEN && !is_known {
            self.others.lock().push(value);
            *self.cached.lock() = None;
        }
    }

    fn snapshot(&self) -> Result<MappedMutexGuard<'_, Snapshot>> {
        let stamp = Stamp::of(&self.path);
        let mut cached = self.cached.lock();
        let snapshot = match cached.take() {
            Some(snapshot) if snapshot.stamp == stamp => snapshot,
            _ => {
                let (file, others) = (self.read()?, self.others.lock());
                let stored = file.secrets.iter().map(|entry| entry.value.as_str());
                let stored = stored.filter(|value| value.len() >= MIN_STORED_LEN);
                let redactor = Redactor::new(stored.chain(others.iter().map(|value| value.expose_secret())))?;
                Snapshot { stamp, file, redactor: Arc::new(redactor) }
            }
        };
        Ok(MutexGuard::map(cached, |cached| cached.insert(snapshot)))
    }

    fn read(&self) -> Result<File> {
        let Some(text) = files::read_text(&self.path, MAX_FILE_BYTES)? else {
            return Ok(File::default());
        };
        let path = self.path.display();
        // The parser's own message would quote a line, and so a secret.
        let file: File = toml::from_str(&text).map_err(|error| {
            let line = text[..error.span().unwrap_or_default().start].split('\n').count();
            anyhow!("{path}:{line}: damaged; repair that line, or remove the file and set the secrets again")
        })?;
        ensure!(file.version <= FORMAT, "{path} is from a later version of toolkeep; upgrade toolkeep");
        Ok(file)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Vec<Entry>) -> T) -> Result<T> {
        let _lock = Lock::wait(&self.lock)?;
        let mut file = File { version: FORMAT, ..self.read()? };
        let result = change(&mut file.secrets);
        files::write_atomic(&self.path, toml::to_string(&file)?.as_bytes())?;
        Ok(result)
    }
}
