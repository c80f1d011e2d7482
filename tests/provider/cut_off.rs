//! An answer that the provider stopped never passes for a whole one.

use serde_json::json;

use crate::chat::Bot;
use crate::support::model::{delta, events};
use crate::support::{Home, Model, Response, Text, anthropic, gemini};

fn stopped_for(reason: &str) -> Response {
    events(&[delta(json!({"content": "Half"})), json!({"choices": [{"delta": {}, "finish_reason": reason}]})])
}

#[test]
fn every_providers_reason_reaches_the_terminal_and_json() {
    let openai = Model::new(|_| stopped_for("content_filter"));
    let long = Model::new(|_| stopped_for("length"));
    let claude = anthropic::server(|_| anthropic::stream(&[anthropic::text("Half")], "refusal"));
    let guarded = gemini::server(|_| gemini::stream(&[json!({"text": "Half"})], "SAFETY"));
    let reciting = gemini::server(|_| gemini::stream(&[json!({"text": "Half"})], "RECITATION"));
    let home = Home::new();
    for (config, reason, shown) in [
        (openai.config(""), "content_filter", "content filter"),
        (long.config(""), "output_limit", "limit on output"),
        (anthropic::config(&claude), "content_filter", "refusal"),
        (gemini::config(&guarded), "content_filter", "SAFETY"),
        (gemini::config(&reciting), "recitation", "published text"),
    ] {
        home.config(&config);
        let run = home.run("ask go --json");
        let answer = run.json();
        assert_eq!([&answer["text"], &answer["ending"], &answer["reason"]], ["Half", "cut_off", reason]);
        run.stderr.has("cut off").has(shown);
    }
}

#[test]
fn the_reason_reaches_a_guest_in_a_chat() {
    let bot = Bot::start(Model::new(|_| stopped_for("content_filter")), "");
    bot.telegram.say(2, "hi");
    bot.telegram.expect(2, "content filter stopped it");
}
