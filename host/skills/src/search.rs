//! Finds skills by the words in their names and descriptions.

const MAX_WORDS: usize = 32;

/// The `items` that hold any word of `query`, the best first. Longer words weigh more, and a name
/// counts double. An empty query gives them all.
pub(crate) fn rank<T>(items: Vec<T>, query: &str, texts: impl Fn(&T) -> (&String, String)) -> Vec<T> {
    let query = query.to_lowercase();
    let wanted: Vec<&str> = words(&query).take(MAX_WORDS).collect();
    if wanted.is_empty() {
        return items;
    }
    let weight = |text: &str| {
        let text = text.to_lowercase();
        // Other scripts may have no spaces between their words.
        let holds = |word: &&&str| {
            words(&text).any(|own| own.starts_with(**word) || (!word.is_ascii() && own.contains(**word)))
        };
        wanted.iter().filter(holds).map(|word| word.len()).sum::<usize>()
    };
    let score = |item: T| {
        let (name, text) = texts(&item);
        (2 * weight(name) + weight(&text), item)
    };
    let mut scored: Vec<(usize, T)> = items.into_iter().map(score).filter(|(score, _)| *score > 0).collect();
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    scored.into_iter().map(|(_, item)| item).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}
