//! No error leaves a session stuck, and no more leaves its context than must.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::support::model::{call, content, error, events, last, list, say, stream};
use crate::support::{Home, Model, Response, Text, gemini};

fn ask(home: &Home, text: &str) -> String {
    home.feed("ask - --session s", text).ok()
}

fn last_body(model: &Model) -> String {
    model.posts().pop().unwrap().body
}

#[test]
fn an_overflow_in_any_wording_shortens_the_history() {
    let wrapped = json!({"error": {"message": "The prompt is over the limit of 6000 tokens"}}).to_string();
    for refusal in [
        error(429, "Request too large for m on tokens per min (TPM): Limit 6000, Requested 6400."),
        error(422, "Your conversation will not fit"),
        error(400, "输入内容超长"),
        Response::new(413, ""),
        error(429, "Input tokens per minute quota: 6000, this request needs 6400"),
        error(429, "This request would exceed your 6,000 tokens/min allowance on its own").header("retry-after", "0"),
        error(429, "Request exceeds the per-minute token quota of 6000").header("retry-after", "0"),
        error(402, "Prompt tokens limit exceeded: 6400 > 6000. To increase, add credits"),
        error(403, "Too many input tokens for your plan"),
        error(503, "no slot").header("retry-after", "0"),
        error(404, "No endpoints found that can handle this prompt length"),
        Response::json(400, json!({"error": {"message": "Provider returned error", "metadata": {"raw": wrapped}}})),
    ] {
        let model =
            Model::new(move |request| if request.to_string().len() > 24_000 { refusal.clone() } else { say("ok") });
        let home = model.home("");
        for turn in 0..6 {
            assert_eq!(ask(&home, &format!("turn-{turn} {}", "owl ".repeat(800))), "ok");
        }
        last_body(&model).has("Summary").has("turn-5");
    }
}

#[test]
fn the_cause_behind_a_gateways_error_is_shown() {
    let error = json!({"error": {"message": "Provider returned error", "metadata": {"raw": "the moon is full"}}});
    let model = Model::script([Response::json(400, error)]);
    model.home("").run("ask hi").fails().has("Provider returned error: the moon is full");
}

#[test]
fn a_message_that_is_refused_leaves_the_context_and_the_rest_stays() {
    let filtered = json!({"choices": [{"delta": {}, "finish_reason": "content_filter"}]});
    for refusal in [
        error(400, "Bad request"),
        error(500, "Oops"),
        Response::new(403, "<html>Sorry, you have been blocked</html>"),
        error(403, "Your input was flagged by moderation"),
        events(&[filtered]),
    ] {
        let model =
            Model::new(move |request| if request.to_string().contains("POISON") { refusal.clone() } else { say("ok") });
        let home = model.home("");
        ask(&home, "the first");
        home.run("ask POISON --session s").fails();
        home.run("ask hi --session s").stderr.has("has left the context");
        last_body(&model).has("the first").has("was left out");

        let before = model.posts().len();
        assert_eq!(ask(&home, "again"), "ok");
        assert_eq!(model.posts().len(), before + 1);
    }
}

#[test]
fn an_old_turn_or_a_summary_that_a_new_provider_refuses_is_found() {
    let lenient = Model::new(|request| match content(last(request)) {
        told if told.ends_with("turn-2") => call("read_file", json!({"path": "note"})),
        _ => say("ok"),
    });
    let home = lenient.home("");
    home.write(".toolkeep/workspace/note", "POISON");
    home.call("remember_fact", json!({"key": "bird", "value": "the kestrel"})).ok();
    for turn in 0..7 {
        ask(&home, &format!("turn-{turn}"));
    }
    home.database().execute("UPDATE sessions SET summary = 'POISON'", []).unwrap();

    let strict = gemini::server(|request| {
        if request.to_string().contains("POISON") {
            events(&[json!({"promptFeedback": {"blockReason": "OTHER"}})])
        } else {
            gemini::say("fine")
        }
    });
    home.config(&gemini::config(&strict));
    assert_eq!(ask(&home, "hi"), "fine");
    last_body(&strict).has("turn-0").has("turn-1").lacks("turn-2").has("turn-3").has("turn-6").has("the kestrel");
}

#[test]
fn a_server_that_fails_for_a_while_costs_no_history() {
    // The second turn's four attempts fail. With eight failures, so does the search for a cause.
    for failures in [4, 8] {
        let count = AtomicU32::new(0);
        let model = Model::new(move |_| match count.fetch_add(1, Relaxed) {
            number if (1..=failures).contains(&number) => error(500, "Oops"),
            _ => say("ok"),
        });
        let home = model.home("");
        ask(&home, "the first");
        assert_eq!(home.run("ask 'the second' --session s").code == Some(0), failures == 4);
        ask(&home, "the third");
        last_body(&model).has("the first").has("the second").lacks("left out");
    }
}

#[test]
fn a_signature_that_is_refused_without_a_reason_is_dropped() {
    let signed = json!({"text": "one", "thoughtSignature": "STALE"});
    let model = gemini::server(move |request| match list(&request["contents"]).len() {
        _ if request.to_string().contains("STALE") => gemini::error(400, "Invalid argument.", json!({})),
        1 => gemini::stream(std::slice::from_ref(&signed), "STOP"),
        _ => gemini::say("two"),
    });
    let home = Home::new();
    home.config(&gemini::config(&model));
    assert_eq!([ask(&home, "the first"), ask(&home, "hi")], ["one", "two"]);
    last_body(&model).has("the first");
}

fn thoughtful() -> Response {
    stream(&[json!({"reasoning_content": "hmm"}), json!({"content": "ok"})])
}

fn reasoning_sent(request: &Value) -> Vec<&Value> {
    let answers = list(&request["messages"]).iter().filter(|message| message["role"] == "assistant");
    answers.map(|message| &message["reasoning_content"]).collect()
}

#[test]
fn reasoning_that_a_server_will_not_take_back_is_left_out_from_then_on() {
    let detail =
        json!([{"loc": ["body", "messages", 2, "reasoning_content"], "msg": "Extra inputs are not permitted"}]);
    for refusal in [
        error(400, "property 'reasoning_content' is unsupported"),
        Response::json(422, json!({"detail": detail})),
        error(400, "Bad request"),
    ] {
        let model = Model::new(move |request| {
            if reasoning_sent(request).iter().any(|sent| !sent.is_null()) { refusal.clone() } else { thoughtful() }
        });
        let home = model.home("");
        for _ in 0..4 {
            assert_eq!(ask(&home, "hi"), "ok");
        }
        assert_eq!(model.posts().len(), 5);
    }
}

#[test]
fn a_server_that_demands_reasoning_gets_it_on_every_answer() {
    let model = Model::new(|request| {
        if reasoning_sent(request).iter().any(|sent| sent.is_null()) {
            error(400, "The `reasoning_content` in the thinking mode must be passed back to the API.")
        } else {
            thoughtful()
        }
    });
    let home = model.home("");
    ask(&home, "one");
    ask(&home, "two");
    assert_eq!(reasoning_sent(&model.requests()[1]), ["hmm"]);

    let other = Model::script([say("from another model")]);
    home.config(&other.config(""));
    ask(&home, "three");
    home.config(&model.config(""));
    ask(&home, "four");
    assert_eq!(reasoning_sent(model.requests().last().unwrap()), ["hmm", "hmm", " "]);
}

#[test]
fn a_true_limit_outage_or_bill_costs_no_history_and_at_most_one_more_request() {
    let used_up = error(429, "Tokens per min: Limit 30000, Used 26000, Requested 5000").header("retry-after", "0");
    // Each refusal meets the requests that are larger than its size.
    for (refusal, size, requests) in [
        (used_up, 18_000, 4),
        (error(429, "Slow down").header("retry-after", "0"), 0, 5),
        (error(429, "Slow down").header("retry-after", "86400"), 0, 1),
        (error(503, "Overloaded").header("retry-after", "0"), 0, 5),
        (error(402, "Add credits"), 0, 2),
        (error(401, "Bad key"), 0, 1),
    ] {
        let is_failing = Arc::new(AtomicBool::new(false));
        let fails = is_failing.clone();
        let model = Model::new(move |request| {
            if fails.load(Relaxed) && request.to_string().len() > size { refusal.clone() } else { say("ok") }
        });
        let home = model.home("");
        let long = "owl ".repeat(3000);
        ask(&home, &long);
        is_failing.store(true, Relaxed);
        home.run("ask hi --session s").fails();
        assert_eq!(model.posts().len(), 1 + requests);
        is_failing.store(false, Relaxed);
        ask(&home, "again");
        last_body(&model).has(long.trim()).lacks("Summary");
    }
}

#[test]
fn a_demand_for_reasoning_is_met_in_any_wording_though_the_server_sends_none() {
    for said in ["Thinking mode requires prior chain of thought in assistant turns", "请求无效"] {
        let model = Model::new(move |request| {
            if reasoning_sent(request).iter().any(|sent| sent.is_null()) { error(400, said) } else { say("ok") }
        });
        let home = model.home("");
        for text in ["the first", "hi", "hi"] {
            assert_eq!(ask(&home, text), "ok");
        }
        last_body(&model).has("the first").lacks("left out");
        assert_eq!(model.posts().len(), 4);
    }
}

#[test]
fn a_server_that_takes_back_no_answer_at_all_still_answers_each_message() {
    let model = Model::new(|request| if reasoning_sent(request).is_empty() { say("ok") } else { error(400, "No") });
    let home = model.home("");
    ask(&home, "the first");
    for _ in 0..3 {
        let before = model.posts().len();
        assert_eq!(ask(&home, "hi"), "ok");
        assert!(model.posts().len() - before <= 8);
    }
    last_body(&model).has("the first");
}
