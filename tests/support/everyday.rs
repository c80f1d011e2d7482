//! A hundred everyday commands, and a project for their paths to lead to.

use super::home::Home;

/// The commands, each with whether it only reads.
pub fn commands() -> impl Iterator<Item = (bool, &'static str)> {
    let lines = include_str!("everyday.txt").lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| (line.starts_with('r'), &line[2..]))
}

pub fn fill_workspace(home: &Home) {
    for name in ["README.md", "Cargo.toml", "package.json", "access.log", "src/main.rs", "src/lib.rs"] {
        home.write(format!(".toolkeep/workspace/{name}"), "one\ntwo\n");
    }
}
