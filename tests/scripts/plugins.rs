use serde_json::json;

use super::{evaluating, run, source, try_install};
use crate::support::guests::repository;
use crate::support::{Home, Text};

#[test]
fn no_bundled_component_is_compiled_after_a_fresh_install_or_an_upgrade() {
    let home = Home::cold();
    let use_them_all = || {
        for line in [
            r#"tool call run_script '{"code": "6*7"}'"#,
            r#"tool call calculate '{"expression": "6*7"}'"#,
            "tool call list_files",
            "skill install weather --yes",
            "skill install github --yes",
        ] {
            let run = home.run(&format!("--verbose {line}"));
            run.ok();
            run.stderr.to_lowercase().lacks("compil");
        }
    };
    use_them_all();
    // After an upgrade, the cache holds only code that the new engine cannot load.
    for file in home.files("cache") {
        std::fs::write(file, "from another release").unwrap();
    }
    use_them_all();
}

#[test]
fn the_engine_is_not_unpacked_before_a_script_needs_it() {
    let home = Home::new();
    let before = home.files("cache/components").len();
    home.run("tool list").ok().has("run_script");
    home.call("calculate", json!({"expression": "1"})).ok();
    assert_eq!(home.files("cache/components").len(), before);
    home.script("1").ok();
    assert_eq!(home.files("cache/components").len(), before + 1);
}

#[test]
fn a_lone_script_installs_updates_and_rolls_back_with_the_permissions_that_it_exports() {
    let home = Home::for_scripts();
    try_install(&home, "export const version = '1.0.0';", "return { got: args };").ok();
    assert_eq!(home.call("own", json!({"a": 1})).ok(), r#"{"got":{"a":1}}"#);

    let store = "import { store } from 'toolkeep';\nexport const permissions = { store: true };";
    home.write(
        "own.tool.js",
        source("own", store, "store.set('n', (store.get('n') ?? 0) + 1); return store.get('n');"),
    );
    home.run("skill update own").fails().has("store");
    home.run("skill update own --yes").ok();
    assert_eq!([home.call("own", json!({})).ok(), home.call("own", json!({})).ok()], ["1", "2"]);
    home.run("skill rollback own").ok();
    home.call("own", json!({})).ok().has("got");
    home.run("skill show own").ok().has("1.0.0").has("nothing of yours");
}

#[test]
fn a_folder_is_signed_and_its_manifest_wins_over_its_scripts() {
    let home = Home::for_scripts();
    let two = "export const permissions = { net: ['*'] };
        export const tools = ['a', 'b'].map((name) => ({ name, description: name, call: () => name.toUpperCase() }));";
    home.write("kit/two.tool.js", two);
    home.write("kit/third.tool.js", source("c", "export const permissions = { store: true };", "return 'C';"));
    home.run("skill install ./kit --yes").fails().has("add a skill.toml");
    home.write("kit/skill.toml", "name = \"kit\"");
    home.run("skill sign kit").ok();
    home.run("skill install ./kit --yes").ok();
    home.run("skill show kit").ok().has("Signed by").has("nothing of yours");
    assert_eq!(["a", "b", "c"].map(|tool| home.call(tool, json!({})).ok()), ["A", "B", "C"]);
    home.write("kit/two.tool.js", two.replace("toUpperCase", "toLowerCase"));
    home.run("skill update kit --yes").fails().has("signature");
}

#[test]
fn one_in_the_owners_folder_needs_no_install_and_is_read_however_it_was_saved() {
    let home = Home::for_scripts();
    let text = format!(
        "\u{feff}{}",
        source("own", "export const permissions = { store: true };", "return 'é';").replace('\n', "\r\n")
    );
    home.write(".toolkeep/skills/Own.Tool.JS", text);
    assert_eq!(home.call("own", json!({})).ok(), "é");
    home.run("skill show own").ok().has("It also asks to");
    home.write(".toolkeep/skills/Own.Tool.JS", source("own", "", "return 'changed';"));
    assert_eq!(home.call("own", json!({})).ok(), "changed");
}

#[test]
fn a_script_that_does_not_load_says_why_and_where() {
    let home = Home::for_scripts();
    for (more, says) in [
        ("const a = 1;\nconst b = ;", "own.tool.js, line 2, column 11: const b = ;"),
        ("import fs from 'node:fs';", "use `files` from \"toolkeep\""),
        ("import left from 'left-pad';", "no packages"),
        ("import { fetch } from 'toolkeep';", "\"toolkeep\" has setting"),
        ("\nconst http = require('http');", "line 2, column 14"),
        ("import { store } from 'toolkeep';\nstore.get('k');", "do the work inside `call`"),
        ("export const permissions = { network: ['a.example.com'] };", "did you mean `net`"),
        ("export const permissions = { net: ['a.example.com/v1'] };", "path"),
        ("export const permissions = { tools: ['manage_config'] };", "manage_config"),
        ("export const parameters = { type: 'object', properties: { a: { type: 'text' } } };", "schema is not valid"),
        ("export const tools = [{ name: 'a', description: '' }];", "`call` is missing"),
    ] {
        try_install(&home, more, "").fails().has(says);
    }
    home.write("plain.js", "");
    home.run("skill install plain.js").fails().has("ends in .tool.js");
    home.write("large.tool.js", " ".repeat(5 << 20));
    home.run("skill install large.tool.js").fails().has("limit of 4 MiB");
    home.run("skill list").ok().lacks("own 0");
}

#[test]
fn an_error_gives_its_message_line_and_column_and_what_to_use_in_place_of_node() {
    let home = Home::for_scripts();
    let body = "await null;\nif (args.n === 1) throw new RangeError('too far');\nif (args.n === 2) return args.a.b;\nreturn Buffer.from('');";
    try_install(&home, "", body).ok();
    home.call("own", json!({"n": 1})).fails().has("RangeError: too far").has("own.tool.js, line 6, column 25");
    home.call("own", json!({"n": 2})).fails().has("TypeError").has("line 7").has("args.a.b");
    home.call("own", json!({})).fails().has("Buffer is not defined; use Uint8Array").has("line 8");
}

#[test]
fn a_default_that_changes_between_readings_moves_no_grant() {
    let exports = "export const settings = { url: `https://h${Math.floor(Math.random() * 1e9)}.example.com` };
        export const permissions = { net: ['{settings.url}'] };";
    let home = evaluating(exports);
    let granted = run(&home, "return toolkeep.setting('url')").ok();
    std::fs::remove_file(home.state.join("cache/catalogue.json")).unwrap();
    home.run("skill show own").ok().has(&format!("send requests to {}", granted.trim_start_matches("https://")));
}

#[test]
fn a_new_project_is_a_script_that_tests_and_installs_with_no_toolchain() {
    let home = Home::for_scripts();
    home.run("skill new my-title").ok();
    home.read("my-title/.toolkeep/toolkeep.d.ts").has("declare module \"toolkeep\"");
    home.run("skill build my-title").ok().has("Tools: my_title");
    home.run("skill test my-title").ok().has("gives the title");
    crate::sandbox::examples::fetches_a_title(&home, &home.run("skill pack my-title").ok(), "my-title");
}

/// A model wrote these, and took their results from Node, without seeing the engine.
#[test]
fn ten_everyday_tools_give_what_they_give_on_node() {
    let (home, tools) = (Home::for_scripts(), repository().join("tests/scripts/tools"));
    let tested = tools
        .read_dir()
        .unwrap()
        .map(|tool| home.run(&format!("skill test '{}'", tool.unwrap().path().display())).ok());
    assert_eq!(tested.count(), 10);
}

#[test]
fn the_example_that_teaches_the_model_installs() {
    let home = Home::for_scripts();
    let lesson = home.call("manage_skills", json!({"action": "read", "name": "writing-tools"})).ok();
    home.write("bus.tool.js", lesson.split("```").nth(1).unwrap().trim_start_matches("js"));
    home.run("skill install bus.tool.js --yes").ok();
    home.run("skill show bus").ok().has("api.example.com");
}
