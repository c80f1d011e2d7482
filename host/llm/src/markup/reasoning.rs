//! Finds where the answer begins in a text that opens with a model's reasoning.

use super::MAX_MENTIONS;

/// The tags that each family of models puts around its reasoning.
pub(super) const TAGS: [(&str, &str); 12] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
];

/// The tags of the block that `text` begins with.
pub(super) fn opening(text: &str) -> Option<(&'static str, &'static str)> {
    TAGS.into_iter().find(|(open, _)| text.starts_with(open))
}

/// What follows the block that `text` begins with, if that is closed.
pub(super) fn after_block(text: &str) -> Option<&str> {
    let (open, close) = opening(text)?;
    let (inside, rest) = text[open.len()..].split_once(close)?;
    let sentence_goes_on = rest.strip_prefix(' ').is_some_and(|rest| rest.starts_with(char::is_lowercase));
    let is_about_the_tags = inside.starts_with(' ') && is_mid_sentence(inside) && sentence_goes_on;
    (!is_about_the_tags).then(|| rest.trim_start())
}

/// What follows a closing tag that has no opening one. Some templates put that at the end of the prompt.
pub(super) fn after_unopened_block(text: &str) -> Option<&str> {
    TAGS.into_iter().find_map(|(open, close)| {
        text.match_indices(close).take(MAX_MENTIONS).find_map(|(place, _)| {
            let before = &text[..place];
            let rest = &text[place + close.len()..];
            let answer_follows = rest.starts_with('\n') && !rest.trim().is_empty();
            let is_mention =
                before.contains(open) || is_in_code(before) || (is_mid_sentence(before) && !answer_follows);
            (!is_mention).then(|| rest.trim_start())
        })
    })
}

/// Whether what follows `before` is a word of its last sentence.
fn is_mid_sentence(before: &str) -> bool {
    let words = before.trim_end_matches(' ');
    let is_after_a_word = words.len() < before.len() && !words.is_empty() && !words.ends_with(['.', '!', '?', '\n']);
    is_after_a_word || before.ends_with(['"', '\'', '(', '“', '「'])
}

/// Whether what follows `before` is inside Markdown's code fences or backticks.
pub(super) fn is_in_code(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default();
    before.matches("```").count() % 2 == 1 || line.replace("```", "").matches('`').count() % 2 == 1
}
