//! Reads the calls that a model wrote as text, in the forms that the common chat templates teach.

use serde_json::{Map, Value};
use toolkeep_core::model::Offer;
use toolkeep_core::{ToolCall, names};

use super::MAX_MENTIONS;
use super::reasoning::is_in_code;
use crate::reply::arguments_text;

/// What may stand before one call or a run of them, and after it.
const WRAPPERS: [(&str, &str); 5] = [
    ("<tool_call>", "</tool_call>"),
    ("<function_calls>", "</function_calls>"),
    ("<minimax:tool_call>", "</minimax:tool_call>"),
    ("<seed:tool_call>", "</seed:tool_call>"),
    ("[TOOL_CALLS]", "[/TOOL_CALLS]"),
];
const FUNCTION: &str = "<function=";
const INVOKE: &str = "<invoke name=\"";
/// What stands before an argument's name, between that and its value, and after the value.
const ARGUMENTS: [[&str; 3]; 3] = [
    ["<parameter=", ">", "</parameter>"],
    ["<parameter name=\"", "\">", "</parameter>"],
    ["<arg_key>", "<arg_value>", "</arg_value>"],
];

/// The tags with which a call can begin.
pub(super) fn openers() -> impl Iterator<Item = &'static str> {
    WRAPPERS.into_iter().map(|(open, _)| open).chain([FUNCTION, INVOKE])
}

/// Parts `text` into its words and the calls of offered tools that end it. A call that is followed by more words, or is
/// set as code, is an example.
pub(super) fn split<'a>(text: &'a str, offered: &[Offer]) -> (&'a str, Vec<ToolCall>) {
    let mut starts: Vec<usize> = openers().flat_map(|tag| text.match_indices(tag)).map(|(place, _)| place).collect();
    starts.sort_unstable();
    for start in starts.into_iter().take(MAX_MENTIONS) {
        let (words, rest) = text.split_at(start);
        if !is_in_code(words)
            && let Some(calls) = only_calls(rest, offered)
        {
            return (words.trim_end(), calls);
        }
    }
    (text, Vec::new())
}

fn only_calls(mut text: &str, offered: &[Offer]) -> Option<Vec<ToolCall>> {
    let mut calls = Vec::new();
    loop {
        text = text.trim_start();
        if text.is_empty() {
            break;
        }
        let mut wrappers = WRAPPERS.into_iter().flat_map(|(open, close)| [open, close]);
        if let Some(rest) = wrappers.find_map(|tag| text.strip_prefix(tag)) {
            text = rest;
        } else if text.starts_with(['{', '[']) {
            let json = take_json(&mut text)?;
            for call in json.as_array().map_or(std::slice::from_ref(&json), Vec::as_slice) {
                let arguments = call.get("arguments").unwrap_or(&call["parameters"]);
                calls.push(offered_call(call["name"].as_str()?, arguments, offered)?);
            }
        } else {
            let name = take_name(&mut text)?;
            calls.push(offered_call(name, &take_arguments(&mut text)?, offered)?);
        }
    }
    (!calls.is_empty()).then_some(calls)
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
        text.split_at(text.find(['<', '[', '{', '\n'])?)
    };
    *text = rest.strip_prefix("[ARGS]").unwrap_or(rest).trim_start();
    Some(name)
}

/// Values in tags stay text. The gate converts them by the tool's schema.
fn take_arguments(text: &mut &str) -> Option<Value> {
    let is_json = text.starts_with('{');
    let arguments = if is_json { take_json(text)? } else { take_tagged_arguments(text)?.into() };
    *text = text.trim_start();
    if let Some(rest) = ["</function>", "</invoke>"].into_iter().find_map(|end| text.strip_prefix(end)) {
        *text = rest;
        return Some(arguments);
    }
    // Without an end, the call may have been cut off between two arguments.
    (is_json || text.starts_with("</tool_call>")).then_some(arguments)
}

fn take_tagged_arguments(text: &mut &str) -> Option<Map<String, Value>> {
    let mut arguments = Map::new();
    while let Some([open, middle, close]) = ARGUMENTS.into_iter().find(|[open, ..]| text.starts_with(open)) {
        let (name, rest) = text[open.len()..].split_once(middle)?;
        let (value, rest) = rest.split_once(close)?;
        let value = value.strip_prefix('\n').unwrap_or(value);
        let value = value.strip_suffix('\n').unwrap_or(value);
        arguments.insert(name.trim().trim_end_matches("</arg_key>").into(), value.into());
        *text = rest.trim_start();
    }
    Some(arguments)
}
