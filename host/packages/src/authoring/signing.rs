//! An author's key, and signing a skill with it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use minisign::{KeyPair, PublicKey, SecretKey, SecretKeyBox};
use toolkeep_config::files;

use crate::names::SIGNATURE_FILE;
use crate::package::{MAX_SIGNATURE_BYTES, Package};

/// A minisign secret key.
pub struct SigningKey(SecretKey);

impl SigningKey {
    /// Makes a key with no password at `path`, which only this user can read.
    pub fn generate(path: &Path) -> Result<Self> {
        let key = KeyPair::generate_unencrypted_keypair()?.sk;
        files::write_atomic(path, key.to_box(None)?.into_string().as_bytes())?;
        Ok(Self(key))
    }

    /// Reads the key at `path`. Returns `None` if it needs a password and was given none.
    pub fn read(path: &Path, password: Option<&str>) -> Result<Option<Self>> {
        let shown = path.display();
        let text = files::read_text(path, MAX_SIGNATURE_BYTES)?.with_context(|| format!("there is no key {shown}"))?;
        let invalid = || format!("{shown} is not a minisign secret key");
        let bytes = BASE64_STANDARD.decode(text.lines().nth(1).unwrap_or_default().trim()).with_context(invalid)?;

        // These two bytes name the key derivation, and are zero for a key with no password. Such a key is read from its
        // bytes, since `minisign -W` leaves out the checksum that the library's other reader wants.
        if bytes.get(2..4) == Some(&[0, 0]) {
            return Ok(Some(Self(SecretKey::from_bytes(&bytes).with_context(invalid)?)));
        }
        let Some(password) = password else { return Ok(None) };
        let key = SecretKey::from_box(SecretKeyBox::from_string(&text)?, Some(password.into()))
            .map_err(|error| anyhow!("cannot open the minisign key {shown}: {error}"))?;
        Ok(Some(Self(key)))
    }

    /// Returns the public key, as `trusted_keys` and `minisign -P` take it.
    pub fn public(&self) -> Result<String> {
        Ok(PublicKey::from_secret_key(&self.0)?.to_base64())
    }
}

/// Returns the text that a signature of the skill at `path` covers.
pub fn listing(path: &Path) -> Result<String> {
    Ok(Package::read(path)?.listing())
}

/// Signs the skill at `path`, and returns the signature's file.
pub fn sign(path: &Path, key: &SigningKey) -> Result<PathBuf> {
    let real = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
    let mut package = Package::read(&real)?;
    // An archive has the skill in a folder, and is installed without that folder.
    if path.is_file() {
        package = package.first_skill()?;
    }
    // What would not install is not signed.
    package.metadata()?;
    let file = if path.is_dir() { path.join(SIGNATURE_FILE) } else { path.with_added_extension("minisig") };
    fs::write(&file, package.sign(&key.0)?).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(file)
}
