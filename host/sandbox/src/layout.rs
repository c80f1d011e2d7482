//! The settings that shape compiled code. The build of the bundled plugins includes this file too, so that the code
//! which it compiles ahead of time fits the engine that will run it.

use std::num::NonZeroUsize;

use wasmtime::Config;

pub(crate) const BACKTRACE_FRAMES: NonZeroUsize = NonZeroUsize::new(96).expect("not zero");

/// How memories are laid out, which the compiled code depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Layout {
    /// Reused slots with guard regions in place of bounds checks: 260 GiB of address space.
    Pooled,
    /// Only what is used, for `ulimit -v` and for boards with little address space.
    Compact,
}

pub(crate) fn compiler_config(layout: Layout) -> Config {
    let mut config = Config::new();
    config.epoch_interruption(true).wasm_backtrace_max_frames(Some(BACKTRACE_FRAMES));
    // Only debuggers and profilers read these, and they make loading slower.
    config.native_unwind_info(false).generate_address_map(false);
    if layout == Layout::Compact {
        config.memory_reservation(0).memory_guard_size(64 << 10).memory_reservation_for_growth(16 << 20);
    }
    config
}
