//! A field that a server refuses or demands is learnt from its error, or else by trial.

use serde_json::{Value, json};

use crate::support::model::{call, content, error, last, list, say};
use crate::support::{Home, Model, Text, responses};

/// Runs two turns with a call each against a server that answers `said` to what `is_refused`.
/// At most `most_refusals` requests may fail.
fn learn(said: &'static str, is_refused: fn(&Value) -> bool, most_refusals: usize) -> Model {
    let model = Model::strict(
        |_| None,
        move |request| {
            if request.method != "POST" {
                return error(404, "Not found");
            }
            match request.json() {
                request if is_refused(&request) => error(400, said),
                request if last(&request)["role"] == "user" => call("calculate", json!({"expression": "17*23"})),
                request => say(&content(last(&request))),
            }
        },
    );
    let home = model.home("");
    for _ in 0..2 {
        assert_eq!(home.run("ask hi --session s").ok(), "391", "{said}");
    }
    let refusals = model.requests().iter().filter(|request| is_refused(request)).count();
    assert!((1..=most_refusals).contains(&refusals), "{said}: {refusals}");
    assert_eq!(model.results().len(), 2, "{said}");
    model
}

fn has_null_content(request: &Value) -> bool {
    list(&request["messages"]).iter().any(|message| message["content"].is_null())
}

fn has_unnamed_result(request: &Value) -> bool {
    list(&request["messages"]).iter().any(|message| message["role"] == "tool" && message["name"] != "calculate")
}

#[test]
fn a_message_gets_the_content_or_the_name_that_is_demanded() {
    learn("Invalid value for 'content': expected a string, got null.", has_null_content, 1);
    learn("messages[2].content: Field required", has_null_content, 1);
    learn("messages[3].name: field required", has_unnamed_result, 1);
    learn("Bad request", has_null_content, 2);
    learn("Bad request", has_unnamed_result, 3);
    learn("Bad request", |request| has_null_content(request) || has_unnamed_result(request), 5);
}

#[test]
fn an_optional_field_is_left_out_whatever_the_error_calls_it() {
    for said in ["include_usage is not available here", "Invalid request"] {
        learn(said, |request| request.get("stream_options").is_some(), 1);
    }
}

#[test]
fn schemas_are_simplified_for_a_server_that_refuses_a_keyword() {
    let said = "Unknown name \"additionalProperties\" at tools[0].function.parameters: Cannot find field.";
    let model = learn(said, |request| request["tools"].to_string().contains("additionalProperties"), 1);
    model.posts()[1].body.has("expression").has("include_usage");
}

#[test]
fn the_system_prompt_moves_into_the_first_message_for_a_model_with_no_such_role() {
    let said = "Developer instruction is not enabled; role system is not supported";
    let model = learn(said, |request| request["messages"][0]["role"] == "system", 1);
    content(&model.messages()[0]).has(&content(&model.requests()[0]["messages"][0]));
}

#[test]
fn the_responses_api_does_without_encrypted_reasoning_but_never_without_store() {
    let model = responses::server(|request| match request.get("include") {
        Some(_) => responses::error(400, "", "Encrypted content is not supported with this model."),
        None => responses::say("ok"),
    });
    let home = Home::new();
    home.config(&responses::config(&model));
    assert_eq!(home.run("ask hi").ok(), "ok");
    assert_eq!(model.requests()[1]["tools"][0]["strict"], false);

    let model = responses::server(|_| responses::error(400, "", "Unknown parameter: 'store'"));
    home.config(&responses::config(&model));
    home.run("ask hi").fails().has("never leaves that out").has("provider.kind = \"openai_compatible\"");
    assert_eq!(model.posts().len(), 1);
}
