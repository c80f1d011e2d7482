//! The skills that are inside the binary. The build script builds their plugins from source.

pub mod toolchain;

/// A skill inside the binary.
pub struct Skill {
    /// Its name.
    pub name: &'static str,
    /// Whether it is on with no install step.
    pub built_in: bool,
    /// Changes with its files, and costs no reading of them.
    pub fingerprint: u64,
    /// Its files by path.
    pub files: &'static [(&'static str, &'static [u8])],
}

/// Every bundled skill. It is empty if no toolchain could build WebAssembly.
pub static SKILLS: &[Skill] = include!(concat!(env!("OUT_DIR"), "/skills.rs"));

/// What to tell the owner if [`SKILLS`] is empty.
pub const MISSING: &str = "this toolkeep was built without its bundled plugins, for want of a WebAssembly toolchain. \
    Run `rustup target add wasm32-wasip2` or `make plugins`, and build it again";

/// The bundled skill of this name.
pub fn find(name: &str) -> Option<&'static Skill> {
    SKILLS.iter().find(|skill| skill.name == name)
}
