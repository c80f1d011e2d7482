//! Builds the bundled plugins from `plugins/`, and writes the table that embeds them.

#[path = "src/toolchain.rs"]
mod toolchain;

use std::error::Error;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use toolchain::Toolchain;

/// Each bundled plugin, and whether it is on with no install step.
const PLUGINS: [(&str, bool); 4] = [("calculate", true), ("files", true), ("github", false), ("weather", false)];

fn main() -> Result<(), Box<dyn Error>> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..").canonicalize()?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-env-changed={}", toolchain::OVERRIDE);
    let table = match Toolchain::find() {
        Some(toolchain) => build(&toolchain, &root, &out)?,
        None => {
            println!(
                "cargo::warning=no toolchain builds WebAssembly, so the bundled plugins are left out; run `make plugins`"
            );
            // A path that never exists makes the next build look for a toolchain again.
            println!("cargo::rerun-if-changed={}", out.join("no-toolchain").display());
            String::new()
        }
    };
    Ok(fs::write(out.join("skills.rs"), format!("&[{table}]"))?)
}

fn build(toolchain: &Toolchain, root: &Path, out: &Path) -> Result<String, Box<dyn Error>> {
    let plugins = root.join("plugins");
    for input in PLUGINS.iter().map(|(name, _)| *name).chain(["sdk", "Cargo.toml", "Cargo.lock", "../wit"]) {
        println!("cargo::rerun-if-changed={}", plugins.join(input).display());
    }
    // Beside the profiles' folders, so that debug, release and clippy share one build of the guests.
    let target_dir = out.ancestors().nth(4).unwrap_or(out).join("plugins");
    let mut cargo = toolchain.build(&plugins, &target_dir);
    if !cargo.arg("--locked").args(PLUGINS.iter().flat_map(|(name, _)| ["-p", name])).status()?.success() {
        return Err("the bundled plugins did not build".into());
    }

    let mut table = String::new();
    for (name, built_in) in PLUGINS {
        let (wasm_name, manifest) = (format!("{name}.wasm"), plugins.join(name).join("skill.toml"));
        // A copy, since a later build of the guests would otherwise make Cargo rebuild the host.
        let wasm = out.join(&wasm_name);
        fs::copy(toolchain.output_dir(&target_dir).join(&wasm_name), &wasm)?;
        let mut hasher = DefaultHasher::new();
        (fs::read(&wasm)?, fs::read(&manifest)?).hash(&mut hasher);
        write!(
            table,
            "Skill {{ name: {name:?}, built_in: {built_in}, fingerprint: {}, files: &[\
             (\"skill.toml\", include_bytes!({manifest:?})), ({wasm_name:?}, include_bytes!({wasm:?}))] }},",
            hasher.finish(),
        )?;
    }
    Ok(table)
}
