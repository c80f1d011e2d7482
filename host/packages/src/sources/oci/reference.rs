//! Reads and prints an OCI reference, which is `registry/repository[:tag|@digest]`.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use toolkeep_core::text::one_line;
use url::Url;

#[derive(Clone, Debug)]
pub(crate) struct Reference {
    pub(crate) registry: Url,
    pub(super) repository: String,
    /// A tag or a digest.
    pub(super) version: Option<String>,
}

impl FromStr for Reference {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let wrong_form =
            || format!("\"{}\" is not an OCI reference; write oci://registry/repository:tag", one_line(text, 200));
        let (host, rest) = text.split_once('/').with_context(wrong_form)?;
        let (name, digest) = split_suffix(rest, '@');
        let (repository, tag) = split_suffix(name, ':');
        let has_plain_parts = repository.split('/').chain(tag).chain(digest).all(is_plain);
        ensure!(has_plain_parts && !host.contains(['@', '?', '#']), wrong_form());

        let host = if host == "docker.io" { "registry-1.docker.io" } else { host };
        let registry = Url::parse(&format!("https://{host}")).with_context(wrong_form)?;
        Ok(Self { registry, repository: repository.to_lowercase(), version: digest.or(tag).map(str::to_owned) })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.registry.authority(), self.repository)?;
        match &self.version {
            Some(digest) if is_digest(digest) => write!(f, "@{digest}"),
            Some(tag) => write!(f, ":{tag}"),
            None => Ok(()),
        }
    }
}

/// A digest has the form `sha256:HEX`, and a tag has no colon.
pub(super) fn is_digest(version: &str) -> bool {
    version.contains(':')
}

fn split_suffix(text: &str, separator: char) -> (&str, Option<&str>) {
    match text.split_once(separator) {
        Some((start, suffix)) => (start, Some(suffix)),
        None => (text, None),
    }
}

fn is_plain(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_alphanumeric())
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-:".contains(c))
}
