//! What the paths in a line reach.

use std::path::{Path, PathBuf};

use toolkeep_core::Origin;
use toolkeep_core::text::one_line;

use super::assessor::Assessor;
use super::paths::{Budget, TooMany, lexical, route};
use super::rules::Operands;
use super::verdict::Level;
use crate::git;
use crate::places::is_secret_name;
use crate::shell::{Position, Word};

/// Past this many folders that a command may run in, the line is not understood.
const MAX_DIRS: usize = 8;
/// A longer word is text, not a path.
const MAX_PATH_BYTES: usize = 4096;

impl Word {
    pub(super) fn shown(&self) -> String {
        one_line(&self.text, 80)
    }
}

impl Assessor<'_> {
    /// Adds a folder that the next command may run in.
    pub(super) fn enter(&mut self, named: PathBuf, real: PathBuf) {
        if let Some(why) = self.places.why_private(&real) {
            self.note_private(&real, why);
        }
        self.note_exposed(std::slice::from_ref(&real));
        self.risk.reach.lists.insert(real.clone());
        if self.dirs.len() == MAX_DIRS {
            self.add_line_finding(Level::Medium, "it changes its folder too often to follow".into());
        } else if self.dirs.iter().all(|(known, _)| *known != named) {
            self.dirs.push((named, real));
        }
    }

    pub(super) fn change_dir(&mut self, arguments: &[Word], position: Position) {
        let target = match arguments {
            [] => self.places.user.clone(),
            [word] if !word.is_glob && !word.text.starts_with('-') => PathBuf::from(&word.text),
            _ => {
                return self
                    .add_line_finding(Level::Medium, "cd is not known to be harmless with these arguments".into());
            }
        };
        let before = std::mem::take(&mut self.dirs);
        for (named, real) in before {
            let next = lexical(&named.join(&target));
            let mut stops = route("/".as_ref(), &next);
            self.risk.reach.is_steerable |= self.note_exposed(&stops);
            // Where it may fail or not count, what follows may still run in the old folder.
            if position.uncertain || next.join(".").metadata().is_err() {
                // Bash then tries the path as the system reads it.
                let other = route(&real, &target).pop().unwrap_or_default();
                self.enter(other.clone(), other);
                self.enter(named, real);
            }
            self.enter(next, stops.pop().unwrap_or_default());
        }
        self.findings.push((Level::Safe, "cd changes the folder".into()));
    }

    /// Moves one command to `dir`, as `git -C` does.
    pub(super) fn work_in(&mut self, dir: &Path) {
        for (_, real) in std::mem::take(&mut self.dirs) {
            let mut stops = route(&real, dir);
            self.risk.reach.is_steerable |= self.note_exposed(&stops);
            let real = stops.pop().unwrap_or_default();
            self.enter(real.clone(), real);
        }
    }

    /// Notes that a command obeys the settings in its folder. With `anywhere`, every folder counts as exposed.
    pub(super) fn obey_project(&mut self, anywhere: bool, kind: Operands) {
        for (_, dir) in self.dirs.clone() {
            let top = git::repository_of(&dir).filter(|_| !anywhere).map(Path::to_owned);
            // A repository that was unpacked from a stranger's archive brings its own settings.
            let is_exposed =
                self.note_exposed(&[dir]) || anywhere || top.as_deref().is_some_and(git::may_name_programs);
            let reach = &mut self.risk.reach;
            reach.obeys_exposed |= is_exposed;
            reach.is_steerable |= is_exposed;
            reach.repositories.extend(top.clone());
            if matches!(kind, Operands::Files | Operands::Trees) {
                reach.shows_history_of.extend(top);
            } else {
                reach.shows_names_of.extend(top);
            }
        }
    }

    /// Notes the exposed folders that `stops` lie in, and says whether there are any.
    fn note_exposed(&mut self, stops: &[PathBuf]) -> bool {
        let mut is_exposed = false;
        for folder in &self.exposed {
            if stops.iter().any(|stop| stop.starts_with(folder)) {
                self.risk.reach.exposed.insert(folder.into());
                is_exposed = true;
            }
        }
        is_exposed
    }

    /// Each way that `path` may lead.
    fn routes(&self, path: &Path) -> Vec<Vec<PathBuf>> {
        if path.as_os_str().len() > MAX_PATH_BYTES {
            return Vec::new();
        }
        self.dirs.iter().map(|(_, dir)| route(dir, path)).collect()
    }

    pub(super) fn glob_matches(&mut self, word: &Word) -> Vec<PathBuf> {
        if !word.is_glob {
            return Vec::new();
        }
        let mut all = Vec::new();
        for (_, dir) in self.dirs.clone() {
            let mut listed = Vec::new();
            match self.budget.expand(&dir, &word.text, |folder| listed.push(route(&dir, folder))) {
                Ok(found) => all.extend(found),
                Err(TooMany) => self.note_too_many(&word.shown()),
            }
            for mut stops in listed {
                // A file that is named like an option could appear there at any time.
                self.risk.reach.is_steerable |= self.note_exposed(&stops);
                let folder = stops.pop().unwrap_or_default();
                match self.places.why_private(&folder) {
                    Some(why) => self.note_private(&folder, why),
                    None => {
                        self.risk.reach.shows_names_of.insert(folder.clone());
                        self.risk.reach.lists.insert(folder);
                    }
                }
            }
        }
        all
    }

    /// Follows an operand of a safe command.
    pub(super) fn follow_operand(&mut self, word: &Word, kind: Operands) {
        let matches = self.glob_matches(word);
        if matches.iter().any(|path| path.as_os_str().as_encoded_bytes().starts_with(b"-")) {
            self.add_line_finding(
                Level::Medium,
                format!("{} matches a file that is named like an option", word.shown()),
            );
        }
        if matches!(kind, Operands::None | Operands::Text) || word.text == "-" {
            return;
        }
        // A secret's name may follow a colon, as in git's `HEAD:.env` and `HEAD:.aws/config`.
        let is_in_key_folder =
            word.text.rsplit_once(':').is_some_and(|(_, path)| self.places.why_private(path.as_ref()).is_some());
        let has_secret_name = word.text.split([':', '/']).skip(1).last().is_some_and(is_secret_name);
        if kind != Operands::Names && (has_secret_name || is_in_key_folder) {
            self.note_private(word.text.as_ref(), "may hold keys or credentials");
        }
        for path in matches.iter().map(PathBuf::as_path).chain([word.text.as_ref()]) {
            for stops in self.routes(path) {
                self.open(stops, kind);
            }
        }
    }

    fn open(&mut self, mut stops: Vec<PathBuf>, kind: Operands) {
        let places = self.places;
        let why = |stop: &Path| if kind == Operands::Names { places.why_private(stop) } else { places.secret(stop) };
        if let Some((stop, why)) = stops.iter().find_map(|stop| Some((stop, why(stop)?))) {
            return self.note_private(stop, why);
        }
        if kind == Operands::Names {
            self.note_source(&stops);
            if let Some(real) = stops.pop() {
                self.risk.reach.shows_names_of.insert(real.clone());
                self.risk.reach.lists.insert(real);
            }
            return;
        }
        // Under confinement, what may be read of a folder is all of it.
        if kind == Operands::Files && stops.last().is_some_and(|real| real.is_dir()) {
            self.risk.reach.is_steerable |= self.note_exposed(&stops);
            return;
        }
        self.note_read(&stops);
        let Some(top) = stops.pop().filter(|real| kind == Operands::Trees && real.is_dir()) else { return };
        let within = self.exposed.iter().filter(|folder| folder.starts_with(&top));
        let mut links: Vec<Vec<PathBuf>> = within.map(|folder| vec![folder.to_path_buf()]).collect();
        match self.budget.find_secret(&top, places, |stops| links.push(stops.to_vec())) {
            Ok(Some((path, why))) => self.note_private(&path, why),
            Ok(None) => {
                for stops in &links {
                    self.note_read(stops);
                }
            }
            Err(TooMany) => self.note_too_many(&top.to_string_lossy()),
        }
    }

    fn note_read(&mut self, stops: &[PathBuf]) {
        self.risk.reach.is_steerable |= self.note_exposed(stops);
        self.note_source(stops);
        self.risk.reach.reads.extend(stops.last().cloned());
    }

    fn note_source(&mut self, stops: &[PathBuf]) {
        for (folder, source) in
            [(&self.places.inbox, Origin::InboxFile), (&self.places.installed_skills, Origin::SkillFiles)]
        {
            if stops.iter().any(|stop| stop.starts_with(folder)) {
                self.risk.reach.source.get_or_insert(source);
            }
        }
    }

    /// Looks at a word of a command that is not safe, which may be a path or end in one.
    pub(super) fn check_for_secret_path(&mut self, word: &Word) {
        let was_steerable = self.risk.reach.is_steerable;
        let matches = self.glob_matches(word);
        self.risk.reach.is_steerable = was_steerable;
        let ending = word.text.rsplit(['=', '@']).next().filter(|ending| ending.len() < word.text.len());
        for path in matches.iter().map(PathBuf::as_path).chain(ending.map(Path::new)).chain([word.text.as_ref()]) {
            for stops in self.routes(path) {
                self.note_exposed(&stops);
                self.note_source(&stops);
                self.risk.reach.names.extend(stops.last().cloned());
                if let Some((stop, why)) = stops.iter().find_map(|stop| Some((stop, self.places.secret(stop)?))) {
                    self.note_private(stop, why);
                }
            }
        }
    }

    pub(super) fn note_write(&mut self, word: &Word) {
        let is_disk = ["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "mapper"]
            .iter()
            .any(|kind| word.text.strip_prefix("/dev/").is_some_and(|device| device.starts_with(kind)));
        self.add_line_finding(
            if is_disk { Level::Critical } else { Level::Medium },
            format!("it writes to {}", word.shown()),
        );
        self.check_for_secret_path(word);
    }

    pub(super) fn check_wipe(&mut self, name: &str, word: &Word) {
        let all_of =
            word.text.strip_suffix('*').filter(|rest| word.is_glob && (rest.is_empty() || rest.ends_with('/')));
        let path = Path::new(all_of.unwrap_or(&word.text));
        let is_vital = |stops: &Vec<PathBuf>| stops.last().is_some_and(|real| self.places.is_vital(real));
        if word.is_known && !word.text.is_empty() && self.routes(path).iter().any(is_vital) {
            self.risk.blocked = true;
            self.add_line_finding(Level::Critical, format!("{name} would destroy all of {}", word.shown()));
        }
    }

    /// Notes that the line may run the file `path`.
    pub(super) fn note_script(&mut self, path: &str) {
        let routes = self.routes(path.as_ref());
        self.risk.reach.scripts.extend(routes.into_iter().filter_map(|mut stops| stops.pop()));
    }

    fn note_private(&mut self, path: &Path, why: &str) {
        self.add_line_finding(Level::High, format!("{} {why}", one_line(&path.to_string_lossy(), 200)));
    }

    fn note_too_many(&mut self, what: &str) {
        let most = Budget::ENTRIES;
        self.add_line_finding(
            Level::Medium,
            format!("{what} covers more than {most} files, too many to check for secrets"),
        );
    }
}
