//! Builds a project's plugin with the toolchain of its language, and notices when its source changes.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use toolkeep_bundled::toolchain::Toolchain;
use toolkeep_config::files::Stamp;

use super::project::{KIT_FOLDER, Language, write_if_changed, write_kit};
use crate::names::BUILD_TAG;

/// A build puts this file at the top of the project.
const OUTPUT: &str = "plugin.wasm";

/// Builds the plugin of `project`, if it has the source of one. The toolchain's output goes to stderr.
pub fn build(project: &Path) -> Result<()> {
    let project = project.canonicalize().with_context(|| format!("there is no folder {}", project.display()))?;
    let language = Language::of(&project);
    write_kit(&project, language)?;
    match language {
        Language::Script | Language::Markdown => Ok(()),
        Language::Rust => build_rust(&project),
        Language::Python => build_python(&project),
        Language::JavaScript => build_javascript(&project),
    }
}

fn build_rust(project: &Path) -> Result<()> {
    let remedy = "install Rust from https://rustup.rs, and run `rustup target add wasm32-wasip2`";
    let toolchain = Toolchain::find().with_context(|| format!("no Rust toolchain builds WebAssembly; {remedy}"))?;
    let target = project.join(KIT_FOLDER).join("target");
    run(toolchain.build(project, &target), remedy)?;
    let built = toolchain.output_dir(&target).join(library_name(project)?).with_extension("wasm");
    let wasm =
        fs::read(&built).with_context(|| format!("{} was not built; is its crate-type cdylib?", built.display()))?;
    write_if_changed(&project.join(OUTPUT), &wasm)
}

fn library_name(project: &Path) -> Result<String> {
    let cargo: toml::Value = toml::from_str(&fs::read_to_string(project.join("Cargo.toml"))?)?;
    let name = ["lib", "package"].iter().find_map(|section| cargo.get(section)?.get("name")?.as_str());
    Ok(name.context("Cargo.toml names no package")?.replace('-', "_"))
}

fn build_python(project: &Path) -> Result<()> {
    ensure!(toolkeep_bundled::has_plugins(), toolkeep_bundled::MISSING);
    let mut command = Command::new("componentize-py");
    command.current_dir(project).arg("-d").arg(project.join(KIT_FOLDER).join("wit"));
    command.args(["-w", "python", "componentize", "app", "-o", OUTPUT]);
    let built = run(command, "install it with `pipx install componentize-py==0.25.1`");
    let _ = fs::remove_dir_all(project.join("__pycache__"));
    built
}

fn build_javascript(project: &Path) -> Result<()> {
    let mut command = Command::new("jco");
    command.current_dir(project).args(["componentize", "tool.js", "-n", "plugin", "-o", OUTPUT]);
    command.arg("--wit").arg(project.join(KIT_FOLDER).join("wit"));
    run(command, "install Node.js, and run `npm install --global @bytecodealliance/jco@1.42.0`")
}

/// `remedy` says how to install the program.
fn run(mut command: Command, remedy: &str) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let status = match command.stdout(std::io::stderr()).status() {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!("{program} is not on PATH; {remedy}"),
        status => status?,
    };
    ensure!(status.success(), "{program} could not build the plugin; its messages are above");
    Ok(())
}

/// Returns a number that changes whenever the author changes a file of `project`, and not when a build does.
pub fn fingerprint(project: &Path) -> u64 {
    let is_compiled = Language::of(project).is_compiled();
    let mut hasher = DefaultHasher::new();
    let mut folders = vec![project.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let path = entry.path();
            let is_built = name == "Cargo.lock" || name == "__pycache__" || (name == OUTPUT && is_compiled);
            if is_built || name.starts_with('.') || path.join(BUILD_TAG).exists() {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(path);
            } else {
                name.hash(&mut hasher);
                Stamp::of(&path).hash(&mut hasher);
            }
        }
    }
    hasher.finish()
}
