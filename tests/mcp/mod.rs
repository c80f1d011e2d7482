//! MCP in both directions.

mod approvals;
mod http;
mod lifecycle;
mod real;
mod serve;
mod tools;

use serde_json::{Value, json};

use crate::support::Home;
use crate::support::mcp::Fake;
use crate::support::model::offered;

/// A home with one server, `fake`.
fn home_with(script: Value, more: &str) -> (Home, Fake) {
    let home = Home::new();
    let fake = Fake::new(&home, "fake", script);
    home.config(&fake.config(more));
    (home, fake)
}

const ALLOW: &str = "allow = [\"*\"]";

/// The names of the tools that servers gave.
fn listed(home: &Home) -> Vec<String> {
    let request = json!({"tools": home.run("tool list --json").json()});
    offered(&request).into_iter().skip_while(|name| *name != "write_file").skip(1).map(Into::into).collect()
}
