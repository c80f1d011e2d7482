//! Checks that the parser finds the same words as real shells do.

use std::process::{Command, Stdio};

use super::*;

const PIECES: [&str; 40] = [
    " ",
    " ",
    " ",
    " ",
    "a",
    "b",
    "-x",
    "1",
    "=",
    ",",
    ".",
    "'",
    "\"",
    "'c d'",
    "\"e;f\"",
    "\\",
    "\\\n",
    " \\\n",
    "\t",
    "\r",
    "#",
    "{",
    "}",
    "$",
    "$HOME",
    "~",
    "/",
    "!",
    "é",
    "\u{a0}",
    "; p ",
    "\np ",
    " && p ",
    "\n",
    "&",
    " 2>&1",
    " 2>/dev/null",
    " </dev/null",
    "]",
    "==",
];

/// `p` prints its arguments. No other word that the pieces can spell is a program.
fn arguments_in(shell: &str, line: &str) -> Option<String> {
    let script = format!("PATH=/nonexistent; p() {{ for w; do printf '<%s>' \"$w\"; done; echo; }}\n{line}");
    let mut command = Command::new(shell);
    command.args(["-c", &script]).env("HOME", "/home/u").stdin(Stdio::null());
    Some(String::from_utf8_lossy(&command.output().ok()?.stdout).into_owned())
}

#[test]
fn a_line_without_doubts_has_the_words_that_real_shells_find() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut understood = 0;
    while understood < 300 {
        let rest = (0..random.usize(1..8)).map(|_| PIECES[random.usize(..PIECES.len())]);
        let text: String = ["p "].into_iter().chain(rest).collect();
        let line = parse(&text, "/home/u").unwrap();
        let is_print = |simple: &SimpleCommand| {
            simple.words.first().is_some_and(|word| word.text == "p") && simple.writes.len() + simple.reads.len() == 0
        };
        if !line.doubts.is_empty() || !line.commands.iter().all(is_print) {
            continue;
        }
        understood += 1;
        let printed = |simple: &SimpleCommand| {
            simple.words[1..].iter().map(|word| format!("<{}>", word.text)).chain(["\n".into()]).collect::<String>()
        };
        let expected: String = line.commands.iter().map(printed).collect();
        assert_eq!(arguments_in("sh", &text), Some(expected.clone()), "{text:?}");
        assert!(arguments_in("bash", &text).is_none_or(|found| found == expected), "in bash: {text:?}");
    }
}

#[test]
fn words_after_a_redirection_are_the_commands() {
    let line = parse("ls && find . 2>/dev/null -delete", "/").unwrap();
    assert_eq!(line.commands[1].words.iter().map(|word| &*word.text).collect::<Vec<_>>(), ["find", ".", "-delete"]);
}
