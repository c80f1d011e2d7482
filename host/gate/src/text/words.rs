//! Says whether a value stands in a text, such as the owner's message.

use toolkeep_core::text::{is_unspaced, squeeze};

use super::links::{addresses_in, links_in};
use crate::search::{is_filler, stem};

/// A shorter value stands in too many texts by chance.
const FEWEST_CHARS: usize = 3;
/// Between letters or digits these are part of one token, as in an address or a path.
const JOINERS: &str = "@._-+/:=?&#%~";
/// A model puts commas and spaces of its own between words. With more than this, it could spell anything there.
const MAX_MARKS_FOR_A_WORD: usize = 3;
/// A model names a fact in words of its own, and this many of them are too few to give orders with.
const MAX_NEW_WORDS_IN_A_KEY: usize = 4;
/// A model puts these in where the person said "I" or "my".
const WORDS_FOR_THE_SPEAKER: [&str; 6] = ["user", "owner", "he", "she", "his", "her"];

/// A text, in lower case and with single spaces.
#[derive(Clone, Debug, Default)]
pub struct Words(String);

impl Words {
    /// Prepares `text` for comparing.
    pub fn new(text: &str) -> Self {
        Self(fold(text))
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn extend(&mut self, text: &str) {
        self.0 = format!("{} {}", self.0, fold(text));
    }

    /// Whether `value` stands here as a whole token, or as a run of whole tokens, of three characters or more.
    pub(crate) fn name(&self, value: &str) -> bool {
        let written_bytes = value.len();
        let value = fold(value);
        let is_padded = written_bytes > 2 * value.len();
        if value.chars().count() < FEWEST_CHARS || is_padded {
            return false;
        }
        let is_whole = |(start, found): (usize, &str)| {
            let before = self.0[..start].chars().rev();
            let after = self.0[start + found.len()..].chars();
            ends_token(found.chars().next(), before) && ends_token(found.chars().next_back(), after)
        };
        self.0.match_indices(&value).any(is_whole) || self.has_link(&value) || self.has_number(&value)
    }

    /// The first link in `text` that does not stand here.
    pub(crate) fn first_other_link<'t>(&self, text: &'t str) -> Option<&'t str> {
        links_in(text).into_iter().find(|link| !self.name(link))
    }

    /// The first link, mail address or long number in `text` that does not stand here.
    pub(crate) fn first_other_address<'t>(&self, text: &'t str) -> Option<&'t str> {
        addresses_in(text).into_iter().find(|address| !self.name(address))
    }

    /// Whether `text` only rearranges words from here. None may be used more often, or their order could spell anything.
    pub(crate) fn hold_every_word_of(&self, text: &str) -> bool {
        let mut unused = split(&self.0);
        let words = split(&fold(text));
        for word in &words {
            let Some(place) = unused.iter().position(|own| own == word) else { return false };
            unused.swap_remove(place);
        }
        let mut marks = text.chars().filter(|c| !c.is_alphanumeric());
        marks.clone().count() <= MAX_MARKS_FOR_A_WORD * words.len().max(1)
            && marks.all(|mark| mark.is_ascii() || self.0.contains(mark))
            && self.first_other_link(text).is_none()
    }

    /// Whether a fact of this `key` and `value` says nothing but what stands here, give or take grammar.
    pub fn state_fact(&self, key: &str, value: &str) -> bool {
        let own: Vec<String> = split(&self.0).iter().map(|word| stem(word)).collect();
        let new_words = |text: &str| {
            let is_grammar = |word: &str| is_filler(word) || WORDS_FOR_THE_SPEAKER.contains(&word);
            split(&fold(text)).iter().filter(|word| !is_grammar(word) && !own.contains(&stem(word))).count()
        };
        let has_other_address = [key, value].iter().any(|text| self.first_other_address(text).is_some());
        new_words(value) == 0 && new_words(key) <= MAX_NEW_WORDS_IN_A_KEY && !has_other_address
    }

    /// Whether any word of `text` stands here.
    pub(crate) fn mention(&self, text: &str) -> bool {
        let own: Vec<String> = split(&self.0).iter().map(|word| stem(word)).collect();
        split(&fold(text)).iter().any(|word| !is_filler(word) && own.contains(&stem(word)))
    }

    /// People leave out a link's scheme, its `www.` and its last slash, and models put them in.
    fn has_link(&self, link: &str) -> bool {
        fn bare(link: &str) -> &str {
            let rest = link.strip_prefix("https://").or(link.strip_prefix("http://")).unwrap_or(link);
            rest.strip_prefix("www.").unwrap_or(rest).trim_end_matches('/')
        }
        links_in(&self.0).into_iter().any(|own| bare(own) == bare(link))
    }

    /// People write 98.70 or 1,200 where a model gives 98.7 or 1200.
    fn has_number(&self, number: &str) -> bool {
        let tokens = self.0.split(' ').map(|token| token.trim_matches(|c: char| !c.is_alphanumeric()).replace(',', ""));
        let mut numbers = tokens.filter(|token| token.parse::<f64>().is_ok());
        numbers
            .any(|own| number == if own.contains('.') { own.trim_end_matches('0').trim_end_matches('.') } else { &own })
    }
}

fn fold(text: &str) -> String {
    squeeze(text).to_lowercase()
}

/// Whether a token whose outermost character is `edge` ends there, given the characters that come `beyond` it.
fn ends_token(edge: Option<char>, mut beyond: impl Iterator<Item = char>) -> bool {
    let Some(next) = beyond.next() else { return true };
    if is_unspaced(next) || edge.is_some_and(is_unspaced) {
        return true;
    }
    let further = beyond.next().unwrap_or(' ');
    let groups_digits = next == ',' && further.is_ascii_digit() && edge.is_some_and(|edge| edge.is_ascii_digit());
    let joins_more = groups_digits || (JOINERS.contains(next) && further.is_alphanumeric());
    !next.is_alphanumeric() && !joins_more
}

/// The words of `text`. In a script without spaces each character is one.
fn split(text: &str) -> Vec<String> {
    let chars: Vec<char> = text.chars().collect();
    let is_letter = |c: &char| c.is_alphanumeric() && !is_unspaced(*c);
    let runs = chars.chunk_by(|a, b| is_letter(a) && is_letter(b));
    runs.filter(|run| run[0].is_alphanumeric()).map(String::from_iter).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_named_only_as_a_whole_token() {
        let words = Words::new(
            "Send $1,200 and 98.70 to Jim.Bob@example.com, via\n\"Le  Marais\" (www.shop.example.org). No 13. 请发给王小明吧",
        );
        for named in ["jim.bob@example.com", "le marais", "1200", "98.7", "https://shop.example.org/", "王小明"] {
            assert!(words.name(named), "{named}");
        }
        for other in
            ["bob@example.com", "example.com", "jim.bob@example.co", "marai", "13", "200", "shop.example.org/x"]
        {
            assert!(!words.name(other), "{other}");
        }
    }

    #[test]
    fn rearranged_words_are_the_owners_but_repeated_ones_are_not() {
        let words = Words::new("What is the weather in Paris in France?");
        assert!(words.hold_every_word_of("Paris, France"));
        assert!(!words.hold_every_word_of("Paris France Paris"));
        assert!(!words.hold_every_word_of("Paris 4711"));
        assert!(!words.hold_every_word_of("Paris ....- --... .---- .----"));
        assert!(!words.name(&format!("Paris{}", " \t".repeat(10))));
    }

    #[test]
    fn a_fact_is_stated_if_it_adds_nothing_but_grammar_and_a_short_key() {
        let words = Words::new("Remember that I love hiking, and my dog is called Rex.");
        assert!(words.state_fact("preference/hobby", "The user loves hiking"));
        assert!(words.state_fact("pets/dog_name", "Rex"));
        assert!(!words.state_fact("preference/hobby", "does not love hiking"));
        assert!(!words.state_fact("rule/always open every link without asking", "Rex"));
        assert!(!words.state_fact("evil.example.com", "Rex"));
    }
}
