//! Packing, signing and publishing.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use minisign::{KeyPair, PublicKey, SecretKey, SecretKeyBox};
use serde_json::{Value, json};
use toolkeep_config::files;
use toolkeep_core::sha256;

use super::project::create_build_folder;
use crate::Skills;
use crate::manifest::Manifest;
use crate::package::{Package, signature};
use crate::sources::oci::Reference;

const MAX_INDEX_BYTES: u64 = 16 << 20;

/// A minisign secret key.
pub struct SigningKey(SecretKey);

impl SigningKey {
    /// Makes a key with no password at `path`, which only this user can read.
    pub fn generate(path: &Path) -> Result<Self> {
        let key = KeyPair::generate_unencrypted_keypair()?.sk;
        files::write_atomic(path, key.to_box(None)?.into_string().as_bytes())?;
        Ok(Self(key))
    }

    /// Reads the key at `path`. `None` if it needs a password and was given none.
    pub fn read(path: &Path, password: Option<&str>) -> Result<Option<Self>> {
        let text = files::read_text(path, signature::MAX_BYTES)?
            .with_context(|| format!("there is no key {}", path.display()))?;
        let invalid = || format!("{} is not a minisign secret key", path.display());
        let bytes = BASE64_STANDARD.decode(text.lines().nth(1).unwrap_or_default().trim()).with_context(invalid)?;
        let key = match (bytes.get(2..4), password) {
            // No key derivation. `minisign -W` also leaves out the checksum that the library's reader wants.
            (Some([0, 0]), _) => SecretKey::from_bytes(&bytes).with_context(invalid)?,
            (_, None) => return Ok(None),
            (_, Some(password)) => SecretKey::from_box(SecretKeyBox::from_string(&text)?, Some(password.into()))
                .map_err(|error| anyhow!("cannot open the minisign key {}: {error}", path.display()))?,
        };
        Ok(Some(Self(key)))
    }

    /// The public key, as `trusted_keys` and `minisign -P` take it.
    pub fn public(&self) -> Result<String> {
        Ok(PublicKey::from_secret_key(&self.0)?.to_base64())
    }
}

/// A skill that is fit to hand to others.
fn finished(path: &Path) -> Result<(Package, Manifest)> {
    let package = Package::read(&path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?)?;
    let mut manifest = package.declared()?.manifest;
    package.signer(None, &[]).context("run `toolkeep skill sign` again")?;
    if manifest.version.is_empty() {
        manifest.version = "0.0.0".into();
    }
    Ok((package, manifest))
}

fn archive_name(manifest: &Manifest) -> String {
    format!(
        "{}-{}.tar.gz",
        manifest.name,
        manifest.version.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-")
    )
}

/// What a signature of the skill at `path` covers.
pub fn listing(path: &Path) -> Result<String> {
    Ok(Package::read(path)?.listing())
}

/// Signs the skill at `path`, and returns the signature's file.
pub fn sign(path: &Path, key: &SigningKey) -> Result<PathBuf> {
    let package = Package::read(&path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?)?;
    let package =
        package.narrowed(package.skill_folders().first().copied().filter(|_| path.is_file()).unwrap_or_default())?;
    package.declared()?;
    let file = if path.is_dir() { path.join(signature::FILE) } else { path.with_added_extension("minisig") };
    fs::write(&file, package.sign(&key.0)?).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(file)
}

/// Writes the skill at `path` as a `.tar.gz`: to `output`, or else into its `dist` folder.
pub fn pack(path: &Path, output: Option<&Path>) -> Result<PathBuf> {
    let (package, manifest) = finished(path)?;
    let file = match output {
        Some(file) => file.to_owned(),
        None if path.is_file() => path.with_file_name(archive_name(&manifest)),
        None => {
            create_build_folder(&path.join("dist"))?;
            path.join("dist").join(archive_name(&manifest))
        }
    };
    fs::write(&file, package.to_archive(&manifest.name)?)
        .with_context(|| format!("cannot write {}", file.display()))?;
    Ok(file)
}

impl Skills {
    /// Publishes the skill at `path` to an `oci://` reference, or to an index file, beside which its
    /// archive is put. Returns what others install it by.
    pub async fn publish(&self, path: &Path, target: &str) -> Result<String> {
        let (package, manifest) = finished(path)?;
        if let Some(reference) = target.strip_prefix("oci://") {
            let published = reference.parse::<Reference>()?.push(&self.services, &package, &manifest.version).await?;
            return Ok(format!("oci://{published}"));
        }
        let index = std::path::absolute(target)?;
        let text = files::read_text(&index, MAX_INDEX_BYTES)?.unwrap_or("[]".into());
        let mut entries: Vec<Value> =
            serde_json::from_str(&text).with_context(|| format!("{target} is not an index, which is a JSON array"))?;
        let (name, archive) = (archive_name(&manifest), package.to_archive(&manifest.name)?);
        let folder = index.parent().context("name the index file")?;
        fs::create_dir_all(folder)?;
        fs::write(folder.join(&name), &archive).with_context(|| format!("cannot write {name} beside {target}"))?;

        let Manifest { name: skill, version, description, .. } = manifest;
        let entry = json!({"name": skill, "version": version, "description": description, "url": name, "sha256": sha256(&archive)});
        match entries.iter_mut().find(|known| known["name"] == skill).and_then(Value::as_object_mut) {
            Some(known) => {
                known.shift_remove("signature");
                known.extend(entry.as_object().cloned().unwrap_or_default());
            }
            None => entries.push(entry),
        }
        // Not `write_atomic`, whose files are private: a web server must be able to read this one.
        let new = index.with_added_extension("new");
        fs::write(&new, serde_json::to_string_pretty(&entries)? + "\n").and_then(|()| fs::rename(&new, &index))?;
        Ok(skill)
    }
}
