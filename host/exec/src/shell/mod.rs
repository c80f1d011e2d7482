//! Turns a command line into the simple commands that it holds, and doubts about everything else.
//!
//! The grammar is Bash's, and the line runs in whatever `sh` is. So only syntax that all shells read
//! alike is understood, and the parser's word boundaries are checked against the text itself.

mod tree;
mod word;

use std::ops::Range;

use anyhow::{Result, ensure};
use tree_sitter::Node;

pub(crate) use self::word::Word;

/// The most levels of the parser's tree, in which one substitution takes up to four levels.
const MAX_NESTING: usize = 64;
const MAX_COMMANDS: usize = 1000;

#[derive(Debug, Default)]
pub(crate) struct Line {
    pub(crate) commands: Vec<SimpleCommand>,
    pub(crate) doubts: Vec<Doubt>,
}

/// A program with its arguments.
#[derive(Debug, Default)]
pub(crate) struct SimpleCommand {
    pub(crate) words: Vec<Word>,
    pub(crate) reads: Vec<Word>,
    pub(crate) writes: Vec<Word>,
    pub(crate) position: Position,
}

/// Where in its line a command stands.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Position {
    /// Its input comes from another command.
    pub(crate) piped: bool,
    /// It may be skipped, or run in a shell of its own.
    pub(crate) uncertain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Doubt {
    Unparsed,
    /// A function that starts copies of itself.
    ForkBomb,
    /// Completes "it uses …".
    Syntax(&'static str),
}

/// Fails only for a line past the limits.
pub(crate) fn parse(text: &str, user_home: &str) -> Result<Line> {
    let tree = tree::of(text)?;
    let mut walk = Walk { text, user_home, ..Walk::default() };
    if tree.root_node().has_error() {
        walk.doubt(Doubt::Unparsed);
    }
    walk.statement(tree.root_node(), 0)?;
    if walk.line.doubts.is_empty() && !walk.gaps_are_blank() {
        walk.doubt(Doubt::Syntax("spacing or escapes that shells read differently"));
    }
    Ok(walk.line)
}

#[derive(Default)]
struct Walk<'a> {
    text: &'a str,
    user_home: &'a str,
    line: Line,
    /// What has been understood, each with its command if it is part of one.
    tokens: Vec<(Range<usize>, Token)>,
    /// The position of the command that comes next.
    next: Position,
    /// The function that is being defined.
    function: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Word(usize),
    Redirection(usize),
    Separator,
    Comment,
}

impl<'a> Walk<'a> {
    fn doubt(&mut self, doubt: Doubt) {
        if !self.line.doubts.contains(&doubt) {
            self.line.doubts.push(doubt);
        }
    }

    fn text_of(&self, node: Node<'_>) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// Goes through a chain in the order of its text. The grammar's grouping of one is not the shell's.
    fn statement(&mut self, node: Node<'_>, depth: usize) -> Result<()> {
        let mut ahead = vec![node];
        while let Some(node) = ahead.pop() {
            match node.kind() {
                "program" | "list" | "pipeline" | "redirected_statement" => {
                    if node.child(0).is_some_and(|first| first.kind() == "file_redirect") {
                        self.begin_command(depth)?;
                    }
                    ahead.extend(children(node).into_iter().rev());
                }
                "command" => self.command(node, depth)?,
                "file_redirect" if self.line.commands.is_empty() => self.doubt(Doubt::Unparsed),
                "file_redirect" => self.redirect(node, self.line.commands.len() - 1, depth)?,
                "comment" => self.tokens.push((node.byte_range(), Token::Comment)),
                operator @ (";" | "&&" | "||" | "|") => {
                    self.tokens.push((node.byte_range(), Token::Separator));
                    self.next = Position { piped: operator == "|", uncertain: operator != ";" };
                    if operator == "|"
                        && let Some(last) = self.line.commands.last_mut()
                    {
                        last.position.uncertain = true;
                    }
                }
                kind => {
                    self.doubt(Doubt::Syntax(describe(kind)));
                    let outer = self.function;
                    if kind == "function_definition" {
                        self.function = node.child_by_field_name("name").map(|name| self.text_of(name));
                    }
                    self.inside(node, depth)?;
                    self.function = outer;
                }
            }
        }
        Ok(())
    }

    /// Finds the commands within what is not understood, since they may be riskier still.
    fn inside(&mut self, node: Node<'_>, depth: usize) -> Result<()> {
        ensure!(depth < MAX_NESTING, "the command is nested more than {MAX_NESTING} levels deep; simplify it");
        for child in children(node).into_iter().filter(|child| child.child_count() > 0) {
            match child.kind() {
                "command" | "list" | "pipeline" | "redirected_statement" | "file_redirect" | "function_definition" => {
                    self.statement(child, depth + 1)?
                }
                _ => self.inside(child, depth + 1)?,
            }
        }
        Ok(())
    }

    fn begin_command(&mut self, depth: usize) -> Result<usize> {
        ensure!(self.line.commands.len() < MAX_COMMANDS, "the line holds more than {MAX_COMMANDS} commands");
        let mut position = std::mem::take(&mut self.next);
        position.uncertain |= depth > 0;
        self.line.commands.push(SimpleCommand { position, ..SimpleCommand::default() });
        Ok(self.line.commands.len() - 1)
    }

    fn command(&mut self, node: Node<'_>, depth: usize) -> Result<()> {
        let index = self.begin_command(depth)?;
        for child in children(node) {
            match child.kind() {
                "file_redirect" => self.redirect(child, index, depth)?,
                "variable_assignment" | "herestring_redirect" | "subshell" | "comment" => {
                    self.doubt(Doubt::Syntax(describe(child.kind())));
                    self.inside(child, depth)?;
                }
                _ => {
                    let word = self.word(child, index, depth)?;
                    self.line.commands[index].words.push(word);
                }
            }
        }
        let SimpleCommand { words, position, .. } = &self.line.commands[index];
        if position.piped && words.first().is_some_and(|word| self.function == Some(&word.text)) {
            self.doubt(Doubt::ForkBomb);
        }
        Ok(())
    }

    fn word(&mut self, node: Node<'_>, command: usize, depth: usize) -> Result<Word> {
        self.tokens.push((node.byte_range(), Token::Word(command)));
        let word = Word::read(self.text_of(node), self.user_home);
        if !word.is_known {
            self.doubt(Doubt::Syntax("a variable, substitution or expansion whose value is not known"));
            self.inside(node, depth)?;
        }
        Ok(word)
    }

    fn redirect(&mut self, node: Node<'_>, command: usize, depth: usize) -> Result<()> {
        let mut operator = None;
        let position = &mut self.line.commands[command].position;
        // A redirection that fails skips its command, and one of its input replaces the pipe.
        position.uncertain = true;
        position.piped &= !self.text.get(node.byte_range()).is_some_and(|text| text.starts_with(['<', '0']));
        for child in children(node) {
            let text = self.text_of(child);
            if child.kind() == "file_descriptor" || !child.is_named() {
                self.tokens.push((child.byte_range(), Token::Redirection(command)));
                // To dash, `&>` ends the command, and `10>` is an argument.
                if !matches!(text, "0" | "1" | "2" | "<" | ">" | ">>" | ">&") {
                    self.doubt(Doubt::Syntax("a redirection that shells read differently"));
                }
                operator = Some(text);
                continue;
            }
            let word = self.word(child, command, depth)?;
            let simple = &mut self.line.commands[command];
            match (operator.take(), &*word.text) {
                // Only the first word is the target; the rest are the command's arguments.
                (None, _) => simple.words.push(word),
                (Some(">&"), "1" | "2") | (Some("<" | ">" | ">>" | "&>"), "/dev/null") => {}
                (Some("<"), _) => simple.reads.push(word),
                (Some(_), _) => simple.writes.push(word),
            }
        }
        Ok(())
    }

    /// Whether what lies between the tokens parts them, for any shell, as the parser took it to.
    fn gaps_are_blank(&self) -> bool {
        let edge = |at: usize| (at..at, Token::Separator);
        let start = [edge(0)];
        let end = [edge(self.text.len())];
        let tokens = || start.iter().chain(&self.tokens).chain(&end);
        tokens().zip(tokens().skip(1)).all(|((before, left), (after, right))| {
            let Some(gap) = self.text.get(before.end..after.start) else { return false };
            let gap = gap.replace(" \\\n", " ");
            let is_empty = gap.is_empty();
            let breaks = gap.contains('\n');
            gap.bytes().all(|byte| matches!(byte, b' ' | b'\t' | b'\n'))
                && match (*left, *right) {
                    (Token::Comment, _) => breaks || after.start == self.text.len(),
                    (Token::Separator, _) | (_, Token::Separator) => true,
                    (_, Token::Comment) => !is_empty,
                    (Token::Word(a), Token::Word(b)) if a == b => !is_empty && !breaks,
                    (Token::Word(a) | Token::Redirection(a), Token::Word(b) | Token::Redirection(b)) => {
                        (a != b) == breaks
                    }
                }
        })
    }
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

fn describe(kind: &str) -> &'static str {
    match kind {
        "&" => "& to leave a command running",
        "variable_assignment" | "variable_assignments" | "declaration_command" => "a variable assignment",
        "heredoc_redirect" | "herestring_redirect" => "a here-document",
        "for_statement" | "c_style_for_statement" | "while_statement" => "a loop",
        "if_statement" | "case_statement" | "test_command" | "negated_command" => "a condition",
        "subshell" | "compound_statement" => "a group of commands",
        "function_definition" => "a function",
        _ => "syntax that is not known to be harmless",
    }
}

#[cfg(test)]
mod tests;
