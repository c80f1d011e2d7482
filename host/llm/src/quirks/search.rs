//! Chooses the form in which a refused request is sent next: first what its error points to, and then guesses.

use std::collections::VecDeque;

use toolkeep_core::model::Request;

use super::known::Quirks;
use super::workarounds::Workaround;
use crate::failure::{Failure, Kind};

/// The most forms in which one request is sent.
const MAX_VARIANTS: usize = 12;

/// Whether harmless changes are tried after an error that points to none.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Guessing {
    Allowed,
    Forbidden,
}

/// The search for a form of one request that the server takes.
pub(crate) struct Search {
    workarounds: &'static [Workaround],
    guessing: Guessing,
    has_guessed: bool,
    tried: Vec<Quirks>,
    /// The failure that points to no workaround, while guesses at its cause are being tried.
    unexplained: Option<Failure>,
    guesses: VecDeque<Quirks>,
}

impl Search {
    pub(crate) fn new(workarounds: &'static [Workaround], guessing: Guessing) -> Self {
        Self {
            workarounds,
            guessing,
            has_guessed: false,
            tried: Vec::new(),
            unexplained: None,
            guesses: VecDeque::new(),
        }
    }

    pub(crate) fn has_guessed(&self) -> bool {
        self.has_guessed
    }

    /// Returns the quirks to try now that `sent`, written with `quirks`, has failed, or else the failure to report.
    pub(crate) fn next(&mut self, quirks: Quirks, failure: Failure, sent: Request<'_>) -> Result<Quirks, Failure> {
        self.tried.push(quirks.clone());
        if self.tried.len() >= MAX_VARIANTS {
            return Err(failure);
        }
        let mut answers = Vec::from_iter(quirks.for_pictures(&failure, sent));
        answers.extend(quirks.for_fields(&failure, sent, self.workarounds));
        if let Some(answer) = answers.into_iter().find(|answer| !self.tried.contains(answer)) {
            self.unexplained = None;
            return Ok(answer);
        }

        let unexplained = match (self.unexplained.take(), &failure.kind) {
            (None, Kind::Rejected) if self.guessing == Guessing::Allowed => {
                self.guesses = quirks.guesses_for_pictures(sent).into();
                self.guesses.extend(quirks.guesses_for_fields(&failure, sent, self.workarounds));
                failure
            }
            (None, _) | (_, Kind::Transient(_) | Kind::Unreachable | Kind::Overflow(_)) => return Err(failure),
            // What the server says of a wrong guess would only mislead the owner.
            (Some(unexplained), Kind::Rejected) => unexplained,
            (Some(unexplained), _) => return Err(unexplained),
        };
        self.guesses.retain(|guess| !self.tried.contains(guess));
        let Some(guess) = self.guesses.pop_front() else { return Err(unexplained) };
        self.unexplained = Some(unexplained);
        self.has_guessed = true;
        Ok(guess)
    }
}
