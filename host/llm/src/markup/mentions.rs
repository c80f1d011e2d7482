//! Tells a tag that a text only speaks of from one that the model uses.

/// How often a text may mention a tag before it uses it.
pub(super) const MAX_MENTIONS: usize = 8;

/// Whether what follows `before` is a word of its last sentence.
pub(super) fn is_mid_sentence(before: &str) -> bool {
    let words = before.trim_end_matches(' ');
    let is_after_a_word = words.len() < before.len() && !words.is_empty() && !words.ends_with(['.', '!', '?', '\n']);
    is_after_a_word || before.ends_with(['"', '\'', '(', '“', '「'])
}

/// Whether what follows `before` is inside Markdown's code fences or backticks.
pub(super) fn is_in_code(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default();
    let is_fenced = ["```", "~~~"].iter().any(|fence| before.matches(fence).count() % 2 == 1);
    is_fenced || line.replace("```", "").matches('`').count() % 2 == 1
}

/// Whether what stands between `before` and `after` is no part of a sentence of theirs.
pub(super) fn is_between_sentences(before: &str, after: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default().trim();
    let follows_a_sentence = line.is_empty() || line.ends_with(['.', '!', '?', '。', '！', '？']);
    let sentence_goes_on = after.trim_start_matches(' ').starts_with(|c: char| c.is_lowercase() || ",.;)".contains(c));
    follows_a_sentence && !sentence_goes_on
}
