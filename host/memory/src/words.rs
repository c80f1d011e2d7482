//! Splits text into words in any script, and folds them so that the spellings and forms of a word are one.

use rust_stemmers::{Algorithm, Stemmer};
use toolkeep_core::text::{head, is_unspaced};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const MAX_WORD_CHARS: usize = 40;
const SHORTEST_ROOT: usize = 4;

/// The words that say nothing of what a text is about. Those of other languages need no list, since the ranking
/// gives a common word little weight anyway.
const FILLER: &str = " a about am an and any are as at be been being but by can could d did do does for from had has \
    have he her him his how i if in into is it its just ll m me my no not of on or our re s she should so some t than \
    that the their them there these they this those to too us ve very was we were what when where which who whom why \
    will with would you your 的 了 是 在 有 不 我 你 他 她 们 这 那 个 和 吗 呢 什 么 ";

/// The forms of English words that no stemmer finds, each before the word itself.
const IRREGULAR: [(&str, &str); 40] = [
    ("ate", "eat"),
    ("became", "become"),
    ("began", "begin"),
    ("bought", "buy"),
    ("broke", "break"),
    ("brought", "bring"),
    ("built", "build"),
    ("came", "come"),
    ("caught", "catch"),
    ("children", "child"),
    ("chose", "choose"),
    ("drank", "drink"),
    ("drew", "draw"),
    ("drove", "drive"),
    ("felt", "feel"),
    ("flew", "fly"),
    ("found", "find"),
    ("gave", "give"),
    ("gone", "go"),
    ("got", "get"),
    ("grew", "grow"),
    ("kept", "keep"),
    ("lost", "lose"),
    ("made", "make"),
    ("met", "meet"),
    ("paid", "pay"),
    ("ran", "run"),
    ("saw", "see"),
    ("seen", "see"),
    ("sent", "send"),
    ("sold", "sell"),
    ("spent", "spend"),
    ("spoke", "speak"),
    ("taken", "take"),
    ("taught", "teach"),
    ("took", "take"),
    ("went", "go"),
    ("won", "win"),
    ("written", "write"),
    ("wrote", "write"),
];

/// The words of `text` as they are written. In a script without spaces, a whole run counts as one.
pub fn split(text: &str) -> Vec<String> {
    // Hebrew and Arabic are written with their vowels and without.
    let is_vowel_point = |c: &char| is_combining_mark(*c) && matches!(c, '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{670}');
    let chars: Vec<char> =
        if text.is_ascii() { text.chars().collect() } else { text.nfkc().filter(|c| !is_vowel_point(c)).collect() };
    let runs = chars.split(|c| !c.is_alphanumeric() && (c.is_ascii() || !is_combining_mark(*c)));
    runs.flat_map(|run| run.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b))).map(String::from_iter).collect()
}

/// Whether `word` is a run of a script without spaces.
pub fn is_run(word: &str) -> bool {
    word.starts_with(is_unspaced)
}

/// Whether `word` says nothing of what a text is about.
pub fn is_filler(word: &str) -> bool {
    FILLER.contains(&format!(" {} ", word.to_lowercase()))
}

/// `word` in lower-case ASCII, so that neither its accents nor its script matter.
pub fn fold(word: &str) -> String {
    let word = head(word, MAX_WORD_CHARS).to_lowercase().replace('ё', "е");
    let mut plain = deunicode::deunicode(&word).to_ascii_lowercase();
    plain.retain(|c| c.is_ascii_alphanumeric());
    if plain.is_empty() { word } else { plain }
}

/// `word` folded, and without its ending.
pub fn stem(word: &str) -> String {
    let algorithm = match word.chars().next() {
        Some('\u{400}'..='\u{4ff}') => Algorithm::Russian,
        Some('\u{600}'..='\u{6ff}') => Algorithm::Arabic,
        _ => {
            let plain = fold(word);
            let regular = IRREGULAR.iter().find(|(form, _)| *form == plain).map_or(plain.as_str(), |(_, base)| base);
            return Stemmer::create(Algorithm::English).stem(regular).into_owned();
        }
    };
    let lower = head(word, MAX_WORD_CHARS).to_lowercase().replace('ё', "е");
    fold(&Stemmer::create(algorithm).stem(&lower))
}

/// The start that `stem` likely shares with its relatives, as "allergy" does with "allergic" and "Katze" with "Katzen".
pub fn root(stem: &str) -> Option<&str> {
    let is_long_word = stem.len() >= SHORTEST_ROOT && stem.bytes().all(|byte| byte.is_ascii_lowercase());
    is_long_word.then(|| &stem[..SHORTEST_ROOT.max(stem.len() - 2)])
}

/// Each pair of neighbouring characters in `run`, any of which may be a word.
pub(crate) fn pairs(run: &str) -> Vec<String> {
    run.chars().collect::<Vec<_>>().windows(2).map(String::from_iter).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spellings_and_forms_of_a_word_share_a_stem() {
        for (a, b) in [("allergies", "Allergy"), ("Tromsø", "tromso"), ("Москве", "москва"), ("bought", "buying")]
        {
            assert_eq!(stem(a), stem(b));
        }
        assert_ne!(stem("cat"), stem("car"));
        assert_eq!(split("cafe\u{301}, ＷｉＦｉ東京 नमस्ते"), ["café", "WiFi", "東京", "नमस्ते"]);
    }
}
