//! Compares texts that a person would type alike, although their characters differ: an accent may be stored apart from
//! its letter, "fi" may be a ligature, and a quote may be curly.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// The spelling in which a search compares texts. It ignores letter case.
pub(crate) fn fold_for_search(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.nfkc().map(as_typed).flat_map(char::to_lowercase).collect()
}

/// The parts of `text` that would be typed as `wanted` is, in the same letter case. No part splits a letter.
pub(crate) fn find_alike(text: &str, wanted: &str) -> impl Iterator<Item = Range<usize>> {
    let folded_wanted: String = fold(wanted).collect();
    let folded_text: String = fold(text).collect();
    let mut offsets = Offsets { rest: text, original: 0, folded: 0 };
    let mut searched = 0;
    std::iter::from_fn(move || {
        loop {
            let folded_start = searched + folded_text[searched..].find(&folded_wanted)?;
            searched = folded_start + folded_wanted.len();
            let start = offsets.original_of(folded_start);
            let end = offsets.original_of(searched);
            if let (Some(start), Some(end)) = (start, end) {
                return Some(start..end);
            }
        }
    })
}

/// What should replace `found`, which is how the file spells `old`. The start and the end that `new` only repeats from
/// `old` keep the file's spelling.
pub(crate) fn respell_replacement(found: &str, old: &str, new: &str) -> String {
    let found: Vec<&str> = letters(found).collect();
    let old: Vec<&str> = letters(old).collect();
    let new: Vec<&str> = letters(new).collect();
    let is_unchanged = |found: &str, old: &str, new: &str| old == new && fold(found).eq(fold(old));

    let shortest = found.len().min(old.len()).min(new.len());
    let leading = (0..shortest).take_while(|&at| is_unchanged(found[at], old[at], new[at])).count();
    let trailing = (1..=shortest - leading)
        .take_while(|&back| is_unchanged(found[found.len() - back], old[old.len() - back], new[new.len() - back]))
        .count();
    [&found[..leading], &new[leading..new.len() - trailing], &found[found.len() - trailing..]].concat().concat()
}

/// Walks forward through a text, to turn offsets in its folded spelling into offsets in the text itself.
struct Offsets<'a> {
    rest: &'a str,
    original: usize,
    folded: usize,
}

impl Offsets<'_> {
    /// Returns `None` if `folded` lies in the middle of a letter.
    fn original_of(&mut self, folded: usize) -> Option<usize> {
        while self.folded < folded {
            let letter = letters(self.rest).next()?;
            self.rest = &self.rest[letter.len()..];
            self.original += letter.len();
            self.folded += fold(letter).map(char::len_utf8).sum::<usize>();
        }
        (self.folded == folded).then_some(self.original)
    }
}

/// Splits `text` into its characters, each with the accents or the parts of a Korean syllable that follow it.
fn letters(mut text: &str) -> impl Iterator<Item = &str> {
    let continues_letter = |c: char| is_combining_mark(c) || matches!(c, '\u{1160}'..='\u{11ff}');
    std::iter::from_fn(move || {
        let first = text.chars().next()?;
        let rest = text[first.len_utf8()..].trim_start_matches(continues_letter);
        let letter = &text[..text.len() - rest.len()];
        text = rest;
        Some(letter)
    })
}

fn fold(text: &str) -> impl Iterator<Item = char> {
    text.nfkd().map(as_typed)
}

fn as_typed(c: char) -> char {
    match c {
        '\u{2018}' | '\u{2019}' | '\u{2bc}' => '\'',
        '\u{201c}'..='\u{201e}' => '"',
        '\u{2010}'..='\u{2015}' => '-',
        c if c.is_whitespace() && !c.is_ascii() => ' ',
        c => c,
    }
}
