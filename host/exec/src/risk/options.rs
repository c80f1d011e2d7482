//! Sorts a command's arguments by the options that a rule knows.

use serde::Deserialize;

use crate::shell::Word;

/// A set of options, which a rule writes as in `-al -n= --color=? --file=FILE -o=wide|name -#`.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "String")]
pub(super) struct Options(Vec<String>);

/// How a program writes its options.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Style {
    /// `-abc`, `-n 5` and `--name=value`.
    #[default]
    Getopt,
    /// Each option is a word with one dash, as for `find`.
    Words,
    /// Every word is an operand.
    Raw,
}

/// One option of a rule.
#[derive(Clone, Copy)]
struct Spec<'a> {
    name: &'a str,
    /// What stands after the `=`, if the option takes a value.
    value: Option<&'a str>,
}

/// One argument, or an option with its value.
pub(super) enum Argument<'a> {
    Flag,
    /// The value of an option, and its word if it has one of its own.
    Value(Kind, &'a str, Option<&'a Word>),
    Operand(&'a Word),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Text,
    File,
    Dir,
    /// A script that takes the place of the first operand.
    Script,
}

impl From<String> for Options {
    fn from(text: String) -> Self {
        Self(text.split_whitespace().map(Into::into).collect())
    }
}

impl Options {
    pub(super) fn add(&mut self, more: &Self) {
        self.0.extend(more.0.iter().cloned());
    }

    /// Whether any of these stands among `words`. With no options, none does.
    pub(super) fn occur_in(&self, words: &[Word], style: Style) -> bool {
        let options = words.iter().map(|word| &*word.text);
        options.take_while(|word| *word != "--" || style != Style::Getopt).any(|word| match word.strip_prefix('-') {
            Some(letters) if style == Style::Getopt && !letters.starts_with('-') => {
                letters.chars().any(|letter| self.short(letter).is_some())
            }
            _ => self.long(word.split('=').next().unwrap_or(word)).is_some(),
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn specs(&self) -> impl Iterator<Item = Spec<'_>> {
        self.0.iter().map(|spec| match spec.split_once('=') {
            Some((name, value)) => Spec { name, value: Some(value) },
            None => Spec { name: spec, value: None },
        })
    }

    fn long(&self, wanted: &str) -> Option<Spec<'_>> {
        self.specs().find(|spec| spec.name == wanted)
    }

    fn short(&self, letter: char) -> Option<Spec<'_>> {
        let letter = if letter.is_ascii_digit() && self.long("-#").is_some() { '#' } else { letter };
        let holds = |name: &str| name.starts_with('-') && !name.starts_with("--") && name[1..].contains(letter);
        self.specs().find(|spec| holds(spec.name))
    }

    /// Takes one argument from `words`. An error is the word that is not known.
    pub(super) fn take<'a>(&self, words: &mut &'a [Word], style: Style) -> Option<Result<Argument<'a>, &'a str>> {
        let word = words.split_off_first()?;
        if style == Style::Raw || !word.text.starts_with('-') || word.text == "-" {
            return Some(Ok(Argument::Operand(word)));
        }
        Some(self.option(&word.text, words, style).ok_or(&*word.text))
    }

    fn option<'a>(&self, text: &'a str, rest: &mut &'a [Word], style: Style) -> Option<Argument<'a>> {
        let (spec, attached) = if style == Style::Words || text.starts_with("--") {
            let (name, attached) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
            (self.long(name)?.value, attached)
        } else {
            let mut letters = text[1..].chars();
            loop {
                let Some(letter) = letters.next() else { return Some(Argument::Flag) };
                if let Some(spec) = self.short(letter)?.value {
                    break (Some(spec), Some(letters.as_str()).filter(|value| !value.is_empty()));
                }
            }
        };
        let (spec, value, own) = match (spec, attached) {
            (None | Some("?"), None) => return Some(Argument::Flag),
            (None, Some(_)) => return None,
            (Some(spec), Some(value)) => (spec, value, None),
            (Some(spec), None) => rest.split_off_first().map(|word| (spec, &*word.text, Some(word)))?,
        };
        // Where another version of the program takes no value here, this would be an option.
        let looks_like_option =
            value.strip_prefix('-').is_some_and(|rest| rest.starts_with(|c: char| c == '-' || c.is_alphabetic()));
        if looks_like_option && own.is_some() && style == Style::Getopt {
            return None;
        }
        let kind = match spec {
            "" | "?" => Kind::Text,
            // To `tar`, a colon names another host.
            "FILE" if value.contains(':') => return None,
            "FILE" => Kind::File,
            "DIR" => Kind::Dir,
            "SCRIPT" => Kind::Script,
            choices if choices.split('|').any(|choice| choice == value) => Kind::Text,
            _ => return None,
        };
        Some(Argument::Value(kind, value, own))
    }

    /// The options among `words`, each without its value.
    pub(super) fn without_values(&self, mut words: &[Word]) -> impl Iterator<Item = Word> {
        std::iter::from_fn(move || {
            let word = words.first()?;
            Some(match self.take(&mut words, Style::Getopt)? {
                Ok(Argument::Value(_, value, None)) => {
                    Word { text: word.text[..word.text.len() - value.len()].into(), ..word.clone() }
                }
                _ => word.clone(),
            })
        })
    }

    /// Sorts all of `words`.
    pub(super) fn sort<'a>(&self, mut words: &'a [Word], style: Style) -> Result<Vec<Argument<'a>>, &'a str> {
        let mut sorted = Vec::new();
        loop {
            if style == Style::Getopt && words.first().is_some_and(|word| word.text == "--") {
                sorted.extend(words[1..].iter().map(Argument::Operand));
                return Ok(sorted);
            }
            let Some(argument) = self.take(&mut words, style) else { return Ok(sorted) };
            sorted.push(argument?);
        }
    }
}
