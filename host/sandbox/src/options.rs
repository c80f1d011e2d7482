//! The settings of a sandbox as a whole.

use std::ffi::OsString;
use std::path::PathBuf;

/// How to set up a [`Sandbox`](crate::Sandbox). Start from `Options::default()`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Where compiled components are kept. They are native code, so nobody else may write there.
    pub cache_dir: Option<PathBuf>,
    /// A program and its arguments that call [`run_compiler`](crate::run_compiler). If empty,
    /// components are compiled in this process, and nothing bounds what that costs.
    pub compiler_command: Vec<OsString>,
    /// The time that the compiler's process may take for one component.
    pub compile_timeout_secs: u32,
    /// The memory that the compiler's process may take.
    pub compile_memory_mb: u32,
    /// The memory for all running instances together. One that needs more waits its turn.
    pub memory_budget_mb: u32,
    /// The call stack of each instance.
    pub stack_kb: u32,
    /// PEM files that plugins' requests trust beside the system's certificates.
    pub trusted_certs: Vec<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            cache_dir: None,
            compiler_command: Vec::new(),
            compile_timeout_secs: 300,
            compile_memory_mb: 3072,
            memory_budget_mb: 1024,
            stack_kb: 1024,
            trusted_certs: Vec::new(),
        }
    }
}
