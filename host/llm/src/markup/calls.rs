//! Reads the calls that a model wrote as text, in the forms that the common chat templates teach.

use serde_json::{Map, Value};
use toolkeep_core::model::Offer;
use toolkeep_core::{ToolCall, names};

use super::mentions::{MAX_MENTIONS, is_between_sentences, is_in_code};
use crate::json::one_or_many;
use crate::reply::arguments_text;

/// What may stand before one call or a run of them, and after it.
const WRAPPERS: [(&str, &str); 11] = [
    ("<tool_call>", "</tool_call>"),
    ("<function_calls>", "</function_calls>"),
    ("<minimax:tool_call>", "</minimax:tool_call>"),
    ("<seed:tool_call>", "</seed:tool_call>"),
    ("[TOOL_CALLS]", "[/TOOL_CALLS]"),
    ("<|python_tag|>", "<|eom_id|>"),
    ("<|START_ACTION|>", "<|END_ACTION|>"),
    ("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"),
    ("<|tool_call_begin|>", "<|tool_call_end|>"),
    ("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"),
    ("<｜tool▁call▁begin｜>", "<｜tool▁call▁end｜>"),
];
/// What may stand between a tool's name and its arguments.
const SEPARATORS: [&str; 3] = ["[ARGS]", "<|tool_call_argument_begin|>", "<｜tool▁sep｜>"];
/// DeepSeek's older templates put the call's type before its name.
const TYPE_PREFIX: &str = "function<｜tool▁sep｜>";
/// How a reply begins that may be nothing but calls in JSON.
pub(super) const BARE_OPENERS: [&str; 2] = ["{", "[{"];
const FUNCTION: &str = "<function=";
const INVOKE: &str = "<invoke name=\"";
const CALL_ENDS: [&str; 2] = ["</function>", "</invoke>"];
/// The tags around one argument of a call.
struct ArgumentTags {
    before_name: &'static str,
    before_value: &'static str,
    after_value: &'static str,
}

const ARGUMENT_TAGS: [ArgumentTags; 3] = [
    ArgumentTags { before_name: "<parameter=", before_value: ">", after_value: "</parameter>" },
    ArgumentTags { before_name: "<parameter name=\"", before_value: "\">", after_value: "</parameter>" },
    ArgumentTags { before_name: "<arg_key>", before_value: "<arg_value>", after_value: "</arg_value>" },
];

/// The tags with which a call can begin.
pub(super) fn openers() -> impl Iterator<Item = &'static str> {
    WRAPPERS.into_iter().map(|(open, _)| open).chain([FUNCTION, INVOKE])
}

/// Splits `text` into its prose and its calls of offered tools. A call inside a sentence or in code is an example.
pub(super) fn split(text: &str, offered: &[Offer]) -> (String, Vec<ToolCall>) {
    if let Some(calls) = bare_calls(text, offered) {
        return (String::new(), calls);
    }
    let mut starts: Vec<usize> = openers().flat_map(|tag| text.match_indices(tag)).map(|(place, _)| place).collect();
    starts.sort_unstable();

    let mut passages = Vec::new();
    let mut calls = Vec::new();
    let mut passage_start = 0;
    let mut mentions = 0;
    for start in starts {
        if start < passage_start {
            continue;
        }
        let before = &text[passage_start..start];
        match Block::read(&text[start..], offered) {
            Some(block) if block.is_meant_after(before) => {
                passages.push(before.trim_end());
                passage_start = text.len() - block.rest.trim_start().len();
                calls.extend(block.calls);
            }
            _ => mentions += 1,
        }
        if mentions == MAX_MENTIONS {
            break;
        }
    }
    passages.push(&text[passage_start..]);
    passages.retain(|passage| !passage.is_empty());
    (passages.join("\n\n"), calls)
}

/// The calls of a reply that is only JSON. With no tag to mark them, they must hold a name, arguments and little else.
fn bare_calls(mut text: &str, offered: &[Offer]) -> Option<Vec<ToolCall>> {
    const FIELDS: [&str; 5] = ["name", "arguments", "parameters", "type", "id"];
    let is_call = |call: &Value| {
        let has_arguments = call.get("arguments").is_some() || call["parameters"].is_object();
        let mut fields = call.as_object().into_iter().flat_map(Map::keys);
        has_arguments && fields.all(|field| FIELDS.contains(&field.as_str()))
    };
    let mut calls = Vec::new();
    while BARE_OPENERS.iter().any(|opener| text.starts_with(opener)) {
        let json = take_json(&mut text)?;
        if !one_or_many(&json).iter().all(is_call) {
            return None;
        }
        calls.extend(json_calls(&json, offered)?);
        text = text.trim_start_matches(is_gap);
    }
    (text.is_empty() && !calls.is_empty()).then_some(calls)
}

/// A run of calls with their tags.
struct Block<'a> {
    calls: Vec<ToolCall>,
    /// The text after the last tag or call.
    rest: &'a str,
}

impl<'a> Block<'a> {
    /// Reads the block that `text` begins with. Words may follow it only after a closing tag.
    fn read(mut text: &'a str, offered: &[Offer]) -> Option<Self> {
        let mut calls = Vec::new();
        let mut is_closed = false;
        loop {
            let mut next = text.trim_start_matches(is_gap);
            if next.is_empty() {
                text = next;
                break;
            }
            if let Some(rest) = WRAPPERS.iter().find_map(|(_, close)| next.strip_prefix(close)) {
                next = rest;
                is_closed = true;
            } else if let Some(rest) = WRAPPERS.iter().find_map(|(open, _)| next.strip_prefix(open)) {
                next = rest;
                is_closed = false;
            } else if is_closed && !next.starts_with(FUNCTION) && !next.starts_with(INVOKE) {
                break;
            } else if next.starts_with(['{', '[']) {
                calls.extend(json_calls(&take_json(&mut next)?, offered)?);
            } else {
                let name = take_name(&mut next)?;
                calls.push(offered_call(name, &take_arguments(&mut next)?, offered)?);
                let read = &text[..text.len() - next.len()];
                is_closed = CALL_ENDS.iter().any(|end| read.ends_with(end));
            }
            text = next;
        }
        (!calls.is_empty()).then_some(Self { calls, rest: text })
    }

    /// Whether the model means these calls to run, given the words `before` them.
    fn is_meant_after(&self, before: &str) -> bool {
        !is_in_code(before) && (self.rest.is_empty() || is_between_sentences(before, self.rest))
    }
}

/// Llama separates its calls with a semicolon.
fn is_gap(c: char) -> bool {
    c.is_whitespace() || c == ';'
}

fn json_calls(json: &Value, offered: &[Offer]) -> Option<Vec<ToolCall>> {
    let read = |call: &Value| {
        let name = call["name"].as_str().or(call["tool_name"].as_str())?;
        let arguments = call.get("arguments").unwrap_or(&call["parameters"]);
        offered_call(name, arguments, offered)
    };
    one_or_many(json).iter().map(read).collect()
}

fn offered_call(name: &str, arguments: &Value, offered: &[Offer]) -> Option<ToolCall> {
    names::meant(name, offered.iter().map(|offer| &*offer.name))?;
    Some(ToolCall { id: String::new(), name: name.into(), arguments: arguments_text(arguments) })
}

/// Parsing finds the value's end, since an argument may itself hold a closing tag.
fn take_json(text: &mut &str) -> Option<Value> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let value = values.next()?.ok()?;
    *text = &text[values.byte_offset()..];
    Some(value)
}

fn take_name<'a>(text: &mut &'a str) -> Option<&'a str> {
    let (name, rest) = if let Some(rest) = text.strip_prefix(FUNCTION) {
        rest.split_once('>')?
    } else if let Some(rest) = text.strip_prefix(INVOKE) {
        rest.split_once("\">")?
    } else {
        let named = text.strip_prefix(TYPE_PREFIX).unwrap_or(text);
        named.split_at(named.find(['<', '[', '{', '\n'])?)
    };
    let arguments = SEPARATORS.iter().find_map(|separator| rest.strip_prefix(separator)).unwrap_or(rest);
    *text = arguments.trim_start();
    // Kimi numbers its calls, as in `functions.calculate:0`.
    match name.trim().rsplit_once(':') {
        Some((name, number)) if number.parse::<u32>().is_ok() => Some(name),
        _ => Some(name),
    }
}

/// Values in tags stay text. The gate converts them by the tool's schema.
fn take_arguments(text: &mut &str) -> Option<Value> {
    if let Some(fenced) = text.strip_prefix("```json") {
        *text = fenced;
        let arguments = take_json(text)?;
        *text = text.trim_start().strip_prefix("```")?;
        return Some(arguments);
    }
    let is_json = text.starts_with('{');
    let arguments = if is_json { take_json(text)? } else { take_tagged_arguments(text)?.into() };
    *text = text.trim_start();
    if let Some(rest) = CALL_ENDS.into_iter().find_map(|end| text.strip_prefix(end)) {
        *text = rest;
        return Some(arguments);
    }
    // Without an end, the call may have been cut off between two arguments.
    (is_json || text.starts_with("</tool_call>")).then_some(arguments)
}

fn take_tagged_arguments(text: &mut &str) -> Option<Map<String, Value>> {
    let mut arguments = Map::new();
    while let Some(tags) = ARGUMENT_TAGS.iter().find(|tags| text.starts_with(tags.before_name)) {
        let (name, rest) = text[tags.before_name.len()..].split_once(tags.before_value)?;
        let (value, rest) = rest.split_once(tags.after_value)?;
        let value = value.strip_prefix('\n').unwrap_or(value);
        let value = value.strip_suffix('\n').unwrap_or(value);
        arguments.insert(name.trim().trim_end_matches("</arg_key>").into(), value.into());
        *text = rest.trim_start();
    }
    Some(arguments)
}
