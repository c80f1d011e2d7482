//! The harness, which the benchmarks share.

pub mod everyday;
pub mod guests;
mod home;
pub mod model;
pub mod server;
mod terminal;

use std::time::{Duration, Instant};

pub use home::{Home, Run};
pub use model::Model;
pub use server::{Response, Server};

/// Waits for something that must happen. The limit only turns a hang into a failure.
#[track_caller]
pub fn eventually(what: &str, mut happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !happened() {
        assert!(started.elapsed() < Duration::from_secs(120), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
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
