//! Reasoning and calls that a server failed to lift out of the model's text.

use serde_json::Value;
use toolkeep_core::ToolCall;
use toolkeep_core::model::Offer;

const THINK: (&str, &str) = ("<think>", "</think>");
const CALL: (&str, &str) = ("<tool_call>", "</tool_call>");

/// Collects a streamed reply, and holds its start back until that is known to be plain text.
#[derive(Default)]
pub(crate) struct Text {
    /// Everything except an opening `<think>` block.
    kept: String,
    state: State,
}

#[derive(Default, PartialEq)]
enum State {
    #[default]
    Undecided,
    Thinking,
    Plain,
}

impl Text {
    /// Takes the next piece, and returns what can be shown now.
    pub(crate) fn push(&mut self, piece: &str) -> &str {
        let before = self.kept.len();
        self.kept.push_str(piece);
        loop {
            match self.state {
                State::Plain => return &self.kept[before..],
                State::Thinking => {
                    let Some(end) = self.kept.find(THINK.1) else {
                        // Only enough to hold a closing tag that is split between pieces.
                        let keep = self.kept.len().saturating_sub(THINK.1.len());
                        self.kept.drain(..self.kept.floor_char_boundary(keep));
                        return "";
                    };
                    self.kept.drain(..end + THINK.1.len());
                    self.state = State::Undecided;
                }
                State::Undecided => {
                    self.kept.drain(..self.kept.len() - self.kept.trim_start().len());
                    let start = self.kept.as_str();
                    if start.starts_with(THINK.0) {
                        self.state = State::Thinking;
                    } else if THINK.0.starts_with(start) || CALL.0.starts_with(start) || start.starts_with(CALL.0) {
                        return "";
                    } else {
                        self.state = State::Plain;
                        return &self.kept;
                    }
                }
            }
        }
    }

    /// The reply's text and any calls that it stood for. Text that was held back goes to `show`.
    pub(crate) fn finish(self, offered: &[Offer], show: impl Fn(&str)) -> (String, Vec<ToolCall>) {
        match self.state {
            State::Plain => (self.kept, Vec::new()),
            State::Thinking => Default::default(),
            State::Undecided => match calls_in(&self.kept, offered) {
                Some(calls) => (String::new(), calls),
                None => {
                    show(&self.kept);
                    (self.kept, Vec::new())
                }
            },
        }
    }
}

/// The calls in `text`, if it is nothing but blocks that name offered tools.
fn calls_in(mut text: &str, offered: &[Offer]) -> Option<Vec<ToolCall>> {
    let mut calls = Vec::new();
    while !text.is_empty() {
        let block = text.strip_prefix(CALL.0)?;
        // Parsing finds the block's end, since an argument may itself hold the closing tag.
        let mut values = serde_json::Deserializer::from_str(block).into_iter::<Value>();
        let call = values.next()?.ok()?;
        let rest = block[values.byte_offset()..].trim_start();
        text = rest.strip_prefix(CALL.1).unwrap_or(rest).trim_start();

        let name = offered.iter().find(|offer| call["name"] == *offer.name)?.name.clone();
        let arguments = call.get("arguments").or(call.get("parameters")).map(arguments_text);
        calls.push(ToolCall { id: String::new(), name, arguments: arguments.unwrap_or_default() });
    }
    Some(calls)
}

/// Arguments as JSON text, whether they came as that or as JSON itself.
pub(crate) fn arguments_text(arguments: &Value) -> String {
    match arguments {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        json => json.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn what_is_shown_is_the_answer_however_it_is_split() {
        let mut random = fastrand::Rng::with_seed(1);
        for (reply, answer) in [
            ("\n<think>é < 日本</think>\n\nIt is <think> 4", "It is <think> 4"),
            ("<thinking cap", "<thinking cap"),
            ("<think>never closed", ""),
            ("<tool_call>{\"name\":\"absent\"}</tool_call>", "<tool_call>{\"name\":\"absent\"}</tool_call>"),
        ] {
            for _ in 0..50 {
                let (mut text, shown) = (Text::default(), RefCell::new(String::new()));
                for piece in reply.chars().collect::<Vec<_>>().chunks(random.usize(1..12)) {
                    shown.borrow_mut().push_str(text.push(&String::from_iter(piece)));
                }
                let (whole, calls) = text.finish(&[], |rest| shown.borrow_mut().push_str(rest));
                assert_eq!((&*whole, &**shown.borrow(), calls.len()), (answer, answer, 0));
            }
        }
    }
}
