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
    let http = Net::new(Vec::new()).direct().unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let send = |request: reqwest::RequestBuilder| -> Value {
        let answer = runtime.block_on(async { request.send().await?.text().await }).unwrap();
        serde_json::from_str(&answer).unwrap()
    };

    // The model's name decides which tools it is offered, so the recorded requests must bear the real one.
    let listed = send(http.get(format!("{url}/models")));
    let recorder = Model::new(|_| say("ok"));
    let home = recorder.home("");
    home.config(&recorder.config("").replace("scripted", listed["data"][0]["id"].as_str().unwrap()));

    let lines: Vec<&str> = include_str!("requests.txt").lines().skip(1).collect();
    let mut right = 0;
    for line in &lines {
        let [text, tool, parts] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] else { panic!("{line}") };
        home.feed("ask -", text).ok();
        let mut request = recorder.requests().pop().unwrap();
        request["stream"] = json!(false);
        request["stream_options"] = Value::Null;

        let post = http.post(format!("{url}/chat/completions")).header("content-type", "application/json");
        let answer = send(post.body(request.to_string()));
        let message = &answer["choices"][0]["message"];
        let call = &message["tool_calls"][0]["function"];
        let arguments = call["arguments"].as_str().unwrap_or_default().to_lowercase();
        if call["name"] == tool && parts.split(", ").all(|part| arguments.contains(part)) {
            right += 1;
        } else {
            println!("  {text} → {}", if call.is_null() { &message["content"] } else { call });
        }
    }
    report(&format!("Of {} everyday requests, right first calls", lines.len()), f64::from(right), None);
}
