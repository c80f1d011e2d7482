//! Packs a skill as an archive, and publishes it to an OCI registry or an index.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value};
use toolkeep_config::files;
use toolkeep_core::sha256;

use super::project::create_build_folder;
use crate::manifest::Manifest;
use crate::package::Package;
use crate::packages::Packages;
use crate::sources::oci::Reference;

const MAX_INDEX_BYTES: u64 = 16 << 20;

/// A skill that is fit to hand to others: it loads, and any signature matches its files.
struct Release {
    package: Package,
    manifest: Manifest,
}

/// Writes the skill at `path` as a `.tar.gz`: to `output`, or else into its `dist` folder. Returns the file.
pub fn pack(path: &Path, output: Option<&Path>) -> Result<PathBuf> {
    let release = Release::read(path)?;
    let file = if let Some(file) = output {
        file.to_owned()
    } else if path.is_file() {
        path.with_file_name(release.archive_name())
    } else {
        let dist = path.join("dist");
        create_build_folder(&dist)?;
        dist.join(release.archive_name())
    };
    fs::write(&file, release.archive()?).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(file)
}

impl Packages {
    /// Publishes the skill at `path` to an `oci://` reference, or to an index file, beside which its
    /// archive is put. Returns what others install it by.
    pub async fn publish(&self, path: &Path, target: &str) -> Result<String> {
        let release = Release::read(path)?;
        if let Some(reference) = target.strip_prefix("oci://") {
            let reference: Reference = reference.parse()?;
            let published = reference.push(&self.net, &release.package, &release.manifest.version).await?;
            return Ok(format!("oci://{published}"));
        }
        release.add_to_index(target)?;
        Ok(release.manifest.name)
    }
}

impl Release {
    fn read(path: &Path) -> Result<Self> {
        let real = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
        let package = Package::read(&real)?;
        let mut manifest = package.manifest()?;
        package.check_signer(None, &[]).context("run `toolkeep skill sign` again")?;
        if manifest.version.is_empty() {
            manifest.version = "0.0.0".into();
        }
        Ok(Self { package, manifest })
    }

    fn archive(&self) -> Result<Vec<u8>> {
        self.package.to_archive(&self.manifest.name)
    }

    fn archive_name(&self) -> String {
        let version = self.manifest.version.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        format!("{}-{version}.tar.gz", self.manifest.name)
    }

    fn add_to_index(&self, target: &str) -> Result<()> {
        let index = std::path::absolute(target)?;
        let text = files::read_text(&index, MAX_INDEX_BYTES)?.unwrap_or("[]".into());
        let mut entries: Vec<Value> =
            serde_json::from_str(&text).with_context(|| format!("{target} is not an index, which is a JSON array"))?;

        let file = self.archive_name();
        let archive = self.archive()?;
        let folder = index.parent().context("name the index file")?;
        fs::create_dir_all(folder)?;
        fs::write(folder.join(&file), &archive).with_context(|| format!("cannot write {file} beside {target}"))?;

        let Manifest { name, version, description, .. } = &self.manifest;
        let checksum = sha256(&archive);
        let fields =
            [("name", name), ("version", version), ("description", description), ("url", &file), ("sha256", &checksum)];
        let fields: Map<_, _> = fields.into_iter().map(|(key, text)| (key.to_owned(), text.as_str().into())).collect();
        // An earlier entry keeps the keys that the index's owner added, but not the signature of its old files.
        match entries.iter_mut().find(|entry| entry["name"] == *name).and_then(Value::as_object_mut) {
            Some(earlier) => {
                earlier.shift_remove("signature");
                earlier.extend(fields);
            }
            None => entries.push(fields.into()),
        }

        // `write_atomic` would make the file private, and a web server must be able to read it.
        let staged = index.with_added_extension("new");
        fs::write(&staged, serde_json::to_string_pretty(&entries)? + "\n")?;
        Ok(fs::rename(&staged, &index)?)
    }
}
