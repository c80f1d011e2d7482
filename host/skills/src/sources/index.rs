//! Registry indexes: the bundled one, then those under `[skills] registries`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use futures::future::join_all;
use serde::{Deserialize, Serialize};
use toolkeep_config::files;
use toolkeep_core::names::nearest;
use toolkeep_core::text::one_line;
use url::Url;

use super::download::Web;
use super::{Place, Source, Typed};
use crate::search::rank;
use crate::{Services, Skills, skill_name};

const MAX_BYTES: u64 = 16 << 20;

/// One skill in an index.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct IndexEntry {
    /// What `skill install` takes.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Its source, which may be relative to the index.
    pub url: String,
    /// Its version.
    pub version: Option<String>,
    /// Who wrote it.
    pub author: Option<String>,
    /// More words that find it.
    #[serde(default)]
    triggers: serde_json::Value,
    /// The SHA-256 of the download.
    pub sha256: Option<String>,
    /// The text of its `.minisig` file.
    pub signature: Option<String>,
    /// The index that lists it, unless that is the bundled one.
    #[serde(skip_deserializing)]
    pub registry: Option<String>,
}

impl IndexEntry {
    /// Its name, version and description on one line.
    pub fn headline(&self) -> String {
        let version = self.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
        one_line(&format!("{}{version}: {}", self.name, self.description), 240)
    }
}

impl Skills {
    /// The entries that fit `query`, the best first, and why any index could not be read.
    pub async fn search(&self, query: &str) -> (Vec<IndexEntry>, Vec<String>) {
        let (entries, problems) = all(&self.services).await;
        (rank(entries, query, |entry| (&entry.name, format!("{} {}", entry.description, entry.triggers))), problems)
    }
}

/// The entry for `name`, its source, and who counts as having chosen that.
pub(super) async fn find(services: &Services, name: &str) -> Result<(IndexEntry, Source, Typed)> {
    let is_named = |entry: &IndexEntry| skill_name(&entry.name).is_ok_and(|listed| listed == name);
    let mut known = Vec::new();
    for registry in [None].into_iter().chain(services.config.skills.registries.iter().map(Some)) {
        // A later index must not get the name just because an earlier one is down.
        let entries = read(services, registry).await?;
        if let Some(entry) = entries.iter().find(|entry| is_named(entry)) {
            let (source, typed) = locate(services, entry)?;
            return Ok((entry.clone(), source, typed));
        }
        known.extend(entries.into_iter().map(|entry| entry.name));
    }
    ensure!(toolkeep_bundled::find(name).is_none(), "{name} is built in already");
    let hint =
        nearest(name, known.iter().map(String::as_str)).map(|near| format!("did you mean {}?", one_line(near, 64)));
    bail!(
        "no index lists a skill named {name}; {} For a folder, write ./{name}",
        hint.unwrap_or("try `toolkeep skill search`.".into())
    )
}

/// An index on this machine or its network is the owner's. A stranger's may name only public
/// sources, and files on its own host.
fn locate(services: &Services, entry: &IndexEntry) -> Result<(Source, Typed)> {
    let Some(registry) = &entry.registry else { return Ok((entry.url.parse()?, Typed::ByOwner)) };
    let is_address = entry.url.contains("://") || entry.url.starts_with("git+");
    let Ok(index) = Url::parse(registry) else {
        let beside = services.home.resolve(registry).with_file_name(&entry.url);
        return Ok((if is_address { entry.url.parse()? } else { Source(Place::Path(beside)) }, Typed::ByOwner));
    };
    let source: Source = if is_address { entry.url.parse()? } else { index.join(&entry.url)?.as_str().parse()? };
    let is_beside = matches!(&source.0, Place::Url(url) if url.origin() == index.origin());
    let is_local_file = matches!(source.0, Place::Path(_) | Place::Bundled(_)) || entry.url.starts_with("git+file");
    let is_owners = is_beside || (!is_local_file && Source(Place::Url(index)).is_private());
    ensure!(
        is_owners || !(source.is_private() || is_local_file),
        "the index {registry} may not name the private source {source}"
    );
    Ok((source, if is_owners { Typed::ByOwner } else { Typed::ByOther }))
}

async fn all(services: &Services) -> (Vec<IndexEntry>, Vec<String>) {
    let mut reading = vec![read(services, None)];
    for registry in &services.config.skills.registries {
        reading.push(read(services, Some(registry)));
    }
    let (mut entries, mut problems) = (Vec::new(), Vec::new());
    for index in join_all(reading).await {
        match index {
            Ok(listed) => entries.extend(listed),
            Err(error) => problems.push(format!("{error:#}")),
        }
    }
    (entries, problems)
}

async fn read(services: &Services, registry: Option<&String>) -> Result<Vec<IndexEntry>> {
    let Some(registry) = registry else { return Ok(serde_json::from_str(toolkeep_bundled::INDEX)?) };
    let load = async {
        let bytes = match Url::parse(registry) {
            Ok(url) => Web::new(services, &url, Typed::ByOwner).await?.download(&url, MAX_BYTES).await?,
            Err(_) => files::read(&services.home.resolve(registry), MAX_BYTES)?.context("there is no such file")?,
        };
        let listed = serde_json::from_str::<Vec<serde_json::Value>>(&files::decode(&bytes, Path::new(registry))?);
        listed.context("it is not a JSON array")
    };
    let listed = load.await.with_context(|| format!("cannot read the index {registry} (skills.registries)"))?;
    let entries = listed.into_iter().zip(1..).filter_map(|(entry, number)| {
        let entry = serde_json::from_value::<IndexEntry>(entry);
        let entry = entry.inspect_err(|error| tracing::warn!("{registry}: entry {number} is skipped: {error}")).ok()?;
        Some(IndexEntry { registry: Some(registry.clone()), ..entry })
    });
    Ok(entries.collect())
}
