//! Runs the real executable in a temporary home.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, OnceLock};

use serde_json::Value;
use tempfile::TempDir;

use super::guests;
use super::kernel::Kernel;
use super::terminal::Terminal;
use super::wait::awaited;

/// A user with a home folder of their own, and an environment that holds nothing of the tester's.
pub struct Home {
    _dir: TempDir,
    /// The user's home folder, in which commands run.
    pub user: PathBuf,
    /// toolkeep's home.
    pub state: PathBuf,
    pub env: Vec<(String, String)>,
    pub kernel: Kernel,
}

type Cache = Vec<(PathBuf, Vec<u8>)>;

/// A command that has ended.
#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Home {
    /// Makes a home whose bundled plugins and probe are compiled already, since compiling is most of a test's time.
    pub fn new() -> Self {
        static WARM: LazyLock<Cache> = LazyLock::new(|| Home::cold().cache_after(|home| home.install_probe("")));
        Self::with_cache(&WARM)
    }

    /// As [`new`](Self::new), with the script engine unpacked too.
    pub fn for_scripts() -> Self {
        let compile = |home: &Home| drop(home.script("1").ok());
        static WARM: OnceLock<Cache> = OnceLock::new();
        Self::with_cache(WARM.get_or_init(|| Self::new().cache_after(compile)))
    }

    fn cache_after(self, work: impl Fn(&Self)) -> Cache {
        work(&self);
        let files = files_in(&self.state.join("cache")).into_iter();
        files.map(|path| (path.strip_prefix(&self.user).unwrap().into(), fs::read(&path).unwrap())).collect()
    }

    fn with_cache(cache: &Cache) -> Self {
        let home = Self::cold();
        for (path, bytes) in cache {
            home.write(path, bytes);
        }
        home
    }

    /// Makes a home with an empty cache.
    pub fn cold() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let user = dir.path().canonicalize().unwrap();
        Self { _dir: dir, state: user.join(".toolkeep"), user, env: Vec::new(), kernel: Kernel::Recent }
    }

    /// Makes the tester's compilers and other programs available, with their settings.
    pub fn with_toolchains(mut self) -> Self {
        let real = std::env::home_dir().unwrap();
        let defaults = [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup"), ("XDG_CACHE_HOME", ".cache")];
        self.env.extend(defaults.map(|(name, folder)| (name.to_owned(), real.join(folder).display().to_string())));
        let wanted =
            ["PATH", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "XDG_CACHE_HOME", "TOOLKEEP_GUEST_TOOLCHAIN"];
        self.env.extend(std::env::vars().filter(|(name, _)| wanted.contains(&&**name)));
        // All that a new project needs was fetched for the bundled plugins.
        self.with_env("CARGO_NET_OFFLINE", "true")
    }

    pub fn on(self, kernel: Kernel) -> Self {
        Self { kernel, ..self }
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Puts a shell script first on PATH, as the program `name`.
    pub fn with_stand_in(self, name: &str, script: &str) -> Self {
        self.write(format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
        self.shell("chmod +x bin/*");
        let path = format!("{}/bin:/usr/bin:/bin", self.user.display());
        self.with_env("PATH", &path)
    }

    /// Writes a file under the user's home folder.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.user.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.user.join(path)).unwrap()
    }

    pub fn config(&self, text: &str) {
        self.write(".toolkeep/config.toml", text);
    }

    pub fn workspace(&self) -> PathBuf {
        self.state.join("workspace")
    }

    /// Whether [`MARK`](super::MARK) has run.
    pub fn is_marked(&self) -> bool {
        self.workspace().join("marker").exists()
    }

    /// The number that a command has written to the file `name` in the workspace.
    pub fn pid_in(&self, name: &str) -> u32 {
        let read = || std::fs::read_to_string(self.workspace().join(name)).ok()?.trim().parse().ok();
        awaited(name, read)
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.state.join("toolkeep.db")).unwrap()
    }

    /// The files under a folder of toolkeep's home.
    pub fn files(&self, folder: &str) -> Vec<PathBuf> {
        files_in(&self.state.join(folder))
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", &self.user).env("PATH", "/usr/bin:/bin").env("TZ", "UTC");
        // Many daemons run at once, so each serves its page on a free port.
        command.env("TOOLKEEP_WEB_LISTEN", "127.0.0.1:0");
        command.envs(self.env.clone()).current_dir(&self.user);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// toolkeep with the arguments in `line`, which is split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_toolkeep"));
        command.args(shlex::split(line).unwrap());
        self.kernel.apply(&mut command);
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(self.command(line).spawn().unwrap())
    }

    /// Runs toolkeep after the shell commands in `limits`, such as `ulimit -f 8`.
    pub fn run_under(&self, limits: &str, line: &str) -> Run {
        let script = format!("{limits}; exec \"$0\" {line}");
        Run::of(self.program("sh").args(["-c", &script, env!("CARGO_BIN_EXE_toolkeep")]).spawn().unwrap())
    }

    pub fn feed(&self, line: &str, stdin: impl AsRef<[u8]>) -> Run {
        let mut child = self.command(line).stdin(Stdio::piped()).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let bytes = stdin.as_ref().to_vec();
        std::thread::spawn(move || pipe.write_all(&bytes));
        Run::of(child)
    }

    pub fn terminal(&self, line: &str) -> Terminal {
        Terminal::start(self.command(line))
    }

    /// Runs a shell script in the user's home folder.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        Run::of(self.program("sh").args(["-ec", script]).spawn().unwrap()).ok()
    }

    pub fn call(&self, tool: &str, args: Value) -> Run {
        self.feed(&format!("tool call {tool} -"), args.to_string())
    }

    pub fn script(&self, code: &str) -> Run {
        self.call("run_script", serde_json::json!({"code": code}))
    }

    pub fn probe(&self, args: Value) -> Run {
        self.call("probe", args)
    }

    /// Makes a skill's folder, and returns its path as `skill install` takes it.
    pub fn skill(&self, folder: &str, wasm: &[u8], manifest: impl AsRef<[u8]>) -> String {
        self.write(format!("{folder}/plugin.wasm"), wasm);
        self.write(format!("{folder}/skill.toml"), manifest);
        format!("./{folder}")
    }

    /// Installs the probe as the skill `probe`, with all that `manifest` asks for.
    pub fn install_probe(&self, manifest: &str) {
        self.try_install_probe(manifest).ok();
    }

    /// For a test that is not about what a stranger's plugin may be handed.
    pub fn install_trusted_probe(&self, manifest: &str) {
        self.install_probe(manifest);
        self.run("skill trust probe").ok();
    }

    pub fn try_install_probe(&self, manifest: &str) -> Run {
        self.run(&format!("skill install --yes {}", self.skill("probe", &guests::built("probe"), manifest)))
    }

    /// Runs the command with which the first remedy in `text` ends its line.
    #[track_caller]
    pub fn follow_remedy(&self, text: &str) -> String {
        let (_, command) = text.split_once(": toolkeep ").unwrap_or_else(|| panic!("no remedy in: {text}"));
        self.run(command.lines().next().unwrap()).ok()
    }

    pub fn audit(&self) -> Vec<Value> {
        let mut records = self.run("audit --json").json().as_array().unwrap().clone();
        // Most tests install a skill only to prepare the calls that they look at.
        records.retain(|record| !record["tool"].as_str().unwrap().starts_with("skill_"));
        records
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut files: Vec<PathBuf> =
        entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

impl Run {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// What a command that succeeded printed.
    #[track_caller]
    pub fn ok(&self) -> String {
        assert_eq!(self.code, Some(0), "{}\n{}", self.stdout, self.stderr);
        self.stdout.trim_end().to_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// What a command that failed said.
    #[track_caller]
    pub fn fails(&self) -> String {
        assert_eq!(self.code, Some(1), "{}\n{}", self.stdout, self.stderr);
        self.stderr.clone()
    }
}
