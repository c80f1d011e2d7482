//! Finds people by what they are called, whatever the case and the accents.

use crate::person::{Fact, Person};

/// Folds `text` for comparison, into lower-case ASCII words with one space between them.
pub fn fold(text: &str) -> String {
    let plain = deunicode::deunicode(text).to_lowercase().replace('\'', "");
    plain.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

impl Fact {
    /// Whether the fact gives other names of its person.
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

/// How well a query fits a person. The better fits come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    ExactName,
    FoldedName,
    Relationship,
    PartsOfName,
}

impl Fit {
    fn of(person: &Person, query: &str) -> Option<Self> {
        let typed = query.trim().to_lowercase();
        if person.names().any(|name| name.to_lowercase() == typed) {
            return Some(Self::ExactName);
        }
        let folded = fold(query);
        if folded.is_empty() {
            return None;
        }
        if person.names().any(|name| fold(name) == folded) {
            return Some(Self::FoldedName);
        }
        if fold(&person.relationship) == folded.trim_start_matches("my ") {
            return Some(Self::Relationship);
        }
        let all_names = fold(&person.names().collect::<Vec<_>>().join(" "));
        folded.split(' ').all(|part| all_names.contains(part)).then_some(Self::PartsOfName)
    }
}

/// Finds the people whom `query` fits best: by a whole name, or else by their relationship, or else by parts of a name.
pub fn called<'a>(people: &'a [Person], query: &str) -> Vec<&'a Person> {
    let fits: Vec<_> = people.iter().filter_map(|person| Some((Fit::of(person, query)?, person))).collect();
    let best = fits.iter().map(|(fit, _)| *fit).min();
    fits.into_iter().filter(|(fit, _)| Some(*fit) == best).map(|(_, person)| person).collect()
}

/// Tells whether a text names one person in full.
pub struct Mentions {
    /// Names of several words are folded, and have a space at each end so that they match only whole words.
    several_words: Vec<String>,
    /// Names of one word keep their case, since "Will" and "May" are common words in lower case.
    one_word: Vec<String>,
}

impl Mentions {
    /// Prepares to look for the names of `person`.
    pub fn of(person: &Person) -> Self {
        let (several, one): (Vec<&str>, _) =
            person.names().filter(|name| !fold(name).is_empty()).partition(|name| fold(name).contains(' '));
        Self {
            several_words: several.iter().map(|name| format!(" {} ", fold(name))).collect(),
            one_word: one.iter().map(|name| deunicode::deunicode(name).replace('\'', "").trim().into()).collect(),
        }
    }

    /// Whether `text` holds one of the names.
    pub fn are_in(&self, text: &str) -> bool {
        let plain = deunicode::deunicode(text).replace("'s", " s").replace('\'', "");
        let folded = format!(" {} ", fold(&plain));
        let mut words = plain.split(|c: char| !c.is_ascii_alphanumeric());
        self.several_words.iter().any(|name| folded.contains(name))
            || words.any(|word| self.one_word.iter().any(|name| name == word))
    }
}
