//! Advances the engine's epoch, at which running instances give way to other work.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::{Engine, EngineWeak};

pub(crate) const TICK: Duration = Duration::from_millis(1);
/// The thread outlasts a call by this many ticks, so that a run of calls need not wake it each time.
const LINGER: u32 = 50;

/// A thread that starts with the first call, and sleeps while none runs.
pub(crate) struct Ticker {
    engine: EngineWeak,
    shared: Arc<Shared>,
    thread: OnceLock<Thread>,
}

#[derive(Default)]
struct Shared {
    running: AtomicUsize,
    asleep: AtomicBool,
    ended: AtomicBool,
}

/// Keeps the ticks coming until it is dropped.
pub(crate) struct Ticking(Arc<Shared>);

impl Ticker {
    pub(crate) fn new(engine: &Engine) -> Self {
        Self { engine: engine.weak(), shared: Arc::default(), thread: OnceLock::new() }
    }

    pub(crate) fn start(&self) -> Ticking {
        self.shared.running.fetch_add(1, SeqCst);
        let thread = self.thread.get_or_init(|| {
            let engine = self.engine.clone();
            let shared = self.shared.clone();
            thread::spawn(move || tick(&engine, &shared)).thread().clone()
        });
        if self.shared.asleep.load(SeqCst) {
            thread.unpark();
        }
        Ticking(self.shared.clone())
    }
}

impl Drop for Ticking {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, SeqCst);
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.shared.ended.store(true, SeqCst);
        if let Some(thread) = self.thread.get() {
            thread.unpark();
        }
    }
}

fn tick(engine: &EngineWeak, shared: &Shared) {
    let mut idle = 0;
    while !shared.ended.load(SeqCst) {
        thread::sleep(TICK);
        if let Some(engine) = engine.upgrade() {
            engine.increment_epoch();
        }
        idle = if shared.running.load(SeqCst) == 0 { idle + 1 } else { 0 };
        if idle > LINGER {
            // The flag is set before the second look, so a call that starts now is either seen or sees the flag.
            shared.asleep.store(true, SeqCst);
            if shared.running.load(SeqCst) == 0 {
                thread::park();
            }
            shared.asleep.store(false, SeqCst);
            idle = 0;
        }
    }
}
