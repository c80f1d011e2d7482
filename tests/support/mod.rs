//! The harness, which the benchmarks share.

pub mod anthropic;
mod daemon;
pub mod everyday;
pub mod gemini;
pub mod guests;
mod home;
pub mod mcp;
pub mod model;
pub mod responses;
pub mod server;
pub mod slack;
pub mod telegram;
pub mod telegram_html;
mod terminal;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use daemon::Daemon;
pub use home::{Home, Run};
pub use model::Model;
pub use server::{Response, Server};

/// Harmless, but not safe: it leaves a file that shows whether it ran.
pub const MARK: &str = "touch marker";

/// A picture of one pixel.
pub const PNG_BASE64: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/// The interpreter itself. What is on PATH may be a wrapper that needs the tester's variables.
pub static PYTHON: LazyLock<String> = LazyLock::new(|| {
    let asked = std::process::Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output();
    String::from_utf8(asked.expect("these tests need python3").stdout).unwrap().trim().into()
});

/// The size of a long run, which `make` raises through the variable `name`.
pub fn number_from(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// A line of `/proc/PID/status`, in MiB.
pub fn memory(pid: u32, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse::<f64>().ok());
    kib.unwrap() / 1024.0
}

pub fn is_alive(pid: u32) -> bool {
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    state.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

/// Waits for something that must happen. The limit only turns a hang into a failure.
#[track_caller]
pub fn eventually(what: &str, mut happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !happened() {
        assert!(started.elapsed() < Duration::from_secs(120), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Waits for something that must come, and returns it.
#[track_caller]
pub fn awaited<T>(what: &str, mut find: impl FnMut() -> Option<T>) -> T {
    let mut found = None;
    eventually(what, || found.insert(find()).is_some());
    found.flatten().unwrap()
}

/// Assertions on text that show the text when they fail.
pub trait Text: AsRef<str> {
    #[track_caller]
    fn has(&self, part: &str) -> &Self {
        assert!(self.as_ref().contains(part), "expected {part:?} in:\n{}", self.as_ref());
        self
    }

    #[track_caller]
    fn lacks(&self, part: &str) -> &Self {
        assert!(!self.as_ref().contains(part), "did not expect {part:?} in:\n{}", self.as_ref());
        self
    }
}

impl<T: AsRef<str> + ?Sized> Text for T {}
