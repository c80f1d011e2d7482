//! Each protocol's stream, from a server on loopback.

use std::sync::{Arc, Mutex};

use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use tokio::sync::Notify;
use toolkeep_config::Loaded;
use toolkeep_core::model::{Offer, Progress, Request};
use toolkeep_core::{Message, Role};
use toolkeep_exec::Supervisor;
use toolkeep_secrets::Secrets;

use super::{fuzz, runtime};
use crate::support::{Home, Response, Server, anthropic, gemini, model, responses};

/// Whole or in two pieces, a stream must give the same.
fn fuzz_streams(kind: &str, seeds: &[Response], found: &[&str]) {
    let next = Arc::new(Mutex::new(Response::default()));
    let served = next.clone();
    let (server, user) = (Server::new(move |_| served.lock().unwrap().clone()), Home::cold());
    user.config(&model::config(&server.url, &format!("kind = \"{kind}\"")));
    let home = toolkeep_config::Home::open(Some(&user.state)).unwrap();
    let runtime = runtime();
    let host = toolkeep_llm::local::Host::new(&home, &Supervisor::new(&home));
    let provider =
        toolkeep_llm::connect(&Loaded::from_home(&home).unwrap().config, &Secrets::new(&home), &host).unwrap();

    let schema = json!({"type": "function", "function": {"name": "calculate", "parameters": {"type": "object"}}});
    let tools = [Offer { name: "calculate".into(), schema: to_raw_value(&schema).unwrap().into() }];
    let messages = [Message::new(Role::User, "hi")];
    let request = Request { model: "scripted", system: "", messages: &messages, tools: &tools, may_call: true };
    let read = |response: Response| {
        *next.lock().unwrap() = response.header("content-type", "text/event-stream");
        // A retry would only wait.
        let failed = Notify::new();
        let progress =
            |progress: Progress<'_>| _ = matches!(progress, Progress::Restart(_)).then(|| failed.notify_one());
        let reply = runtime.block_on(async {
            tokio::select! {
                reply = provider.complete(request, &progress) => reply.ok(),
                () = failed.notified() => None,
            }
        })?;
        let calls: Vec<_> = reply.message.calls.into_iter().map(|call| (call.name, call.arguments)).collect();
        Some((reply.message.text, calls, reply.usage.map(|usage| usage.tokens())))
    };
    let status = seeds[0].status;
    let seeds: Vec<String> = seeds.iter().map(|seed| String::from_utf8(seed.chunks.concat()).unwrap()).collect();
    fuzz(&format!("{kind} with {status}"), &seeds, found, 300, |stream| {
        let whole = read(Response::new(status, stream));
        assert_eq!(whole, read(Response::new(status, stream).split(stream.len() * 3 / 5 + 1)));
        whole.is_some() || status != 200
    });
}

fn arguments() -> Value {
    json!({"expression": "1+é"})
}

#[test]
fn openai() {
    let call = format!("<tool_call>{}</tool_call>", json!({"name": "calculate", "arguments": arguments()}));
    let texts = ["<think>hm</th", "ink> 日本", &call].map(|text| json!({"content": text, "reasoning_content": "so"}));
    let seeds =
        [model::calls(&[("calculate", arguments()), ("other", json!({}))]), model::stream(&texts), model::say(&call)];
    fuzz_streams("openai_compatible", &seeds, &[]);
}

#[test]
fn errors() {
    let wrapped = json!({"error": {"message": "Requested 9,000 tokens > limit 8192", "n_ctx": 8192}}).to_string();
    let bodies = [
        json!({"error": {"code": "context_length_exceeded", "metadata": {"raw": wrapped}}}),
        json!({"detail": [{"loc": ["body", "image_url"], "msg": "The image exceeds 5 MB; header x-org-id is required"}]}),
    ];
    fuzz_streams("openai_compatible", &bodies.map(|body| Response::json(400, body)), &[]);
}

#[test]
fn responses() {
    let items = [
        responses::reasoning("sealed"),
        responses::message("日本 <function=calculate>{}</function>", "commentary"),
        responses::function_call("a", "calculate", arguments()),
    ];
    let seeds = [responses::completed(&items), responses::incomplete(&items, "content_filter"), responses::say("ok")];
    fuzz_streams("openai_responses", &seeds, &[]);
}

#[test]
fn anthropic() {
    let blocks =
        [anthropic::thinking("signed"), anthropic::text("日本"), anthropic::tool_use("a", "calculate", arguments())];
    fuzz_streams("anthropic", &[anthropic::stream(&blocks, "tool_use"), anthropic::say("ok")], &[]);
}

#[test]
fn gemini() {
    let parts = [
        json!({"text": "hm", "thought": true}),
        json!({"functionCall": {"name": "calculate", "args": arguments()}, "thoughtSignature": "signed"}),
    ];
    fuzz_streams("google_genai", &[gemini::stream(&parts, "STOP"), gemini::say("日本")], &[]);
}
