//! What people order during the kills, and a model that carries it out.

use serde_json::{Value, json};

use crate::chat::run;
use crate::support::Response;
use crate::support::model::{call, content, last, list, say};

/// An order's name starts with one of these. The owner refuses to approve a `forbidden` one.
pub const KINDS: [&str; 11] =
    ["say", "run", "linger", "install", "config", "task", "delete", "mail", "signed", "remember", "forbidden"];

pub struct Order {
    /// A word such as `run_17_`, which is no part of another order's name.
    pub name: String,
    pub place: Place,
}

#[derive(Debug)]
pub enum Place {
    Chat(i64),
    /// A session of the web page.
    Page(String),
}

pub fn name_of(number: usize) -> String {
    format!("{}_{number}_", KINDS[number % KINDS.len()])
}

/// The names of the orders in the people's messages of a request.
pub fn orders_in(request: &Value) -> Vec<String> {
    let said = list(&request["messages"]).iter().filter(|message| message["role"] == "user").map(content);
    let all = said.collect::<Vec<_>>().join(" ");
    all.split_whitespace().filter_map(|word| Some(word.strip_prefix("order:")?.into())).collect()
}

/// Makes one call for each order, and then names them all. `api` is the address that needs a sign-in.
pub fn reply(request: &Value, api: &str) -> Response {
    let orders = orders_in(request);
    let made: String = list(&request["messages"]).iter().map(|message| message["tool_calls"].to_string()).collect();
    let was_interrupted = last(request)["role"] == "tool" && content(last(request)).contains("nterrupted");
    let is_open = |order: &&String| match made.matches(order.as_str()).count() {
        0 => !order.starts_with("say"),
        // A model that hears of an interrupted call may well make it again, and a mail must still go only once.
        1 => order.starts_with("mail") && was_interrupted,
        _ => false,
    };
    match orders.iter().find(is_open) {
        Some(order) => carry_out(order, api),
        None => say(&format!("done {}", orders.join(" "))),
    }
}

fn carry_out(order: &str, api: &str) -> Response {
    match order.split('_').next().unwrap() {
        "run" | "forbidden" => run(&format!("echo {order} >> effects; sleep 0.2")),
        "linger" => run(&format!("echo {order} >> effects; exec sleep 600")),
        "install" => {
            // A few names are used again and again, so that versions replace one another.
            let name = format!("skill-{}", order.bytes().map(u32::from).sum::<u32>() % 7);
            let content = format!("---\nname: {name}\ndescription: A skill\n---\nSteps for {order}.");
            call("manage_skills", json!({"action": "add_inline", "content": content}))
        }
        "config" => call("manage_config", json!({"action": "set", "key": "provider.models.fast", "value": order})),
        "task" => {
            let prompt = format!("order:run_by_{order}");
            call("scheduler", json!({"action": "create", "name": order, "schedule": "in 1s", "prompt": prompt}))
        }
        "delete" => call("terminal", json!({"command": format!("rm notes/{order}; sleep 600"), "confined": true})),
        "mail" => call("mail_send", json!({"to": "ann@example.org", "subject": "Soak", "body": order})),
        "signed" => call("probe", json!({"op": "http", "target": format!("{api}/{order}")})),
        "remember" => call("remember_fact", json!({"key": order, "value": "kept"})),
        other => panic!("there is no order {other}"),
    }
}
