//! Finds a Rust toolchain that builds components. The build script includes this file too.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Names a conda prefix to build guests with, in place of the user's own toolchain.
pub const OVERRIDE: &str = "TOOLKEEP_GUEST_TOOLCHAIN";

/// What the host's build sets that would steer a guest's build wrong.
const INHERITED: [&str; 7] = [
    "RUSTC",
    "RUSTC_WRAPPER",
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTFLAGS",
    "CARGO_ENCODED_RUSTFLAGS",
    "CARGO_BUILD_TARGET",
    "CARGO_BUILD_BUILD_DIR",
];

/// A toolchain for guests.
pub enum Toolchain {
    /// The user's own, with the target `wasm32-wasip2`.
    Own,
    /// The one from conda-forge in this prefix, which has only `wasm32-unknown-unknown`.
    Conda(PathBuf),
}

impl Toolchain {
    /// Finds the toolchain that [`OVERRIDE`] names, or else the user's own, or else the one that `make plugins` cached.
    pub fn find() -> Option<Self> {
        let conda =
            |prefix: PathBuf| prefix.join("lib/rustlib/wasm32-unknown-unknown").is_dir().then_some(Self::Conda(prefix));
        if let Some(prefix) = env::var_os(OVERRIDE).filter(|prefix| !prefix.is_empty()) {
            return conda(prefix.into());
        }
        let cache = env::var_os("XDG_CACHE_HOME").filter(|dir| !dir.is_empty()).map(PathBuf::from);
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
        Self::own().or_else(|| conda(cache?.join("toolkeep/guest-rust")))
    }

    fn own() -> Option<Self> {
        let arguments = ["--print", "target-libdir", "--target", Self::Own.target()];
        let output = Command::new("rustc").args(arguments).output().ok()?;
        let libraries = String::from_utf8(output.stdout).ok()?;
        Path::new(libraries.trim()).is_dir().then_some(Self::Own)
    }

    /// The target that it builds for.
    pub fn target(&self) -> &'static str {
        match self {
            Self::Own => "wasm32-wasip2",
            Self::Conda(_) => "wasm32-unknown-unknown",
        }
    }

    /// Its Cargo, in the folder `project`.
    pub fn cargo(&self, project: &Path) -> Command {
        let mut cargo = Command::new("cargo");
        if let Self::Conda(prefix) = self {
            let path = env::var_os("PATH").unwrap_or_default();
            let path = env::join_paths([prefix.join("bin")].into_iter().chain(env::split_paths(&path)));
            cargo = Command::new(prefix.join("bin/cargo"));
            cargo.env("PATH", path.unwrap_or_default());
            cargo.env("CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_LINKER", "wasm-component-ld");
        }
        for name in INHERITED {
            cargo.env_remove(name);
        }
        cargo.current_dir(project);
        cargo
    }

    /// The command that builds the Cargo project in `project` into `target_dir`.
    pub fn build(&self, project: &Path, target_dir: &Path) -> Command {
        let mut cargo = self.cargo(project);
        cargo.args(["build", "--release", "--target", self.target(), "--target-dir"]).arg(target_dir);
        cargo
    }

    /// Where [`build`](Self::build) leaves the components.
    pub fn output_dir(&self, target_dir: &Path) -> PathBuf {
        target_dir.join(self.target()).join("release")
    }
}
