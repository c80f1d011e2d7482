//! Lists the files of `page/`, which the crate embeds.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

const ENDINGS: [&str; 5] = ["html", "js", "css", "svg", "webmanifest"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=page");
    let page = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("page");
    let mut list = String::from("&[\n");
    for path in files_in(&page)? {
        // The list holds no whole path, since Cargo keeps it when the checkout is moved.
        let name = path.strip_prefix(&page)?;
        writeln!(list, r#"({name:?}, include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/page/", {name:?}))),"#)?;
    }
    list.push(']');
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("page.rs"), list)?)
}

fn files_in(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(files_in(&path)?);
        } else if path.extension().is_some_and(|ending| ENDINGS.iter().any(|known| ending == *known)) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}
