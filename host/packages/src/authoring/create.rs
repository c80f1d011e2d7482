//! Starts a new project from the bundled example.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use toolkeep_bundled::example;
use toolkeep_core::names::portable;

use super::project::{KIT_FOLDER, Language, TESTS_FILE, write_if_changed, write_kit};
use crate::names::{INSTRUCTIONS_FILE, MANIFEST_FILE, SCRIPT_ENDING, skill_name};

const CARGO_TOML: &str = r#"[package]
name = "plugin"
version = "1.0.0"
edition = "2024"

[lib]
crate-type = ["cdylib"]

[dependencies]
toolkeep-sdk = { path = ".toolkeep/rust/sdk" }
schemars = "1"
serde = { version = "1", features = ["derive"] }

[profile.release]
lto = true
opt-level = "s"
strip = true

[workspace]
"#;

/// This lets an editor find the types of the module "toolkeep".
const JSCONFIG: &str = r#"{
  "compilerOptions": { "checkJs": true, "module": "esnext", "target": "esnext" },
  "include": ["*.tool.js", ".toolkeep/toolkeep.d.ts"]
}
"#;

/// Makes the folder `project`, with a skill of that name that works as it is.
pub fn create(project: &Path, language: Language) -> Result<()> {
    let name = skill_name(&project.file_name().unwrap_or_default().to_string_lossy())?;
    let is_free = match fs::read_dir(project) {
        Ok(mut entries) => entries.next().is_none(),
        Err(_) => !project.exists(),
    };
    ensure!(is_free, "{} exists already; choose another name", project.display());

    let tool = tool_name(&name);
    let renamed = |text: &str| text.replace(example::NAME, &name).replace(&example::NAME.replace('-', "_"), &tool);
    let write = |path: &str, text: &str| write_if_changed(&project.join(path), text.as_bytes());
    match language {
        Language::Markdown => return write(INSTRUCTIONS_FILE, &instructions_template(&name)),
        Language::Script => {
            write(&format!("{name}{SCRIPT_ENDING}"), &renamed(example::SCRIPT))?;
            write("jsconfig.json", JSCONFIG)?;
        }
        Language::Rust => {
            write("Cargo.toml", CARGO_TOML)?;
            write("src/lib.rs", &renamed(example::RUST).replace("../../skill.toml", "../skill.toml"))?;
        }
        Language::Python => write("app.py", &renamed(example::PYTHON))?,
        Language::JavaScript => write("tool.js", &renamed(example::JAVASCRIPT))?,
    }
    write(MANIFEST_FILE, &renamed(example::MANIFEST))?;
    write(TESTS_FILE, &renamed(example::TESTS))?;
    write(".gitignore", &format!("{KIT_FOLDER}/\ntarget/\ndist/\n"))?;
    write_kit(project, language)
}

/// Makes a name for the skill's tool, which must also be the name of a function.
fn tool_name(skill: &str) -> String {
    let name = portable(&skill.replace(['-', '.'], "_"));
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("tool_{name}") }
}

fn instructions_template(name: &str) -> String {
    let description = "Use when … (the model chooses the skill by this line)";
    format!("---\nname: {name}\nversion: 1.0.0\ndescription: {description}\n---\n\nWrite the steps here.\n")
}
