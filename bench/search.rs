//! `find_tools` in the real executable, over tools that a scripted MCP server offers.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::figures::{median, report};
use crate::support::mcp::Fake;
use crate::support::model::{call, content, list, say};
use crate::support::{Home, Model};

const SEARCHES: usize = 9;

/// Searches for a message's last line `times` times, and answers with the last result.
fn searching_model(times: usize) -> Model {
    Model::new(move |request| {
        let messages = list(&request["messages"]);
        let query = content(&messages[1]).lines().last().unwrap().to_owned();
        let made = messages.len() / 2 - 1;
        if query == "hi" || made == times {
            return say(&content(messages.last().unwrap()));
        }
        // The loop refuses a call that repeats the last one.
        call("find_tools", json!({"query": query + &" ".repeat(made)}))
    })
}

fn home_with(model: &Model, tools: Vec<Value>, agent: &str) -> Home {
    let home = Home::new();
    let fake = Fake::new(&home, "far", json!({"tools": tools}));
    home.config(&model.config(&format!("[agent]\n{agent}\n{}", fake.config(""))));
    home
}

pub fn thousand_tools() {
    const VERBS: [&str; 10] = ["list", "get", "create", "update", "delete", "search", "move", "share", "copy", "sign"];
    const THINGS: [&str; 10] =
        ["invoice", "ticket", "event", "file", "message", "contact", "order", "branch", "page", "alert"];
    let tool = |n: usize| {
        let verb = VERBS[n % 10];
        let thing = THINGS[n / 10 % 10];
        let team = format!("team{}", n / 100);
        let text = |what: &str| json!({"type": "string", "description": format!("The {what} of the {thing}, as {team} shows it")});
        json!({
            "name": format!("{verb}_{thing}_{team}"),
            "description": format!("Use this to {verb} one {thing} that belongs to {team}. It returns the changed fields, with their owner and date."),
            "inputSchema": {"type": "object", "properties": {"id": text("id"), "title": text("title"), "owner": text("owner")}},
        })
    };
    let model = searching_model(SEARCHES);
    let home = home_with(&model, (0..1000).map(tool).collect(), "max_iterations = 20");
    home.run("ask hi").ok();
    report("Request for \"hi\" with 1,000 MCP tools, bytes", model.posts()[0].body.len() as f64, Some(20_000.0));

    for _ in 0..11 {
        assert!(home.run("ask 'remove the old ticket of team3'").ok().contains("delete_ticket_team3"));
    }
    let records = home.run("audit --json -n 1000").json();
    let mut records = list(&records).to_vec();
    records.sort_by_key(|record| record["id"].as_i64());
    let times = |is_first: bool| {
        let kept = records.iter().enumerate().filter(|(place, _)| (place % SEARCHES == 0) == is_first);
        median(kept.map(|(_, record)| record["micros"].as_f64().unwrap() / 1000.0).collect())
    };
    report("  a search, by its audit record, ms", times(false), Some(5.0));
    report("  the first of a process, which makes the index, ms", times(true), None);
}

/// Measures how often a search misses, on the Berkeley Function Calling Leaderboard's tools and requests.
pub fn right_tool() {
    let Some(folder) = std::env::var_os("TOOL_SEARCH").map(PathBuf::from) else {
        return println!("Finding the right tool: skipped, since TOOL_SEARCH names no folder");
    };
    let read = |name: &str| serde_json::from_slice::<Vec<Value>>(&std::fs::read(folder.join(name)).unwrap()).unwrap();
    let plain = |name: &Value| name.as_str().unwrap().replace('.', "_");
    let tools = read("tools.json").into_iter().map(|tool| {
        let schema =
            tool["parameters"].to_string().replace("\"dict\"", "\"object\"").replace("\"float\"", "\"number\"");
        let schema = schema.replace("\"tuple\"", "\"array\"").replace("\"any\"", "\"string\"");
        let schema: Value = serde_json::from_str(&schema).unwrap();
        json!({"name": plain(&tool["name"]), "description": tool["description"], "inputSchema": schema})
    });
    // With `max_tools = 1`, none of these tools is offered without a search.
    let model = searching_model(1);
    let queries = read("queries.json");
    let home = home_with(&model, tools.collect(), "max_tools = 1");
    let is_missed = |query: &&Value| {
        let found = home.feed("ask -", query["query"].as_str().unwrap().replace('\n', " ")).ok();
        !found.contains(&format!("\nfar__{}:", plain(&query["tool"])))
    };
    let missed = queries.iter().filter(is_missed).count() as f64 * 100.0 / queries.len() as f64;
    report(&format!("Of {} requests, not among the first five, %", queries.len()), missed, Some(5.0));
}
