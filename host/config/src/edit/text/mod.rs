//! The whole file as text, for an editor that must not be shown its secrets. Each secret is replaced by a numbered mark,
//! which stands for it again when the text is saved.

mod secrets;

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::Serialize;
use toolkeep_core::{PLACEHOLDER, Redactor, sha256};

use self::secrets::secret_ranges;
use super::{Edit, in_the_manner_of, view};
use crate::home::{Home, MAX_CONFIG_BYTES};
use crate::load::Loaded;
use crate::toml_file::Located;
use crate::{copies, files};

const MARK_START: &str = "[hidden ";
/// Replacing a shorter value wherever it stands in a message would only garble that.
const MIN_SCRUBBED_BYTES: usize = 4;

/// The config's file, without its secrets.
#[derive(Serialize, JsonSchema)]
pub struct ConfigText {
    /// Where it is.
    pub path: String,
    /// Its text, in which marks such as `[hidden 1]` stand for the secrets.
    pub text: String,
    /// Stands for the file's present content.
    pub version: String,
    /// What is wrong with it.
    pub problems: Vec<ConfigProblem>,
}

/// An error or a warning about the config.
#[derive(Serialize, JsonSchema)]
pub struct ConfigProblem {
    /// Its line, from 1.
    pub line: Option<usize>,
    /// Its cause and its remedy.
    pub message: String,
    /// Whether it keeps the config from being used.
    pub is_error: bool,
}

/// An edited text, which has been checked and not saved.
#[derive(Default, Serialize, JsonSchema)]
pub struct ConfigDraft {
    /// Whether the file has changed since the text was read from it. Nothing else is checked then.
    pub is_stale: bool,
    /// What is wrong with it.
    pub problems: Vec<ConfigProblem>,
    /// A line for each key that it changes.
    pub changes: Vec<String>,
    #[serde(skip)]
    old: Vec<u8>,
    /// The file to write, unless the text has an error.
    #[serde(skip)]
    new: Option<Vec<u8>>,
}

/// A text with the places of its secrets, in order.
struct Scanned {
    text: String,
    secrets: Vec<Range<usize>>,
}

impl ConfigText {
    /// Reads the config of `home`, even if it is broken. `known` finds the stored secrets.
    pub fn read(home: &Home, known: &Redactor) -> Result<Self> {
        let (bytes, file) = read_file(home, known)?;
        let mut problems = problems_of(home, &bytes);
        for problem in &mut problems {
            file.scrub(&mut problem.message);
        }
        Ok(Self { path: home.config().display().to_string(), text: file.masked(), version: sha256(&bytes), problems })
    }
}

impl ConfigDraft {
    /// Checks `text`, which was edited from the [`ConfigText`] of this `version`.
    pub fn check(home: &Home, known: &Redactor, version: &str, text: &str) -> Result<Self> {
        ensure!(text.len() as u64 <= MAX_CONFIG_BYTES, "a config holds at most {} KiB", MAX_CONFIG_BYTES >> 10);
        let (old, file) = read_file(home, known)?;
        if sha256(&old) != version {
            return Ok(Self { is_stale: true, ..Self::default() });
        }
        let edited = match file.unmask(&with_plain_line_ends(text), known) {
            Ok(edited) => edited,
            Err(problem) => return Ok(Self { problems: vec![problem], ..Self::default() }),
        };

        let new = in_the_manner_of(&old, edited.text.clone());
        let mut draft = Self { problems: problems_of(home, &new), ..Self::default() };
        if draft.error().is_none() {
            // A file that cannot be parsed has no keys, so its last good copy is what the draft changes.
            let is_broken = Loaded::from_bytes(home, &old).is_err();
            let last_good = if is_broken { copies::last_good(home) } else { None };
            let differences = view::differences(home, last_good.as_ref().unwrap_or(&old), &new, &[]);
            draft.changes = differences.iter().map(ToString::to_string).collect();
            if let Some(bytes) = last_good {
                let earlier = Scanned::new(files::decode(&bytes, &home.config())?, known);
                draft.changes.iter_mut().for_each(|line| earlier.scrub(line));
            }
            draft.old = old;
            draft.new = Some(new);
        }
        for line in draft.changes.iter_mut().chain(draft.problems.iter_mut().map(|problem| &mut problem.message)) {
            file.scrub(line);
            edited.scrub(line);
        }
        Ok(draft)
    }

    /// The error that keeps it from being saved.
    pub fn error(&self) -> Option<&ConfigProblem> {
        self.problems.iter().find(|problem| problem.is_error)
    }

    /// Writes it, unless it has an error or the file has changed meanwhile.
    pub fn save(&self, home: &Home) -> Result<()> {
        let Some(new) = &self.new else {
            let why = self.error().map_or("it was changed meanwhile", |error| error.message.as_str());
            bail!("the config is unchanged: {why}");
        };
        Edit::Replace { old: &self.old, new }.apply(home).map(drop)
    }
}

impl Scanned {
    fn new(text: String, known: &Redactor) -> Self {
        // What only looks like a mark is hidden too, and so comes back as it was.
        let look_alikes = marks_in(&text).map(|(place, _)| place).collect();
        Self { secrets: secret_ranges(&text, known, look_alikes), text }
    }

    fn masked(&self) -> String {
        let mut masked = self.text.clone();
        for (index, secret) in self.secrets.iter().enumerate().rev() {
            masked.replace_range(secret.clone(), &format!("{MARK_START}{}]", index + 1));
        }
        masked
    }

    /// Puts this text's secrets in place of the marks in `edited`. A mark may not move to where the next reader would
    /// be shown its secret.
    fn unmask(&self, edited: &str, known: &Redactor) -> Result<Self, ConfigProblem> {
        let problem = |mark: &Range<usize>, what: &str| ConfigProblem {
            line: Some(edited[..mark.start].matches('\n').count() + 1),
            message: format!("{} {what}; type the value itself in its place", &edited[mark.clone()]),
            is_error: true,
        };
        let mut text = String::new();
        let mut restored = Vec::new();
        let mut copied_until = 0;
        for (mark, number) in marks_in(edited) {
            let secret = number.checked_sub(1).and_then(|index| self.secrets.get(index));
            let secret = secret.ok_or_else(|| problem(&mark, "stands for no secret"))?;
            text += &edited[copied_until..mark.start];
            copied_until = mark.end;
            restored.push((text.len()..text.len() + secret.len(), mark.clone(), secret));
            text += &self.text[secret.clone()];
            if text.len() as u64 > MAX_CONFIG_BYTES {
                return Err(problem(&mark, "makes the config too large"));
            }
        }
        text += &edited[copied_until..];

        // A secret that is known only from this file would be forgotten at the next start, so its place must hide it.
        let nothing = Redactor::default();
        let old_by_place = Self::new(self.text.clone(), &nothing);
        let new_by_place = Self::new(text.clone(), &nothing);
        let new = Self::new(text, known);
        for (place, mark, secret) in &restored {
            let has_left_its_cover = old_by_place.hides(secret) && !new_by_place.hides(place);
            if has_left_its_cover || !new.hides(place) {
                return Err(problem(mark, "would no longer be hidden here"));
            }
        }
        Ok(new)
    }

    fn hides(&self, place: &Range<usize>) -> bool {
        self.secrets.iter().any(|secret| secret.start <= place.start && place.end <= secret.end)
    }

    /// Takes this text's secrets out of a `message` that may quote it.
    fn scrub(&self, message: &mut String) {
        for secret in self.secrets.iter().filter(|secret| secret.len() >= MIN_SCRUBBED_BYTES) {
            *message = message.replace(&self.text[secret.clone()], PLACEHOLDER);
        }
    }
}

fn read_file(home: &Home, known: &Redactor) -> Result<(Vec<u8>, Scanned)> {
    let bytes = files::read(&home.config(), MAX_CONFIG_BYTES)?.unwrap_or_default();
    let text = with_plain_line_ends(&files::decode(&bytes, &home.config())?);
    Ok((bytes, Scanned::new(text, known)))
}

fn with_plain_line_ends(text: &str) -> String {
    text.trim_start_matches(super::BYTE_ORDER_MARK).replace("\r\n", "\n")
}

/// The place and the number of each mark.
fn marks_in(text: &str) -> impl Iterator<Item = (Range<usize>, usize)> {
    text.match_indices(MARK_START).filter_map(|(start, _)| {
        let rest = &text[start + MARK_START.len()..];
        let digits = &rest[..rest.find(|c: char| !c.is_ascii_digit())?];
        if !rest[digits.len()..].starts_with(']') {
            return None;
        }
        let number = digits.parse().ok()?;
        Some((start..start + MARK_START.len() + digits.len() + 1, number))
    })
}

fn problems_of(home: &Home, bytes: &[u8]) -> Vec<ConfigProblem> {
    let problem = |line: Option<usize>, message: &str, is_error| {
        // An editor shows the message at its line, so it need not repeat the place.
        let place = format!("{}:{}: ", home.config().display(), line.unwrap_or_default());
        ConfigProblem { line, message: message.strip_prefix(&place).unwrap_or(message).into(), is_error }
    };
    match Loaded::from_bytes(home, bytes) {
        Ok(loaded) => {
            loaded.unknown.into_iter().map(|unknown| problem(unknown.line, &unknown.message, false)).collect()
        }
        Err(error) => {
            let line = error.downcast_ref::<Located>().and_then(|located| located.line);
            vec![problem(line, &format!("{error:#}"), true)]
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scanned(text: &str) -> Scanned {
        Scanned::new(text.into(), &Redactor::new(["stored-elsewhere"]).unwrap())
    }

    #[test]
    fn hides_each_secret_and_nothing_else_even_in_a_broken_file() {
        for (text, expected) in [
            ("[provider]\napi_key = 'hunter2' # mine", "[provider]\napi_key = '[hidden 1]' # mine"),
            ("# api_key = \"hunter2\"\nmax_tokens = 5", "# api_key = \"[hidden 1]\"\nmax_tokens = 5"),
            ("api_key = \"secret:mine\"\nb_key = \"${KEY}\"", "api_key = \"secret:mine\"\nb_key = \"${KEY}\""),
            ("url = \"https://ann:hunter2@a.test/#x\"", "url = \"https://[hidden 1]@a.test/#x\""),
            ("args = [\"--token\", \"hunter2\", \"-v\"]", "args = [\"--token\", \"[hidden 1]\", \"-v\"]"),
            ("[mcp.a]\nenv = { X = \"hunter2\" }", "[mcp.a]\nenv = { X = \"[hidden 1]\" }"),
            ("name = \"is stored-elsewhere too\"", "name = \"is [hidden 1] too\""),
            ("name = \"[hidden 7]\"", "name = \"[hidden 1]\""),
            ("api_key = hunter two\nmodel = \"m\"", "api_key = [hidden 1]\nmodel = \"m\""),
            ("api_key \"hunter2\"", "api_key \"[hidden 1]\""),
            ("env = { X = hunter2 } # mine", "env = { X = [hidden 1] } # mine"),
            ("url = 'http://a:b@c.test/?key=d'", "url = 'http://[hidden 1]@c.test/?key=[hidden 2]'"),
            ("api_key = “hunter2”", "api_key = “[hidden 1]”"),
            ("api_key = \"hunter2\nmodel = \"m\"", "api_key = \"[hidden 1]\nmodel = \"m\""),
            ("[mcp.a.env\nX = \"hunter2\"", "[mcp.a.env\nX = \"[hidden 1]\""),
        ] {
            let file = scanned(text);
            assert_eq!(file.masked(), expected);
            let known = Redactor::new(["stored-elsewhere"]).unwrap();
            assert_eq!(file.unmask(expected, &known).ok().map(|same| same.text).as_deref(), Some(text));
        }
    }

    #[test]
    fn a_mark_cannot_move_to_where_it_would_be_shown() {
        let known = Redactor::new(["hunter2"]).unwrap();
        let file = scanned("api_key = hunter2");
        assert!(file.unmask("api_key = \"[hidden 1]\"", &known).is_ok());
        for edited in ["name = \"[hidden 1]\"", "# [hidden 1]", "api_key = \"[hidden 2]\""] {
            assert!(file.unmask(edited, &known).is_err(), "{edited}");
        }
    }
}
