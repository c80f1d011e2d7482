//! Builds the bundled plugins, the script engine and the readers of documents from `plugins/`, and writes the tables
//! that embed them, the skills in `skills/`, and what `skill new` and `skill build` hand to an author.

mod precompile;
mod snapshot;
#[path = "../src/toolchain.rs"]
mod toolchain;

use std::hash::{DefaultHasher, Hash, Hasher};

use std::path::{Path, PathBuf};
use std::{env, fs};

use precompile::Packer;
use toolchain::Toolchain;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
/// Files by the paths that they are embedded under.
type Files = Vec<(String, PathBuf)>;

const PLUGINS: &[&str] = &["calculate", "calendar", "discord", "feeds", "files", "github", "mail", "matrix", "weather"];
/// What else in `plugins/` goes into the binary.
const SHARED: &[&str] = &[
    "documents",
    "encodings",
    "ical",
    "markup",
    "patches",
    "script",
    "sdk",
    "syndication",
    "Cargo.toml",
    "Cargo.lock",
];
/// The skills that are on with no install step.
const BUILT_IN: [&str; 5] = ["calculate", "files", "toolkeep", "writing-skills", "writing-tools"];

fn main() -> Result<()> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..").canonicalize()?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-env-changed={}", toolchain::OVERRIDE);
    let inputs = PLUGINS.iter().chain(SHARED).map(|input| format!("plugins/{input}"));
    for input in inputs.chain(["wit".into(), "skills".into()]) {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }

    let packer = Packer::new(guests_folder(&out).join("precompiled"))?;
    let mut skills = String::new();
    let mut engine = Vec::new();
    let mut documents = Vec::new();
    let mut components = Vec::new();
    // The SDK finds the WIT two folders up.
    let mut kit = [files(&root.join("plugins/sdk"), "rust/sdk/")?, files(&root.join("wit"), "wit/")?].concat();
    if let Some(toolchain) = Toolchain::find() {
        skills += &plugins(&toolchain, &root.join("plugins"), &out, &packer)?;
        engine = script_engine(&toolchain, &root.join("plugins"), &out)?;
        for name in PLUGINS {
            components.push(fs::read(out.join(format!("{name}.wasm")))?);
        }
        documents = fs::read(build(&toolchain, &root.join("plugins"), &out, &["documents"])?.join("documents.wasm"))?;
        components.extend([engine.clone(), documents.clone()]);
        kit.extend(files(&wasi_wit(&toolchain, &root.join("plugins"))?, "wasi/")?);
    } else {
        println!(
            "cargo::warning=no toolchain builds WebAssembly, so the bundled plugins are left out; run `make plugins`"
        );
        // A path that never exists makes the next build look for a toolchain again.
        println!("cargo::rerun-if-changed={}", out.join("no-toolchain").display());
    }
    for (name, folder) in entries(&root.join("skills"))?.into_iter().filter(|(_, path)| path.is_dir()) {
        skills += &skill(&name, &files(&folder, "")?)?;
    }
    fs::write(out.join("engine.rs"), packer.packed(&engine)?)?;
    fs::write(out.join("documents.rs"), packer.packed(&documents)?)?;
    fs::write(out.join("precompiled.rs"), packer.code_table(&components)?)?;
    fs::write(out.join("skills.rs"), format!("&[{skills}]"))?;
    Ok(fs::write(out.join("kit.rs"), table(&kit))?)
}

/// The folder that the guests are built in. It lies beside the profiles' folders, so that debug, release, clippy
/// and builds for other processors share one build of the guests.
fn guests_folder(out: &Path) -> PathBuf {
    let triple = env::var("TARGET").unwrap_or_default();
    let target_dir = out.ancestors().skip(4).find(|folder| !folder.ends_with(&triple));
    target_dir.unwrap_or(out).join("plugins")
}

/// Builds `packages`, and returns the folder that their components are in.
fn build(toolchain: &Toolchain, plugins: &Path, out: &Path, packages: &[&str]) -> Result<PathBuf> {
    let target_dir = guests_folder(out);
    let mut cargo = toolchain.build(plugins, &target_dir);
    if !cargo.arg("--locked").args(packages.iter().flat_map(|name| ["-p", name])).status()?.success() {
        return Err("the bundled plugins did not build".into());
    }
    Ok(toolchain.output_dir(&target_dir))
}

/// The engine with its library loaded.
fn script_engine(toolchain: &Toolchain, plugins: &Path, out: &Path) -> Result<Vec<u8>> {
    let mut library = String::new();
    for (name, path) in entries(&plugins.join("script/library"))?.into_iter().filter(|(name, _)| name.ends_with(".js"))
    {
        library += &format!("{name}\0{}\0", fs::read_to_string(path)?);
    }
    let built = build(toolchain, plugins, out, &["script"])?;
    snapshot::prepared(&fs::read(built.join("script.wasm"))?, &library)
}

/// Builds the bundled plugins, and returns the source of their rows in the table of skills.
fn plugins(toolchain: &Toolchain, plugins: &Path, out: &Path, packer: &Packer) -> Result<String> {
    let built = build(toolchain, plugins, out, PLUGINS)?;
    let embed = |name: &&str| {
        let file = format!("{name}.wasm");
        fs::copy(built.join(&file), out.join(&file))?;
        let compressed = packer.compressed(&fs::read(out.join(&file))?)?;
        skill(name, &vec![("skill.toml".into(), plugins.join(name).join("skill.toml")), (file + ".zst", compressed)])
    };
    PLUGINS.iter().map(embed).collect()
}

/// WASI's WIT, which Python needs for its bindings, from the package of the `wasip2` crate.
fn wasi_wit(toolchain: &Toolchain, plugins: &Path) -> Result<PathBuf> {
    let arguments = ["metadata", "--locked", "--format-version=1", "--filter-platform", toolchain.target()];
    let metadata = String::from_utf8(toolchain.cargo(plugins).args(arguments).output()?.stdout)?;
    let mut packages = metadata.split('"').filter_map(|text| text.strip_suffix("/Cargo.toml")).map(Path::new);
    let package = packages.find(|path| path.join("wit/wasi-crate.wit").exists());
    Ok(package.ok_or("the package of the wasip2 crate was not found")?.join("wit/deps"))
}

/// The source of one row in the table of skills.
fn skill(name: &str, files: &Files) -> Result<String> {
    let mut hasher = DefaultHasher::new();
    for (_, path) in files {
        fs::read(path)?.hash(&mut hasher);
    }
    let built_in = BUILT_IN.contains(&name);
    let fingerprint = hasher.finish();
    Ok(format!(
        "Skill {{ name: {name:?}, built_in: {built_in}, fingerprint: {fingerprint}, files: {} }},",
        table(files)
    ))
}

/// The source of a slice that embeds `files`.
fn table(files: &Files) -> String {
    let rows: String = files.iter().map(|(name, path)| format!("({name:?}, include_bytes!({path:?})),")).collect();
    format!("&[{rows}]")
}

/// Every file below `folder`, named by `prefix` and its path from there.
fn files(folder: &Path, prefix: &str) -> Result<Files> {
    let mut found = Vec::new();
    for (name, path) in entries(folder)? {
        if path.is_dir() {
            found.extend(files(&path, &format!("{prefix}{name}/"))?);
        } else {
            found.push((format!("{prefix}{name}"), path));
        }
    }
    Ok(found)
}

fn entries(folder: &Path) -> Result<Files> {
    let named = |entry: fs::DirEntry| (entry.file_name().to_string_lossy().into_owned(), entry.path());
    let mut entries: Files = fs::read_dir(folder)?.map(|entry| entry.map(named)).collect::<std::io::Result<_>>()?;
    entries.retain(|(name, _)| !name.starts_with('.'));
    entries.sort();
    Ok(entries)
}
