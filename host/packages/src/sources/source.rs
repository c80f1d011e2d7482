//! Reads and prints the address of a skill.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use toolkeep_config::expand_tilde;
use toolkeep_core::text::one_line;
use toolkeep_net::HostPattern;
use url::Url;

use super::git::{Repository, raw_file_url};
use super::oci::Reference;
use crate::lock::{BUNDLED_PREFIX, INLINE_SOURCE};
use crate::names::skill_name;

/// Where a skill is, as `skill install` takes it.
#[derive(Clone, Debug)]
pub struct Source(pub(super) Location);

#[derive(Clone, Debug)]
pub(super) enum Location {
    Path(PathBuf),
    Url(Url),
    Git(Repository),
    Oci(Reference),
    /// The binary holds the skill of this name.
    Bundled(String),
    /// An index must be asked where the skill of this name is.
    Name(String),
}

impl Source {
    /// Whether it is on this machine or its network, or reached with the owner's own rights, and so
    /// is fetched only at the owner's word.
    pub fn is_private(&self) -> bool {
        match &self.0 {
            Location::Path(_) => true,
            Location::Url(url) => is_private_url(url),
            Location::Git(repository) => repository.web_url().is_none_or(|url| is_private_url(&url)),
            Location::Oci(reference) => is_private_url(&reference.registry),
            Location::Bundled(_) | Location::Name(_) => false,
        }
    }

    /// Whether it is a name to look up, and no address.
    pub fn is_name(&self) -> bool {
        matches!(self.0, Location::Name(_) | Location::Bundled(_))
    }
}

pub(super) fn is_private_url(url: &Url) -> bool {
    HostPattern::origin_of(url).is_none_or(|origin| origin.is_local() || !origin.is_https())
}

impl FromStr for Source {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Location::parse(text.trim()).map(Self)
    }
}

impl Location {
    fn parse(text: &str) -> Result<Self> {
        if let Some(repository) = text.strip_prefix("git+") {
            return Ok(Self::Git(Repository::parse(repository)?));
        }
        if let Some((scheme, rest)) = text.split_once("://") {
            if scheme.eq_ignore_ascii_case("oci") {
                return Ok(Self::Oci(rest.parse()?));
            }
            let url = Url::parse(text).with_context(|| format!("{} is not a URL", one_line(text, 200)))?;
            return Self::from_url(url);
        }
        if let Some(name) = text.strip_prefix(BUNDLED_PREFIX) {
            return Ok(Self::Bundled(name.into()));
        }
        ensure!(!text.starts_with(INLINE_SOURCE), "it was given as text, so it has no source to fetch");
        if text.contains(['/', '.']) {
            return Ok(Self::Path(expand_tilde(Path::new(text))));
        }
        Ok(Self::Name(skill_name(text)?))
    }

    fn from_url(url: Url) -> Result<Self> {
        let scheme = url.scheme();
        if scheme == "file"
            && let Ok(path) = url.to_file_path()
        {
            return Ok(Self::Path(path));
        }
        if !matches!(scheme, "http" | "https") {
            bail!("{scheme}:// is no source of skills; use https://, oci:// or git+{scheme}://");
        }
        Ok(match Repository::from_url(&url) {
            Some(repository) => Self::Git(repository),
            None => Self::Url(raw_file_url(&url).unwrap_or(url)),
        })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Location::Path(path) => path.canonicalize().as_ref().unwrap_or(path).display().fmt(f),
            Location::Url(url) => url.fmt(f),
            Location::Git(repository) => write!(f, "git+{repository}"),
            Location::Oci(reference) => write!(f, "oci://{reference}"),
            Location::Bundled(name) => write!(f, "{BUNDLED_PREFIX}{name}"),
            Location::Name(name) => name.fmt(f),
        }
    }
}
