//! Compiles the bundled components to native code, so that no user has to wait for that.

#[path = "../../sandbox/src/layout.rs"]
mod layout;

use std::path::{Path, PathBuf};
use std::{env, fs};

use sha2::{Digest, Sha256};
use wasmtime::Engine;

use self::layout::{Layout, compiler_config};
use crate::{Result, deflate};

/// Compiles `components` into `folder`, and returns the source of the table that embeds the code by their digests.
pub fn table(components: &[Vec<u8>], folder: &Path) -> Result<String> {
    let target = env::var("TARGET")?;
    let Ok(engine) = engine_for(&target) else {
        println!("cargo::warning=this build cannot compile WebAssembly for {target}, so each plugin's first use will");
        return Ok("&[]".into());
    };
    fs::create_dir_all(folder)?;
    let mut rows = String::new();
    for wasm in components {
        let digest = hex::encode(Sha256::digest(wasm));
        let file = compile(&engine, wasm, &digest, folder)?;
        rows += &format!("({digest:?}, include_bytes!({file:?})),");
    }
    Ok(format!("&[{rows}]"))
}

/// Naming the target keeps the code to the instructions that all its processors have, whatever this machine has.
fn engine_for(target: &str) -> wasmtime::Result<Engine> {
    Engine::new(compiler_config(Layout::Pooled).target(target)?)
}

/// A change to one plugin runs the whole build script again, so the code of the others is kept.
fn compile(engine: &Engine, wasm: &[u8], digest: &str, folder: &Path) -> Result<PathBuf> {
    // The code of an empty component holds Wasmtime's version and all its settings.
    let empty = engine.precompile_component(&wasm_encoder::Component::new().finish())?;
    let file = folder.join(format!("{digest}-{}.deflate", hex::encode(&Sha256::digest(empty)[..8])));
    if !file.exists() {
        let code = engine.precompile_component(wasm)?;
        let partial = file.with_extension(std::process::id().to_string());
        fs::write(&partial, deflate(&code)?)?;
        fs::rename(partial, &file)?;
    }
    Ok(file)
}
