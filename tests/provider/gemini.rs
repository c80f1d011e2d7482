//! Google's Gemini API.

use serde_json::{Value, json};

use crate::support::gemini::{KEY, config, error, say, server, stream};
use crate::support::guests::Tiny;
use crate::support::mcp::Fake;
use crate::support::model::{events, in_order, list};
use crate::support::{Home, Model, PNG_BASE64, Response, Text};

fn start(replies: Vec<Response>) -> (Model, Home) {
    let model = server(in_order(replies));
    let home = Home::new();
    home.config(&config(&model));
    (model, home)
}

fn signed(name: &str, args: Value) -> Value {
    json!({"functionCall": {"name": name, "args": args}, "thoughtSignature": "c2lnbmVk"})
}

#[test]
fn signatures_and_ids_go_back_unchanged_also_after_a_restart() {
    let calls = [
        signed("calculate", json!({"expression": "17*23"})),
        json!({"functionCall": {"name": "calculate", "args": {"expression": "2+2"}, "id": "b"}}),
    ];
    let answer = [
        json!({"text": "hmm", "thought": true}),
        json!({"text": "39"}),
        json!({"text": "1"}),
        json!({"text": "", "thoughtSignature": "dGV4dA=="}),
    ];
    let (model, home) = start(vec![stream(&calls, "STOP"), stream(&answer, "STOP"), say("again")]);
    let first = home.run("ask go --session s --json").json();
    assert_eq!(
        (&first["text"], &first["usage"]["output_tokens"], &first["usage"]["cached_tokens"]),
        (&json!("391"), &json!(24), &json!(120))
    );
    home.run("ask more --session s").ok();
    let contents = &model.requests()[2]["contents"];
    assert_eq!(
        (&contents[1]["parts"], &contents[3]["parts"]),
        (&json!(calls), &json!([{"text": "391", "thoughtSignature": "dGV4dA=="}]))
    );
    assert_eq!(
        contents[2]["parts"][1]["functionResponse"],
        json!({"name": "calculate", "response": {"output": "4"}, "id": "b"})
    );
}

#[test]
fn a_schema_is_rewritten_in_its_subset_and_calls_still_fit_the_original() {
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object", "additionalProperties": false, "required": ["const"],
        "$defs": {"node": {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}, "n": {"type": "integer", "format": "uint8"}}}},
        "properties": {
            "const": {"const": "x"},
            "maybe": {"type": ["integer", "null"], "exclusiveMinimum": 0},
            "either": {"description": "Which", "oneOf": [{"type": "string"}, {"type": "array"}]},
            "both": {"allOf": [{"properties": {"a": {"type": "boolean"}}}, {"properties": {"b": {"enum": [1, 2]}}, "required": ["b", "absent"]}]},
            "free": {"type": "object", "additionalProperties": {"type": "string"}},
            "tree": {"$ref": "#/$defs/node"},
        },
    });
    let (model, home) = start(vec![
        stream(
            &[signed("_.3d", json!({"const": "x", "free": "{\"k\":\"v\"}", "either": ["{\"id\":1}", "word"]}))],
            "STOP",
        ),
        say("done"),
    ]);
    home.write("odd.wasm", Tiny { schema: &schema.to_string(), ..Tiny::named("3d") }.build());
    home.run("skill install odd.wasm --yes").ok();
    home.run("ask go").ok();
    let request = model.requests().pop().unwrap();
    let declared =
        list(&request["tools"][0]["functionDeclarations"]).iter().find(|tool| tool["name"] == "_.3d").unwrap();
    let properties = &declared["parameters"]["properties"];
    assert_eq!(properties["const"], json!({"type": "string", "enum": ["x"]}));
    assert_eq!(properties["maybe"], json!({"type": "integer", "nullable": true}));
    assert_eq!(properties["either"]["anyOf"][0], json!({"type": "string", "description": "Which"}));
    assert_eq!(
        properties["both"]["properties"],
        json!({"a": {"type": "boolean"}, "b": {"type": "number", "description": "One of [1,2]"}})
    );
    assert_eq!(properties["tree"]["properties"]["n"], json!({"type": "integer"}));
    assert_eq!(
        request["contents"][2]["parts"][0]["functionResponse"]["response"]["output"],
        r#"{"const":"x","free":{"k":"v"},"either":[{"id":1},"word"]}"#
    );
}

#[test]
fn pictures_of_the_user_and_of_a_tool_are_sent() {
    let picture = json!({"result": {"content": [{"type": "image", "data": PNG_BASE64, "mimeType": "image/png"}]}});
    let (model, home) = start(vec![stream(&[signed("fake__echo", picture)], "STOP"), say("two dots")]);
    home.config(&(config(&model) + &Fake::new(&home, "fake", json!({})).config("allow = [\"echo\"]")));
    home.shell(&format!("echo {PNG_BASE64} | base64 -d > dot.png"));
    home.run("ask what --image dot.png").ok();
    let contents = &model.requests()[1]["contents"];
    for turn in [0, 3] {
        assert_eq!(contents[turn]["parts"][0]["inlineData"]["data"], PNG_BASE64);
    }
}

#[test]
fn its_failures_are_told_apart() {
    let (model, home) = start(vec![
        error(
            429,
            "You exceeded your current quota, please check your plan and billing details.",
            json!({"retryDelay": "0.1s"}),
        ),
        stream(&[], "MALFORMED_FUNCTION_CALL"),
        stream(&[signed("system_info", json!({}))], "STOP"),
        error(400, "Corrupted thought signature.", json!({})),
        say("done"),
        events(&[json!({"promptFeedback": {"blockReason": "SAFETY"}})]),
        error(429, "Quota exceeded.", json!({"retryDelay": "3600s"})),
    ]);
    let run = home.run("ask go");
    run.stderr.has("trying again in 0.1 s");
    assert_eq!(run.ok(), "done");
    model.posts()[4].body.has("skip_thought_signature_validator").lacks("c2lnbmVk");
    home.run("ask go").fails().has("declined to answer (SAFETY)");
    home.run("ask go").fails().has("a wait of 3600 s");
}

#[test]
fn init_lists_its_models_and_checks_its_key() {
    let model = server(|_| say("ok"));
    let home = Home::new();
    let init = format!("init --kind google-genai --base-url {}", model.server.url);
    home.feed(&init, "wrong\nscripted\n").fails().has("provider.api_key");
    home.feed(&init, format!("{KEY}\n1\n")).stderr.has("1. scripted").lacks("embedder");
    assert_eq!(home.run("ask hi").ok(), "ok");
    assert!(model.server.requests().iter().all(|request| !request.target.contains(KEY)));
}

#[test]
fn an_answer_that_pauses_is_continued_and_a_malformed_one_is_retried() {
    let content = json!({"role": "model", "parts": [{"text": "One, "}]});
    let pause = json!({"content": content, "finishReason": "CONTINUATION", "continuationToken": "bW9yZQ=="});
    let paused = events(&[json!({"candidates": [pause], "usageMetadata": {"promptTokenCount": 50}})]);
    let (model, home) = start(vec![stream(&[json!({"text": "void"})], "MALFORMED_RESPONSE"), paused, say("two.")]);
    let answer = home.run("ask go --json").json();
    assert_eq!([&answer["text"], &answer["ending"]], ["One, two.", "answered"]);
    assert_eq!(answer["usage"]["input_tokens"], 150);
    let mut expected = model.requests()[1].clone();
    expected["continuationToken"] = "bW9yZQ==".into();
    assert_eq!(model.requests()[2], expected);
}
