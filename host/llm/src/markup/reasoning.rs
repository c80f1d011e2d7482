//! Finds where the answer begins in a text that opens with a model's reasoning.

use toolkeep_core::model::CutOff;

use super::mentions::{MAX_MENTIONS, is_in_code, is_mid_sentence};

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

/// The tags that some families put around the answer itself.
pub(super) const ANSWER_TAGS: [(&str, &str); 4] = [
    ("<answer>", "</answer>"),
    ("<response>", "</response>"),
    ("<|START_RESPONSE|>", "<|END_RESPONSE|>"),
    ("<|begin_of_solution|>", "<|end_of_solution|>"),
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

/// The tags of the wrapper that the answer `text` begins with. A user may ask for `<answer>` tags, so those count only
/// after reasoning.
pub(super) fn answer_wrapper(text: &str, follows_reasoning: bool) -> Option<(&'static str, &'static str)> {
    ANSWER_TAGS.into_iter().find(|(open, _)| text.starts_with(open) && (follows_reasoning || is_special_token(open)))
}

/// Removes the wrapper that `text` begins with. A plain tag that a whole answer never closes is part of the answer.
pub(super) fn unwrap_answer<'a>(text: &'a str, (open, close): (&str, &str), cut_off: Option<CutOff>) -> &'a str {
    let inside = text[open.len()..].trim();
    match inside.strip_suffix(close) {
        Some(answer) => answer.trim_end(),
        None if is_special_token(open) || cut_off.is_some() => inside,
        None => text,
    }
}

fn is_special_token(tag: &str) -> bool {
    tag.starts_with("<|")
}
