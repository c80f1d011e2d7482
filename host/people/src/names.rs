//! Finding people by what they are called, whatever the case and the accents.

use crate::{Fact, Person};

/// `text` in lower-case ASCII words with one space between them.
pub fn fold(text: &str) -> String {
    let plain = deunicode::deunicode(text).to_lowercase().replace('\'', "");
    plain.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

impl Fact {
    /// Whether it gives other names of its person.
    pub fn is_alias(&self) -> bool {
        [&self.category, &self.key].iter().any(|name| ["alias", "aliases", "nickname"].contains(&&*fold(name)))
    }
}

impl Person {
    /// Their name, and then their aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let aliases = self.facts.iter().filter(|fact| fact.is_alias()).flat_map(|fact| fact.value.split(','));
        [&*self.name].into_iter().chain(aliases.map(str::trim))
    }
}

/// Those of `people` whom `query` fits best: by a whole name, or else by their relationship, or else by parts of a name.
pub fn called<'a>(people: &'a [Person], query: &str) -> Vec<&'a Person> {
    let (typed, folded) = (query.trim().to_lowercase(), fold(query));
    let rank = |person: &Person| {
        let all = fold(&person.names().collect::<Vec<_>>().join(" "));
        [
            person.names().any(|name| name.to_lowercase() == typed),
            !folded.is_empty() && person.names().any(|name| fold(name) == folded),
            !folded.is_empty() && fold(&person.relationship) == folded.trim_start_matches("my "),
            !folded.is_empty() && folded.split(' ').all(|part| all.contains(part)),
        ]
        .iter()
        .position(|fits| *fits)
    };
    let ranked: Vec<(usize, &Person)> = people.iter().filter_map(|person| Some((rank(person)?, person))).collect();
    let best = ranked.iter().map(|(rank, _)| *rank).min();
    ranked.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, person)| person).collect()
}

/// Tells whether a text names one person in full.
pub struct Mentions {
    /// Folded, with a space at each end.
    several_words: Vec<String>,
    /// As written, since "Will" and "May" are common words in lower case.
    one_word: Vec<String>,
}

impl Mentions {
    /// For `person`.
    pub fn of(person: &Person) -> Self {
        let (several, one): (Vec<&str>, _) =
            person.names().filter(|name| !fold(name).is_empty()).partition(|name| fold(name).contains(' '));
        Self {
            several_words: several.iter().map(|name| format!(" {} ", fold(name))).collect(),
            one_word: one.iter().map(|name| deunicode::deunicode(name).replace('\'', "").trim().into()).collect(),
        }
    }

    /// Whether `text` does.
    pub fn are_in(&self, text: &str) -> bool {
        let plain = deunicode::deunicode(text).replace("'s", " s").replace('\'', "");
        let folded = format!(" {} ", fold(&plain));
        self.several_words.iter().any(|name| folded.contains(name))
            || plain
                .split(|c: char| !c.is_ascii_alphanumeric())
                .any(|word| self.one_word.iter().any(|name| name == word))
    }
}
