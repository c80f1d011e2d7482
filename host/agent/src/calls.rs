//! The calls in one reply: made fit to store, then run.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use futures::future::try_join_all;
use serde_json::{Value, json};
use toolkeep_core::model::Offer;
use toolkeep_core::text::shorten;
use toolkeep_core::{Caller, Message, Outcome, Report, Status, ToolCall, names};
use toolkeep_gate::{Gate, Tools};

use crate::session::Stored;
use crate::{Event, Observer};

const MAX_ID_BYTES: usize = 64;

/// Gives each call in `reply` an id of its own, a valid name and a JSON object as arguments, since
/// servers refuse a history with anything else. Returns the calls to run, which keep what the model
/// wrote, so that the gate can say what is wrong with it.
pub(crate) fn tidy(reply: &mut Message, history: &[Stored]) -> Vec<ToolCall> {
    let earlier = history.iter().flat_map(|stored| &stored.message.calls);
    let mut taken: HashSet<String> = earlier.map(|call| call.id.clone()).collect();
    let tidy = |call: &mut ToolCall| {
        while !(1..=MAX_ID_BYTES).contains(&call.id.len()) || !taken.insert(call.id.clone()) {
            call.id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
        }
        if let Some(arguments) = only_real_object(&call.arguments) {
            call.arguments = arguments;
        }
        let written = call.clone();
        call.name = names::portable(&call.name);
        if matches!(call.arguments.trim(), "" | "null") {
            call.arguments = "{}".into();
        } else if !serde_json::from_str::<Value>(&call.arguments).is_ok_and(|json| json.is_object()) {
            call.arguments = json!({"invalid_json": shorten(&call.arguments, 200)}).to_string();
        }
        written
    };
    reply.calls.iter_mut().map(tidy).collect()
}

/// Some servers stream `{}` before or after a call's arguments, or send those twice.
fn only_real_object(arguments: &str) -> Option<String> {
    let values = serde_json::Deserializer::from_str(arguments).into_iter::<Value>();
    let mut values: Vec<Value> = values.collect::<Result<_, _>>().ok()?;
    if values.len() < 2 {
        return None;
    }
    values.retain(|value| *value != json!({}));
    values.dedup();
    match &values[..] {
        [] => Some("{}".into()),
        [only] => Some(only.to_string()),
        _ => None,
    }
}

/// Gives each misspelt call the offered name that it plainly means. The name of another real tool is no misspelling.
pub(crate) async fn mend_names(calls: &mut [ToolCall], offers: &[Offer], gate: &Gate) -> Result<()> {
    for call in calls {
        let offered = || offers.iter().map(|offer| offer.name.as_str());
        if offered().any(|name| name == call.name) {
            continue;
        }
        let tools = gate.tools().await?;
        let mut real: Vec<&str> = tools.iter().map(|entry| entry.tool().name()).collect();
        real.extend(names::RESERVED);
        real.extend(offered());
        real.sort_unstable();
        real.dedup();
        if let Some(name) = names::meant(&call.name, real)
            && offered().any(|offer| offer == name)
        {
            call.name = name.into();
        }
    }
    Ok(())
}

/// The strings in a call's arguments, without their escapes.
pub(crate) fn texts_in(arguments: &str) -> String {
    fn collect(value: &Value) -> String {
        match value {
            Value::String(text) => format!("{text}\n"),
            Value::Array(items) => items.iter().map(collect).collect(),
            Value::Object(fields) => fields.values().map(collect).collect(),
            _ => String::new(),
        }
    }
    collect(&serde_json::from_str(arguments).unwrap_or_default())
}

/// Splits `calls`, in order, into groups whose members can run together.
pub(crate) fn groups<'a>(calls: &'a [ToolCall], tools: &Tools, caller: &Caller) -> Vec<&'a [ToolCall]> {
    let shares = |call: &ToolCall| !tools.runs_alone(&call.name, &call.arguments, caller);
    calls.chunk_by(|a, b| shares(a) && shares(b)).collect()
}

/// Runs one group, and returns its outcomes in order.
pub(crate) async fn run(
    group: &[ToolCall],
    gate: &Arc<Gate>,
    tools: &Tools,
    caller_of: impl Fn(&ToolCall) -> Caller,
    observe: Observer<'_>,
) -> Result<Vec<Outcome>> {
    let running = group.iter().map(|call| (call, caller_of(call))).map(|(call, caller)| async move {
        observe(Event::Calling(call));
        let (gate, tools, own) = (gate.clone(), tools.clone(), call.clone());
        // A task of its own lets a plugin that computes have a core of its own.
        let outcome = tokio::spawn(async move { gate.call(&tools, &own.name, &own.arguments, &caller).await }).await?;
        observe(Event::Called(call, &outcome));
        Ok(outcome)
    });
    try_join_all(running).await
}

/// The message that tells the model how `call` went.
pub(crate) fn result(call: &ToolCall, outcome: Outcome) -> Message {
    let text = match outcome.status {
        Status::Ok if outcome.text.is_empty() => "(no output)".into(),
        Status::Failed | Status::Invalid => format!("Error: {}", outcome.text),
        Status::Ok | Status::Denied | Status::Cancelled => outcome.text,
    };
    let Report { mark, images, is_sized, found, .. } = outcome.report.clone();
    let images = images.into_iter().map(toolkeep_picture::fit).collect();
    let mut message = Message { mark, images, is_sized, found, ..Message::result(call, text) };
    outcome.report.denials.iter().for_each(|denial| message.add_note(denial));
    for path in outcome.report.paths() {
        message.add_note(&format!("Delivered to the user: {}", path.display()));
    }
    message
}
