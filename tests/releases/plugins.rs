//! Components that are built against each release's own copy of the WIT.

use serde_json::json;

use crate::support::guests::built;
use crate::support::{Home, Text};

#[test]
fn a_plugin_built_against_the_wit_of_0_1_0_runs() {
    let home = Home::new();
    let manifest = "settings.colour = \"blue\"\n[permissions]\nstore = true\ntools = [\"calculate\"]";
    home.run(&format!("skill install --yes {}", home.skill("released", &built("released"), manifest))).ok();
    home.call("released", json!({"expression": "17*23"})).ok().has(r#"Some("blue") ["kept"] Some([49]) 391 true"#);
    assert_eq!(std::fs::read(&home.files("files")[0]).unwrap(), b"attached");
}

#[test]
fn a_plugin_built_against_the_wit_of_0_2_0_runs() {
    let home = Home::new();
    let manifest = "[events.tick]\ndescription = \"It ticks\"\nfields = [\"kind\"]\n[channel]\ntitle = \"Released\"";
    let skill = home.skill("released", &built("released_0_2"), manifest);
    home.run(&format!("skill install --yes {skill}")).ok();
    home.call("released", json!({})).ok().has("note.txt, 3 denied");

    let cases = r#"
        [[case]]
        event = "tick"
        expect = { events = [{ text = "polled", fields = { kind = "tick" } }], cursor = "1" }
        [[case]]
        listen = { type = "start" }
        expect = { notices = ["listening"], is_connected = true }
        [[case]]
        act = { type = "post", to = { chat = "ann" }, text = "Hello" }
        error = "rate-limited"
    "#;
    home.write(format!("{skill}/tests.toml"), cases);
    assert_eq!(home.run(&format!("skill test {skill}")).ok().matches("ok ").count(), 3);
}
