//! Finds a skill's scripts in a command line.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

const INTERPRETERS: [&str; 7] = ["python3", "python", "node", "bash", "sh", "ruby", "perl"];

/// The start of a command: an interpreter and its script, or a program's path.
static START: LazyLock<Regex> = LazyLock::new(|| {
    let interpreter = format!(r"(?<interpreter>(?:uv run(?: --script)?|{}) +)", INTERPRETERS.join("|"));
    let path = r#"(?<path>"[^"\n]+"|'[^'\n]+'|[^ \t\n;&|()<>"']+)"#;
    Regex::new(&format!(r"(?m)(?<before>(?:^|[;&|])[ \t]*){interpreter}?{path}")).expect("a test uses this pattern")
});

/// A line in which the shell finds only words: nothing to expand, to redirect or to run besides.
static ONLY_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?:[A-Za-z0-9_ ./:=@%+,-]|[^\x00-\x7f]|'[^']*'|"[^"$`\\]*")*$"#).expect("a test uses this pattern")
});

/// Makes `line` work in `dir` as the instructions of the skill in `folder` have it. They name their scripts from that
/// folder, and `uv run` would install packages that the skill has already.
pub(super) fn with_full_paths(line: &str, dir: &Path, folder: &Path) -> String {
    let rewrite = |found: &Captures<'_>| {
        let interpreter = found.name("interpreter").map_or("", |interpreter| interpreter.as_str());
        let named = if interpreter.is_empty() { &found["path"] } else { found["path"].trim_matches(['"', '\'']) };
        let is_path = !interpreter.is_empty() || named.contains('/');
        let start = if dir.join(named).exists() { dir } else { folder };
        let script = if is_path { file_in(folder, &start.join(named)) } else { None };
        match script.as_deref().and_then(|script| shlex::try_quote(script.to_str()?).ok()) {
            Some(script) if interpreter.starts_with("uv") => format!("{}python3 {script}", &found["before"]),
            Some(script) => format!("{}{interpreter}{script}", &found["before"]),
            None => found[0].to_owned(),
        }
    };
    START.replace_all(line, rewrite).into_owned()
}

/// The script's arguments, if `line` does nothing in `dir` but start a script in `folder`.
pub(super) fn script_arguments(line: &str, dir: &Path, folder: &Path) -> Option<Vec<String>> {
    let line = line.trim();
    if !ONLY_WORDS.is_match(line) {
        return None;
    }
    let words = shlex::split(line)?;
    let (script, arguments) = match &words[..] {
        [interpreter, script, arguments @ ..] if INTERPRETERS.contains(&interpreter.as_str()) => (script, arguments),
        [script, arguments @ ..] => (script, arguments),
        [] => return None,
    };
    // Any other path could be an option or an assignment, or lead through a link that a command can change.
    let is_in_folder =
        Path::new(script).starts_with(folder) && file_in(folder, &dir.join(script))? == Path::new(script);
    is_in_folder.then(|| arguments.to_vec())
}

/// The real path of `path`, if that is a file in the real folder `folder`.
fn file_in(folder: &Path, path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|real| real.starts_with(folder) && real.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/terminal");

    #[test]
    fn a_script_gets_its_full_path_only_where_it_is_started() {
        let folder = Path::new(FOLDER).canonicalize().unwrap();
        let full = shlex::try_quote(folder.join("skill/line.rs").to_str().unwrap()).unwrap().into_owned();
        for (line, expected) in [
            ("python skill/line.rs skill/line.rs", format!("python {full} skill/line.rs")),
            ("ls && uv run \"./skill/line.rs\" a | ./skill/line.rs", format!("ls && python3 {full} a | {full}")),
            ("cp skill/line.rs a; python3 -c 'open(\"skill/line.rs\")'", String::new()),
            ("mod.rs; node ../lib.rs; uv run absent.py", String::new()),
        ] {
            let expected = if expected.is_empty() { line } else { &expected };
            assert_eq!(with_full_paths(line, Path::new("/nowhere"), &folder), expected);
        }
    }

    #[test]
    fn only_a_line_with_nothing_else_in_it_is_the_skills_own_script() {
        let folder = Path::new(FOLDER).canonicalize().unwrap();
        let dir = Path::new("/nowhere");
        let arguments = |line: &str| script_arguments(&with_full_paths(line, dir, &folder), dir, &folder);
        assert_eq!(arguments("python3 mod.rs 'a $b' Tromsø").unwrap(), ["a $b", "Tromsø"]);
        for line in
            ["sh mod.rs; env", "sh mod.rs $KEY", "sh mod.rs \"`env`\"", "sh mod.rs *", "A=b sh mod.rs", "sh -c mod.rs"]
        {
            assert_eq!(arguments(line), None, "{line}");
        }
    }
}
