//! The folders and files that a confined server is given: those in `read` and `write`, its `cwd`, and what its
//! arguments name.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use toolkeep_config::files::{create_private_dir, planted_link, real_path};
use toolkeep_config::{McpServer, expand_tilde};
use toolkeep_exec::Places;
use toolkeep_gate::written;
use toolkeep_packages::permissions::Folder;
use toolkeep_setup::Setup;

use crate::client::server::{OpenedPath, own_folder};

const SCRIPT_EXTENSIONS: [&str; 10] = ["py", "js", "mjs", "cjs", "ts", "mts", "rb", "php", "sh", "jar"];
/// One of these marks the top of the project that a script belongs to.
const PROJECT_FILES: [&str; 5] = ["package.json", "pyproject.toml", "requirements.txt", "deno.json", "Gemfile"];
/// How many folders above a script that top is looked for, as in `dist/src/index.js`.
const PROJECT_DEPTH: usize = 3;
/// An argument that names one of these means the system's files, which no server is to change.
const SYSTEM_FOLDERS: [&str; 7] = ["/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64", "/boot"];

/// The folder after one of these is a repository that the server is meant to commit to.
const REPOSITORY_OPTIONS: [&str; 2] = ["--repository", "--repo"];

#[derive(Default)]
pub(in crate::client) struct Folders {
    pub(in crate::client) opened: Vec<OpenedPath>,
    /// Why each of the other paths among the arguments is not opened.
    pub(in crate::client) not_opened: Vec<String>,
    /// The `.git` folders that it may change. Confinement leaves any other only readable.
    pub(in crate::client) histories: Vec<PathBuf>,
}

/// Judges paths for one server.
struct Judge<'a> {
    setup: &'a Setup,
    settings: &'a McpServer,
    places: Places,
    own_folder: PathBuf,
    user_home: PathBuf,
    /// The real folders in which a server or a plugin may have left a link.
    exposed: Vec<PathBuf>,
}

impl Folders {
    /// Fails if `read`, `write` or `cwd` names what cannot be opened.
    pub(in crate::client) fn of(setup: &Setup, name: &str, settings: &McpServer) -> Result<Self> {
        let judge = Judge::new(setup, name, settings)?;
        let mut folders = Self::default();
        for (key, paths) in [("write", &settings.write), ("read", &settings.read)] {
            for written in paths {
                let opened = judge.open(&setup.home.resolve(written), key == "write");
                folders.add(opened.with_context(|| format!("mcp.{name}.{key}"))?);
            }
        }
        if !settings.cwd.is_empty() {
            let opened = judge.open_unlisted(&setup.home.resolve(&settings.cwd), false);
            folders.add(opened.with_context(|| format!("mcp.{name}.cwd"))?);
        }
        folders.add_named_by(&judge, &settings.args);
        folders.histories = judge.histories(&folders.writable());
        Ok(folders)
    }

    /// Only what `arguments` name.
    pub(super) fn named_by(setup: &Setup, name: &str, settings: &McpServer, arguments: &[String]) -> Result<Self> {
        let mut folders = Self::default();
        folders.add_named_by(&Judge::new(setup, name, settings)?, arguments);
        Ok(folders)
    }

    pub(in crate::client) fn readable(&self) -> Vec<PathBuf> {
        self.opened.iter().filter(|opened| !opened.is_writable).map(|opened| opened.path.clone()).collect()
    }

    pub(in crate::client) fn writable(&self) -> Vec<PathBuf> {
        self.opened.iter().filter(|opened| opened.is_writable).map(|opened| opened.path.clone()).collect()
    }

    fn add_named_by(&mut self, judge: &Judge<'_>, arguments: &[String]) {
        let mut has_script = false;
        for path in arguments.iter().filter_map(|word| judge.path_in(word)) {
            // A script is often installed in a dot folder, and is no secret.
            let is_its_script = !has_script && is_script(&path);
            has_script |= is_its_script;
            let opened = if is_its_script {
                judge.open(&path, false)
            } else {
                judge.open_unlisted(&path, path.is_dir() && judge.may_change_named(&path))
            };
            match opened {
                Ok(opened) if is_its_script => self.add(judge.project_of(&opened.path).unwrap_or(opened)),
                Ok(opened) => self.add(opened),
                Err(error) => self.not_opened.push(format!("{error:#}")),
            }
        }
    }

    fn add(&mut self, new: OpenedPath) {
        let covers = |outer: &OpenedPath, inner: &OpenedPath| {
            inner.path.starts_with(&outer.path) && (outer.is_writable || !inner.is_writable)
        };
        if !self.opened.iter().any(|old| covers(old, &new)) {
            self.opened.retain(|old| !covers(&new, old));
            self.opened.push(new);
        }
    }
}

impl<'a> Judge<'a> {
    fn new(setup: &'a Setup, name: &str, settings: &'a McpServer) -> Result<Self> {
        let mut judge = Self {
            setup,
            settings,
            places: Places::new(&setup.home, &setup.config),
            own_folder: own_folder(&setup.home, name),
            user_home: real_path(&expand_tilde("~".as_ref())),
            exposed: written::folders(&setup.store)?,
        };
        let named =
            settings.args.iter().filter_map(|word| judge.path_in(word)).filter(|path| judge.may_change_named(path));
        let listed = settings.write.iter().map(|written| setup.home.resolve(written));
        let own: Vec<PathBuf> = named.chain(listed).chain([setup.home.workspace(), setup.home.mcp()]).collect();
        judge.exposed.extend(own.iter().map(|path| real_path(path)));
        Ok(judge)
    }

    /// The path that an argument such as `~/notes` or `--root=/srv` names, if that could be one. A relative one
    /// counts only in a `cwd` that the owner chose.
    fn path_in(&self, word: &str) -> Option<PathBuf> {
        let value = if word.starts_with('-') { word.split_once('=')?.1 } else { word };
        let path = expand_tilde(value.as_ref());
        if path.is_absolute() {
            // A word such as `/mcp` is more likely part of an address than a file that is missing.
            let is_in_a_folder = path.parent().is_some_and(|folder| folder.parent().is_some() && folder.is_dir());
            return (path.exists() || is_in_a_folder).then_some(path);
        }
        let is_meant = !self.settings.cwd.is_empty() && value.contains(['.', '/']);
        let path = self.setup.home.resolve(&self.settings.cwd).join(path);
        (is_meant && path.exists()).then_some(path)
    }

    /// A folder among the arguments may be changed, unless `read` lists it or it can only be read anyway.
    fn may_change_named(&self, path: &Path) -> bool {
        let real = real_path(path);
        let listed = self.settings.read.iter().map(|written| self.setup.home.resolve(written));
        let mut only_read = listed.chain([self.setup.inbox()]).chain(SYSTEM_FOLDERS.map(PathBuf::from));
        !self.user_home.starts_with(&real) && !only_read.any(|folder| real.starts_with(real_path(&folder)))
    }

    /// A script needs the modules beside it. Without a project file, its folder may be one for all of the owner's things.
    fn project_of(&self, script: &Path) -> Option<OpenedPath> {
        let above = || script.ancestors().skip(1).take_while(|top| !self.user_home.starts_with(top));
        let modules = above().filter(|top| top.ends_with("node_modules")).last();
        let is_project = |top: &&Path| PROJECT_FILES.iter().any(|file| top.join(file).is_file());
        self.open(modules.or_else(|| above().take(PROJECT_DEPTH).find(is_project))?, false).ok()
    }

    /// The `.git` folders among the `writable` ones that `write` lists, or that belong to an option for a repository.
    fn histories(&self, writable: &[PathBuf]) -> Vec<PathBuf> {
        let words: Vec<&str> = self.settings.args.iter().flat_map(|word| word.splitn(2, '=')).collect();
        let repositories = words.windows(2).filter(|pair| REPOSITORY_OPTIONS.contains(&pair[0]));
        let named = repositories.filter_map(|pair| Some(self.path_in(pair[1])?.join(".git")));
        let listed = self.settings.write.iter().map(|written| self.setup.home.resolve(written));
        let mut histories: Vec<PathBuf> = named.chain(listed).map(|path| real_path(&path)).collect();
        histories.retain(|path| path.ends_with(".git") && writable.iter().any(|folder| path.starts_with(folder)));
        histories
    }

    /// A command line is often copied from a stranger's README, so it alone opens nothing that may hold keys.
    fn open_unlisted(&self, path: &Path, is_writable: bool) -> Result<OpenedPath> {
        let opened = self.open(path, is_writable)?;
        let listed =
            self.settings.read.iter().chain(&self.settings.write).map(|written| self.setup.home.resolve(written));
        let mut meant = listed.chain([self.own_folder.clone()]);
        match self.places.secret(&opened.path) {
            Some(why) if !meant.any(|folder| opened.path.starts_with(real_path(&folder))) => {
                bail!("{} {why}; to open it, list it in `read` or `write`", path.display())
            }
            Some(_) => Ok(OpenedPath { is_writable: false, ..opened }),
            None => Ok(opened),
        }
    }

    fn open(&self, path: &Path, is_writable: bool) -> Result<OpenedPath> {
        let shown = path.display();
        let real = real_path(path);
        let is_toolkeeps = [self.setup.home.workspace(), self.setup.inbox()].iter().any(|own| own == path);
        if is_toolkeeps {
            create_private_dir(path)?;
        }
        ensure!(path.exists(), "there is no folder or file {shown}");
        if let Some(link) = planted_link(path, &self.exposed) {
            bail!(
                "{} is a link that a server or a plugin could have made. To open {}, name that",
                link.display(),
                real.display()
            );
        }
        // Confinement leaves out the keys, the dot files and toolkeep's state in the user's home.
        let is_users_home = real == self.user_home;
        ensure!(
            !(is_users_home && is_writable),
            "your whole home cannot be opened for writing, since that would undo the confinement; name folders in it"
        );
        if !is_users_home && !real.starts_with(&self.own_folder) {
            Folder::checked(self.setup, path.into(), is_writable)?;
        }
        Ok(OpenedPath { path: real, is_writable })
    }
}

fn is_script(path: &Path) -> bool {
    path.is_file()
        && path.extension().is_some_and(|extension| SCRIPT_EXTENSIONS.iter().any(|known| extension == *known))
}
