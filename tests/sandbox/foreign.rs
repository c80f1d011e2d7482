//! Components that were not written for toolkeep.

use serde_json::{Value, json};

use crate::support::guests::{built, with_section};
use crate::support::model::list;
use crate::support::{Home, Text};

fn typed() -> Home {
    let docs = json!({
        "worlds": {"typed": {"funcs": {"divide": {"docs": "Divides whole numbers."}}}},
        "interfaces": {"shapes": {"funcs": {"mirror": "Returns the shape."}}},
    });
    let home = Home::new();
    home.write("typed.wasm", with_section(built("typed"), "package-docs", format!("\x01{docs}").as_bytes()));
    home.run("skill install typed.wasm --yes").ok();
    home
}

#[test]
fn each_plain_function_becomes_a_tool_with_its_doc_comment() {
    let home = typed();
    let mut names = list(&home.run("skill show typed --json").json()["tools"]).to_vec();
    names.sort_by_key(Value::to_string);
    assert_eq!(names, ["divide", "greet-person", "mirror", "shapes_version", "version"]);
    home.run("tool list").ok().has("Divides whole numbers.").has("Returns the shape.").has("Calls greet person.");

    assert_eq!(home.call("divide", json!({"dividend": -7, "divisor": "2"})).ok(), "-3");
    home.call("divide", json!({"dividend": 1, "divisor": 0})).fails().has("cannot divide by zero");
    assert_eq!(home.call("greet-person", json!({})).ok(), "Hello, stranger!");
    assert_eq!(home.call("greet-person", json!({"name": "Ada"})).ok(), "Hello, Ada!");
    assert_eq!([home.call("version", json!({})).ok(), home.call("shapes_version", json!({})).ok()], ["1", "2"]);
}

#[test]
fn every_kind_of_type_goes_in_and_comes_back() {
    let home = typed();
    let shape = |size: Value, checked: Value| json!({"name": "s", "colour": "green", "style": ["bold", "dashed"], "size": size, "layer": -3, "tags": ["é", null], "checked": checked});
    for shape in [
        shape(json!({"tag": "unknown"}), json!({"ok": true})),
        shape(json!({"tag": "radius", "val": 0.1}), json!({"err": "why"})),
        shape(json!({"tag": "sides", "val": [3, 4]}), json!({"ok": false})),
    ] {
        assert_eq!(home.call("mirror", json!({"shape": shape})).json(), shape);
    }
    for (field, wrong) in
        [("colour", json!("blue")), ("layer", json!(200)), ("size", json!({"tag": "sides", "val": [1]}))]
    {
        let mut shape = shape(json!({"tag": "unknown"}), json!({"ok": true}));
        shape[field] = wrong;
        home.call("mirror", json!({"shape": shape}))
            .fails()
            .has(&format!("Invalid arguments for mirror: shape/{field}"));
    }
}
