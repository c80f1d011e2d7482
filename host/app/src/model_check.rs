//! Tries a model as a turn would use it: with a tool to call, and the result sent back.

use anyhow::{Result, bail};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use toolkeep_core::model::{Offer, Progress, Provider, Request};
use toolkeep_core::text::one_line;
use toolkeep_core::{Message, Role, function_schema};

const TOOL: &str = "get_code_word";
const SYSTEM: &str = "You are being tested. Use the tool that you are given.";
const QUESTION: &str = "Call the tool get_code_word, and then tell me the word.";
const REMINDER: &str = "You cannot know the word without the tool. Call get_code_word now.";

/// Fails unless `model` calls a tool and takes its result. `on_note` is told of retries and fallbacks.
pub(crate) async fn check_model(provider: &dyn Provider, model: &str, on_note: &(dyn Fn(&str) + Sync)) -> Result<()> {
    let on_progress = |progress: Progress<'_>| {
        if let Progress::Restart(note) | Progress::Notice(note) = progress {
            on_note(note);
        }
    };
    let parameters = json!({"type": "object", "properties": {"language": {"type": "string"}}});
    let schema = function_schema(TOOL, "Returns today's code word.", parameters);
    let tools = [Offer { name: TOOL.into(), schema: to_raw_value(&schema)?.into() }];
    let ask = async |messages: &[Message]| {
        let request = Request { model, system: SYSTEM, messages, tools: &tools, may_call: true };
        provider.complete(request, &on_progress).await.map(|reply| reply.message)
    };

    let mut messages = vec![Message::new(Role::User, QUESTION)];
    let mut answer = ask(&messages).await?;
    if answer.calls.is_empty() {
        // A small model may need to be told twice.
        messages.extend([Message::new(Role::Assistant, "…"), Message::new(Role::User, REMINDER)]);
        answer = ask(&messages).await?;
    }
    if answer.calls.is_empty() {
        bail!(
            "the model {model} did not call the tool that it was given, and said \"{}\". Choose a model that can call \
             tools, or turn them on in its server (llama.cpp: --jinja; vLLM: --enable-auto-tool-choice)",
            one_line(&answer.text, 100)
        );
    }

    let mut results = Vec::new();
    for (number, call) in answer.calls.iter_mut().enumerate() {
        // A turn also repairs a call's name, id and arguments, so a mistake in those is no reason to fail.
        call.name = TOOL.into();
        if call.id.is_empty() || number > 0 {
            call.id = format!("check{number:04}");
        }
        if !serde_json::from_str::<Value>(&call.arguments).is_ok_and(|arguments| arguments.is_object()) {
            call.arguments = "{}".into();
        }
        results.push(Message::result(call, "kestrel"));
    }
    messages.push(answer);
    messages.extend(results);
    ask(&messages).await?;
    Ok(())
}
