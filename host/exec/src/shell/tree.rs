//! Runs the parser within limits.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

const MAX_BYTES: usize = 64 << 10;
/// An error after a pipeline costs the square of its length, in one step that cannot be stopped.
const MAX_PIPES: usize = 2000;
/// The parser reads in pieces of this size. Recovering from errors, it can read a line thousands of times over.
const PIECE_BYTES: usize = 128;
const MAX_PIECES: usize = 20 * MAX_BYTES / PIECE_BYTES;
/// Some ambiguous lines are slow without being read again. The longest usual one is far quicker.
const MAX_TIME: Duration = Duration::from_secs(1);

pub(super) fn of(text: &str) -> Result<Tree> {
    let too_long = || format!("the command is longer than {} KiB; write it to a file and run that", MAX_BYTES >> 10);
    ensure!(text.len() <= MAX_BYTES, too_long());
    ensure!(!text.contains('\0'), "a command cannot hold a NUL character");
    ensure!(text.matches('|').count() <= MAX_PIPES, "the command holds more than {MAX_PIPES} `|`; write it to a file");
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok().context("the shell's grammar does not load")?;
    let pieces = Cell::new(0);
    let started = Instant::now();
    let is_spent = || pieces.get() > MAX_PIECES || started.elapsed() > MAX_TIME;
    let mut read = |at: usize, _| {
        pieces.update(|count| count + 1);
        &text.as_bytes()[at.min(text.len())..text.ceil_char_boundary(at + if is_spent() { 0 } else { PIECE_BYTES })]
    };
    let mut progress = |_: &ParseState| if is_spent() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    let options = ParseOptions::new().progress_callback(&mut progress);
    match parser.parse_with_options(&mut read, None, Some(options)) {
        Some(tree) if !is_spent() => Ok(tree),
        _ => bail!("the command's syntax is too tangled to judge; check its quotes and brackets"),
    }
}
