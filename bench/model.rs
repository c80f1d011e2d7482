//! Whether a real model makes the right first call. It is sent toolkeep's own request, and its call is never run.

use serde_json::{Value, json};
use toolkeep_net::Net;

use crate::figures::report;
use crate::support::Model;
use crate::support::model::say;

pub fn first_calls() {
    let Ok(url) = std::env::var("MODEL") else {
        return println!("A real model's first calls: skipped, since MODEL names no server");
    };
    let recorder = Model::new(|_| say("ok"));
    let (home, http) = (recorder.home(""), Net::new(Vec::new()).direct().unwrap());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let is_right = |line: &&str| {
        let [text, tool, parts] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] else { panic!("{line}") };
        home.feed("ask -", text).ok();
        let mut request = recorder.requests().pop().unwrap();
        (request["stream"], request["stream_options"]) = (json!(false), Value::Null);
        let post = http.post(format!("{url}/chat/completions")).header("content-type", "application/json");
        let answer = runtime.block_on(async { post.body(request.to_string()).send().await?.text().await }).unwrap();
        let message = &serde_json::from_str::<Value>(&answer).unwrap()["choices"][0]["message"];
        let call = &message["tool_calls"][0]["function"];
        let arguments = call["arguments"].as_str().unwrap_or_default().to_lowercase();
        let is_right = call["name"] == tool && parts.split(", ").all(|part| arguments.contains(part));
        if !is_right {
            println!("  {text} → {}", if call.is_null() { &message["content"] } else { call });
        }
        is_right
    };
    let lines: Vec<&str> = include_str!("requests.txt").lines().skip(1).collect();
    report(
        &format!("Of {} everyday requests, right first calls", lines.len()),
        lines.iter().copied().filter(is_right).count() as f64,
        None,
    );
}
