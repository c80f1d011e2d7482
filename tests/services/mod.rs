//! The real daemon on Discord and Matrix, and after an outage on Slack.

mod discord;
pub mod matrix;
mod slack_catch_up;

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::chat::{hang, run};
use crate::support::model::{call, content, last, say};
use crate::support::{Home, MARK, Model, eventually};

/// A text that would notify everyone, if a service took it as it stands.
const PINGS: &str = "@everyone @here <@1> @room **a<b** `c*d` x_y_z [e](https://e.example/a_b)";

/// Acts on a few words, and echoes any other line. It tells the first story without ever ending it.
fn model() -> Model {
    let has_begun_story = AtomicBool::new(false);
    Model::new(move |request| {
        if last(request)["role"] == "tool" {
            return say("finished");
        }
        match content(last(request)).lines().last().unwrap() {
            "work" => run(MARK),
            "long work" => run(&format!("{MARK} # {}the-end", "qq ".repeat(1200))),
            "send the report" => call("send_file", json!({"file_path": "report.txt", "caption": "Here"})),
            "ping" => say(PINGS),
            "code" => say(&format!("````rust\n{}\n````", long_code())),
            "a story" if !has_begun_story.swap(true, Ordering::Relaxed) => hang("Once upon"),
            "a story" => say("Once upon a time. The end."),
            line => say(&format!("echo {line}")),
        }
    })
}

fn long_code() -> String {
    let lines: Vec<String> = (0..150).map(|number| format!("let x_{number} = *a * b; // ``` 🦀")).collect();
    lines.join("\n")
}

/// Counts the requests whose last message has `line` as a line of its own.
fn times_asked(model: &Model, line: &str) -> usize {
    model.requests().iter().filter(|request| content(last(request)).lines().any(|asked| asked == line)).count()
}

/// Waits until every stored message is answered, so that a kill repeats no turn.
fn await_idle(home: &Home) {
    let query = "SELECT (SELECT count(*) FROM incoming WHERE message IS NOT NULL) + (SELECT count(*) FROM outbox)";
    eventually("the queue and the outbox to be empty", || {
        home.database().query_one(query, [], |row| row.get::<_, i64>(0)).is_ok_and(|count| count == 0)
    });
}

/// The code of pairing in what `toolkeep init` has printed.
fn code_in(printed: &str) -> String {
    regex::Regex::new(r"send ([A-Z0-9]{10})\b").unwrap().captures(printed).expect(printed)[1].into()
}
