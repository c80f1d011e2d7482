//! Where a word leads: through globs, links and folders.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use toolkeep_backup::backups_in;
use toolkeep_config::files::real_path;
use toolkeep_core::text::matches;

use crate::places::{IS_A_BACKUP, Places, is_process_secret, is_secret_name};

const MAX_LINKS: usize = 40;

/// Each name on the way along `path` from the real folder `dir`, and last where it really leads.
pub(super) fn route(dir: &Path, path: &Path) -> Vec<PathBuf> {
    let parts = |path: &Path| path.iter().rev().map(OsString::from).collect::<Vec<_>>();
    let mut here = dir.to_owned();
    let mut ahead = parts(path);
    let mut stops = Vec::new();
    while let Some(part) = ahead.pop() {
        if part == ".." {
            here.pop();
        } else if part != "." {
            here.push(part);
            if is_process_secret(&here) {
                break;
            }
            if stops.len() < MAX_LINKS
                && let Ok(target) = here.read_link()
            {
                ahead.extend(parts(&target));
                stops.push(here.clone());
                here.pop();
            }
        }
    }
    // On macOS names match in any letter case, and the rules know only the real one.
    stops.push(if cfg!(target_os = "macos") { real_path(&here) } else { here });
    stops
}

/// `path` with `..` taken literally, as `cd` takes it.
pub(super) fn lexical(path: &Path) -> PathBuf {
    let mut whole = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            whole.pop();
        } else {
            whole.push(part);
        }
    }
    whole
}

/// How many more entries of folders one line may have looked at.
pub(super) struct Budget(usize);

/// The budget is spent.
pub(super) struct TooMany;

impl Budget {
    pub(super) const ENTRIES: usize = 200_000;

    pub(super) fn new() -> Self {
        Self(Self::ENTRIES)
    }

    fn list(&mut self, dir: &Path) -> Result<Vec<std::fs::DirEntry>, TooMany> {
        let entries: Vec<_> = dir.read_dir().into_iter().flatten().flatten().take(self.0).collect();
        self.0 = self.0.checked_sub(entries.len() + 1).ok_or(TooMany)?;
        Ok(entries)
    }

    /// All that any shell could match with `glob`, and perhaps more. `visit` sees each folder that is listed.
    pub(super) fn expand(
        &mut self,
        dir: &Path,
        glob: &str,
        mut visit: impl FnMut(&Path),
    ) -> Result<Vec<PathBuf>, TooMany> {
        let mut found = vec![PathBuf::new()];
        for part in Path::new(glob).iter().map(|part| part.to_string_lossy()) {
            let Some(pattern) = widened_pattern(&part) else {
                for path in &mut found {
                    path.push(&*part);
                }
                continue;
            };
            let is_dotted = part.starts_with('.');
            for start in std::mem::take(&mut found) {
                visit(&start);
                let listed = self.list(&dir.join(&start))?.into_iter().map(|entry| entry.file_name());
                let fits = |name: &OsString| {
                    let name = name.to_string_lossy();
                    (is_dotted || !name.starts_with('.')) && matches(&pattern, &name)
                };
                found.extend(listed.chain([".".into(), "..".into()]).filter(fits).map(|name| start.join(name)));
            }
        }
        Ok(found)
    }

    /// The first path in the real folder `top`, or behind a link in it, that may hold a secret, and why.
    pub(super) fn find_secret(
        &mut self,
        top: &Path,
        places: &Places,
        mut visit_link: impl FnMut(&[PathBuf]),
    ) -> Result<Option<(PathBuf, &'static str)>, TooMany> {
        let mut backups = places.backups().into_iter().filter(|backup| backup.starts_with(top));
        if let Some(backup) = backups.next().or_else(|| backups_in(top).pop()) {
            return Ok(Some((backup, IS_A_BACKUP)));
        }
        let mut folders = vec![top.to_owned()];
        let mut seen = HashSet::new();
        while let Some(folder) = folders.pop() {
            // In any other folder only its name can make a file a secret, which is much quicker to tell.
            let is_special = places.has_secrets_by_place(&folder);
            for entry in self.list(&folder)? {
                let Ok(kind) = entry.file_type() else { continue };
                let name = entry.file_name();
                let may_be_backup = [".gz", ".tgz", ".tar"].iter().any(|end| name.to_string_lossy().ends_with(end));
                if kind.is_file() && !is_special && !may_be_backup && !is_secret_name(&name.to_string_lossy()) {
                    continue;
                }
                let mut stops = if kind.is_symlink() { route(&folder, name.as_ref()) } else { vec![entry.path()] };
                if let Some(found) = stops.iter().find_map(|stop| Some((stop.clone(), places.secret(stop)?))) {
                    return Ok(Some(found));
                }
                if kind.is_symlink() {
                    visit_link(&stops);
                }
                if let Some(real) = stops.pop()
                    && real.is_dir()
                    && seen.insert(real.clone())
                {
                    folders.push(real);
                }
            }
        }
        Ok(None)
    }
}

/// A part of a glob with `*` for each `?` and for its brackets, on which shells and locales differ.
fn widened_pattern(part: &str) -> Option<String> {
    let brackets = part.find('[').zip(part.rfind(']')).filter(|(open, close)| open < close);
    let part = brackets.map_or(part.into(), |(open, close)| format!("{}*{}", &part[..open], &part[close + 1..]));
    Some(part.replace('?', "*")).filter(|pattern| pattern.contains('*'))
}
