//! Separates the answer from the reasoning and calls that a server left in the model's text.

mod calls;
mod mentions;
mod reasoning;
#[cfg(test)]
mod tests;

use toolkeep_core::model::{CutOff, Offer, OnProgress, Progress};
use toolkeep_core::{Message, Role, ToolCall};

use self::reasoning::{ANSWER_TAGS, TAGS};
use crate::quirks::Quirks;

/// Collects a streamed reply, and shows as much of it as is known to be the answer.
pub(crate) struct Text<'a> {
    progress: OnProgress<'a>,
    all: String,
    /// The part of `all` that has been shown.
    shown: std::ops::Range<usize>,
    state: State,
    /// Whether the model has reasoned, in its text or in a field beside that.
    has_reasoned: bool,
}

#[derive(Clone, Copy)]
enum State {
    /// Nothing of the answer has come yet.
    Start,
    /// The model is reasoning. The text before this offset holds no closing tag.
    Reasoning(usize),
    /// The answer is shown as it comes.
    Answer,
    /// A tag has come whose meaning only the whole text can tell.
    Held,
}

impl<'a> Text<'a> {
    pub(crate) fn new(quirks: &Quirks, progress: OnProgress<'a>) -> Self {
        let state = if quirks.starts_in_reasoning { State::Reasoning(0) } else { State::Start };
        Self { progress, all: String::new(), shown: 0..0, state, has_reasoned: false }
    }

    /// Takes note that reasoning came apart from the text.
    pub(crate) fn note_reasoning(&mut self) {
        self.has_reasoned = true;
    }

    pub(crate) fn push(&mut self, piece: &str) {
        self.all.push_str(piece);
        while let Some(next) = self.advance() {
            self.state = next;
        }
    }

    /// Does what the state allows with the text so far, and returns the next state if there is one.
    fn advance(&mut self) -> Option<State> {
        match self.state {
            State::Start => self.look_at_the_start(),
            State::Reasoning(from) => self.look_for_the_end_of_reasoning(from),
            State::Answer => self.show_up_to_a_tag(),
            State::Held => None,
        }
    }

    fn look_at_the_start(&mut self) -> Option<State> {
        let start = self.all[self.shown.end..].trim_start();
        let place = self.all.len() - start.len();
        self.shown = place..place;
        if reasoning::opening(start).is_some() {
            return Some(State::Reasoning(place));
        }
        if let Some((open, _)) = reasoning::answer_wrapper(start, self.has_reasoned) {
            self.shown = place + open.len()..place + open.len();
            return Some(State::Start);
        }
        if calls::BARE_OPENERS.iter().any(|opener| start.starts_with(opener)) {
            return Some(State::Held);
        }
        let may_open = TAGS.iter().chain(&ANSWER_TAGS).any(|(open, _)| open.starts_with(start));
        if may_open { None } else { Some(State::Answer) }
    }

    fn look_for_the_end_of_reasoning(&mut self, from: usize) -> Option<State> {
        let unsearched = &self.all[from..];
        let Some(end) = TAGS.iter().filter_map(|(_, close)| Some(unsearched.find(close)? + close.len())).min() else {
            // A closing tag may be split between pieces.
            let longest_tag = TAGS.iter().map(|(_, close)| close.len()).max().unwrap_or_default();
            let searched = self.all.floor_char_boundary(self.all.len().saturating_sub(longest_tag));
            self.state = State::Reasoning(searched.max(from));
            return None;
        };
        // The first word after the tag tells reasoning from a sentence about the tags.
        if unsearched[end..].trim().is_empty() {
            return None;
        }
        let block = &self.all[self.shown.end..];
        let Some(answer) = reasoning::after_block(block).or_else(|| reasoning::after_unopened_block(block)) else {
            return Some(State::Held);
        };
        self.shown.end = self.all.len() - answer.len();
        self.has_reasoned = true;
        Some(State::Start)
    }

    fn show_up_to_a_tag(&mut self) -> Option<State> {
        let unshown = &self.all[self.shown.end..];
        let tags = || TAGS.iter().chain(&ANSWER_TAGS).map(|(_, close)| *close).chain(calls::openers());
        let mut places = unshown.match_indices(['<', '[', '◁']).map(|(place, _)| &unshown[place..]);
        let kept = places.find(|rest| tags().any(|tag| rest.starts_with(tag) || tag.starts_with(rest))).unwrap_or("");
        // The space before a call is no part of the answer.
        let plain = unshown[..unshown.len() - kept.len()].trim_end();
        if !plain.is_empty() {
            (self.progress)(Progress::Text(plain));
        }
        self.shown.end += plain.len();
        tags().any(|tag| kept.starts_with(tag)).then_some(State::Held)
    }

    /// Shows what was held back, and returns the model's message. Calls in the text count only if `calls` is empty.
    pub(crate) fn finish(
        self,
        calls: Vec<ToolCall>,
        cut_off: Option<CutOff>,
        tools: &[Offer],
        quirks: &mut Quirks,
    ) -> Message {
        let is_whole = cut_off.is_none();
        let mut answer = self.all.trim_start();
        while let Some(rest) = reasoning::after_block(answer) {
            answer = rest;
        }
        if let Some((open, _)) = reasoning::opening(answer) {
            let is_a_sentence = is_whole && calls.is_empty() && !answer[open.len()..].starts_with('\n');
            if !is_a_sentence {
                answer = "";
            }
        } else if let Some(rest) = reasoning::after_unopened_block(answer) {
            quirks.starts_in_reasoning = true;
            answer = rest;
        } else if quirks.starts_in_reasoning && is_whole && !answer.is_empty() {
            quirks.starts_in_reasoning = false;
        }
        let follows_reasoning = self.has_reasoned || answer.len() < self.all.trim_start().len();
        let (words, written_calls) = calls::split(answer, tools);
        let answer = match reasoning::answer_wrapper(&words, follows_reasoning) {
            Some(tags) => reasoning::unwrap_answer(&words, tags, cut_off),
            None => &words,
        };
        self.show_the_rest(answer);
        let calls = if calls.is_empty() { written_calls } else { calls };
        Message { calls, ..Message::new(Role::Assistant, answer) }
    }

    fn show_the_rest(&self, answer: &str) {
        let rest = match answer.strip_prefix(&self.all[self.shown.clone()]) {
            Some(rest) => rest,
            None => {
                (self.progress)(Progress::Restart("that was the model's reasoning, and not its answer"));
                answer
            }
        };
        if !rest.is_empty() {
            (self.progress)(Progress::Text(rest));
        }
    }
}
