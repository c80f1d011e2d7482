//! Reads the address of a Git repository, which may be that of a page on GitHub.

use std::fmt;

use anyhow::{Result, ensure};
use url::Url;

use crate::names::INSTRUCTIONS_FILE;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Repository {
    pub(super) url: String,
    /// A branch, a tag or a commit. It is empty for the default branch.
    pub(super) reference: String,
    pub(super) folder: String,
    /// Whether it came from a page's address, which does not show where the reference ends and the folder begins.
    pub(super) from_page: bool,
}

impl Repository {
    /// Reads `URL[#ref[:folder]]`.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        if let Ok(url) = Url::parse(text)
            && url.path().contains("/tree/")
            && !ends_in_git(&url)
            && let Some(repository) = Self::from_url(&url)
        {
            return Ok(repository);
        }
        let (url, rest) = text.split_once('#').unwrap_or((text, ""));
        let (reference, folder) = rest.split_once(':').unwrap_or((rest, ""));
        ensure!(!url.is_empty(), "write git+URL[#ref[:folder]]");
        let folder = folder.trim_matches('/');
        Ok(Self { url: url.into(), reference: reference.into(), folder: folder.into(), from_page: false })
    }

    /// Returns the repository that `url` is, or whose folder or `SKILL.md` it shows on GitHub.
    pub(crate) fn from_url(url: &Url) -> Option<Self> {
        if ends_in_git(url) {
            return Self::parse(url.as_str()).ok();
        }
        if !is_github(url) {
            return None;
        }
        let path = url.path().replace("%20", " ");
        let parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
        let [owner, name, page @ ..] = &parts[..] else { return None };
        let reference_and_folder = match page {
            [] => page,
            ["tree", rest @ ..] => rest,
            ["blob", rest @ .., file] if file.eq_ignore_ascii_case(INSTRUCTIONS_FILE) => rest,
            _ => return None,
        };
        Some(Self {
            url: format!("https://github.com/{owner}/{name}"),
            reference: reference_and_folder.first().copied().unwrap_or_default().into(),
            folder: reference_and_folder.get(1..).unwrap_or_default().join("/"),
            from_page: !reference_and_folder.is_empty(),
        })
    }

    /// Its address, if Git reaches it over HTTP.
    pub(crate) fn web_url(&self) -> Option<Url> {
        Url::parse(&self.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
    }

    /// Settles where the reference of a page's address ends, from the output of `git ls-remote`. A branch's name may
    /// hold slashes, so the longest one that exists is taken.
    pub(super) fn with_known_references(&self, ls_remote: &str) -> Self {
        let path = format!("{}/{}/", self.reference, self.folder);
        let names = ls_remote.lines().filter_map(reference_name);
        let longest = names.filter(|name| path.starts_with(&format!("{name}/"))).max_by_key(|name| name.len());
        let reference = longest.unwrap_or(&self.reference);
        let folder = path[reference.len()..].trim_matches('/');
        Self { url: self.url.clone(), reference: reference.into(), folder: folder.into(), from_page: false }
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { url, reference, folder, from_page } = self;
        if *from_page {
            write!(f, "{url}/tree/{reference}/{folder}")
        } else if !folder.is_empty() {
            write!(f, "{url}#{reference}:{folder}")
        } else if !reference.is_empty() {
            write!(f, "{url}#{reference}")
        } else {
            f.write_str(url)
        }
    }
}

/// If `url` is GitHub's page about a file, returns the address of the file itself.
pub(crate) fn raw_file_url(url: &Url) -> Option<Url> {
    let kind_of_page = url.path_segments()?.filter(|part| !part.is_empty()).nth(2)?;
    if !is_github(url) || kind_of_page != "blob" {
        return None;
    }
    url.join(&url.path().replacen("/blob/", "/raw/", 1)).ok()
}

fn ends_in_git(url: &Url) -> bool {
    url.path().trim_end_matches('/').ends_with(".git")
}

fn is_github(url: &Url) -> bool {
    url.host_str().is_some_and(|host| host.trim_start_matches("www.") == "github.com")
}

/// Takes the name from a line such as `COMMIT<tab>refs/heads/NAME`.
fn reference_name(line: &str) -> Option<&str> {
    let (_commit, reference) = line.split_once("\trefs/")?;
    let (_kind, name) = reference.split_once('/')?;
    Some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_github_page_gives_its_repository_branch_and_folder() {
        let branches = "1\trefs/heads/main\n2\trefs/heads/feature/x\n3\trefs/tags/v1";
        for (page, meant) in [
            ("o/r", "o/r"),
            ("o/r/tree/main/skills/My%20Skill/", "o/r#main:skills/My Skill"),
            ("o/r/tree/feature/x/skills/a", "o/r#feature/x:skills/a"),
            ("o/r/blob/v1/a/SKILL.md?plain=1", "o/r#v1:a"),
            ("o/r/tree/0123abc", "o/r#0123abc"),
        ] {
            let repository = Repository::from_url(&format!("https://github.com/{page}").parse().unwrap()).unwrap();
            assert_eq!(Repository::parse(&repository.to_string()).unwrap(), repository);
            assert_eq!(repository.with_known_references(branches).to_string(), format!("https://github.com/{meant}"));
        }
        let file = raw_file_url(&"https://github.com/o/r/blob/main/a.wasm".parse().unwrap()).unwrap();
        assert_eq!(file.as_str(), "https://github.com/o/r/raw/main/a.wasm");
    }
}
