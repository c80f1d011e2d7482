//! Finds skills by the words in their names and descriptions.

use std::cmp::Reverse;

const MAX_QUERY_WORDS: usize = 32;

/// The texts by which an item is found.
pub(crate) struct SearchText {
    pub(crate) name: String,
    pub(crate) description: String,
}

/// Returns the `items` that hold any word of `query`, the best first. Longer words weigh more, and a match in the name
/// counts double. An empty query gives them all.
pub(crate) fn rank<T>(items: Vec<T>, query: &str, text_of: impl Fn(&T) -> SearchText) -> Vec<T> {
    let query = query.to_lowercase();
    let wanted: Vec<&str> = words(&query).take(MAX_QUERY_WORDS).collect();
    if wanted.is_empty() {
        return items;
    }
    let mut scored = Vec::new();
    for item in items {
        let text = text_of(&item);
        let score = 2 * weight(&text.name, &wanted) + weight(&text.description, &wanted);
        if score > 0 {
            scored.push((score, item));
        }
    }
    scored.sort_by_key(|(score, _)| Reverse(*score));
    scored.into_iter().map(|(_, item)| item).collect()
}

/// Adds up the lengths of the `wanted` words that `text` holds.
fn weight(text: &str, wanted: &[&str]) -> usize {
    let text = text.to_lowercase();
    // Scripts other than Latin may have no spaces between their words, so such a word may match anywhere.
    let holds =
        |part: &str| words(&text).any(|word| word.starts_with(part) || (!part.is_ascii() && word.contains(part)));
    wanted.iter().filter(|word| holds(word)).map(|word| word.len()).sum()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}
