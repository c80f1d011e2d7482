//! The home folder and its database.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::model::say;
use crate::support::{Home, Model, Text};

#[test]
fn the_home_is_made_on_first_use_for_its_user_alone() {
    let home = Home::cold();
    home.feed("secret set token", "value").ok();
    home.run("audit").ok();
    let mode = |path: &str| fs::metadata(home.state.join(path)).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(""), mode("secrets.toml"), mode("toolkeep.db")], [0o700, 0o600, 0o600]);
    assert_eq!(home.database().pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0)).unwrap(), "wal");
}

#[test]
fn the_flag_wins_over_the_variable() {
    let home = Home::cold().with_env("TOOLKEEP_HOME", "from-variable");
    home.run("audit --home from-flag").ok();
    assert!(home.user.join("from-flag/toolkeep.db").exists() && !home.user.join("from-variable").exists());
    home.run("audit").ok();
    assert!(home.user.join("from-variable/toolkeep.db").exists() && !home.state.exists());
}

#[test]
fn a_database_from_a_later_version_is_refused_untouched() {
    let home = Home::new();
    home.run("audit").ok();
    home.database().execute_batch("PRAGMA journal_mode = DELETE; PRAGMA user_version = 999").unwrap();
    let before = fs::read(home.state.join("toolkeep.db")).unwrap();
    home.run("tool list").fails().has("later version").has("Upgrade");
    assert!(before == fs::read(home.state.join("toolkeep.db")).unwrap());
}

#[test]
fn a_file_that_is_no_database_is_named_and_left_alone() {
    let home = Home::new();
    home.write(".toolkeep/toolkeep.db", "a shopping list, saved in the wrong place");
    home.run("audit").fails().has("toolkeep.db").has("backup");
    home.read(".toolkeep/toolkeep.db").has("shopping");
}

#[test]
fn a_full_disk_is_a_clear_error_and_the_history_stays_whole() {
    let model = Model::new(|_| say("ok"));
    let home = model.home("");
    home.run("ask 'before the disk filled' --session s").ok();
    home.write("long", "lost ".repeat(100_000));
    // A limit on file size fails writes as a full disk does, and needs no privileges.
    home.run_under("trap '' XFSZ; ulimit -f 400", "ask - --session s < long")
        .fails()
        .has("disk")
        .has("free some space");
    assert_eq!(model.posts().len(), 1, "a message was acted on before it was stored");

    home.run("ask after --session s").ok();
    model.posts()[1].body.has("before the disk filled").lacks("lost");
}

#[test]
fn a_call_with_an_outside_effect_does_not_run_unless_it_is_recorded() {
    let home = Home::new();
    home.run("audit").ok();
    home.database()
        .execute_batch("CREATE TRIGGER full BEFORE INSERT ON audit BEGIN SELECT raise(FAIL, 'full'); END")
        .unwrap();
    home.call("write_file", json!({"path": "MARK", "content": ""})).fails().has("could not be recorded");
    assert!(!home.state.join("workspace/MARK").exists());
}

#[test]
fn the_audit_log_shows_each_call_and_can_be_narrowed() {
    let home = Home::new();
    home.call("calculate", json!({"expression": "1/0"})).fails();
    home.call("list_files", json!({})).ok();
    home.run("audit").ok().has("calculate {\"expression\":\"1/0\"}").has("error: division by zero").has("by owner");
    home.run("audit --tool list_files").ok().has("workspace (read)").lacks("calculate");
    home.run("audit -n 1").ok().lacks("calculate");
}

#[test]
fn a_database_of_the_first_format_opens_whole() {
    let model = crate::support::Model::script([crate::support::model::say("ok")]);
    let home = model.home("");
    let content = "PRAGMA journal_mode = WAL; PRAGMA user_version = 1;
        INSERT INTO sessions (id, user, created_at) VALUES ('old', 'owner', 1);
        INSERT INTO messages (session, created_at, role, extra, text)
            VALUES ('old', 1, 'user', '{}', 'An old question'), ('old', 2, 'assistant', '{}', 'An old answer');
        INSERT INTO facts (user, category, key, value, created_at) VALUES ('owner', 'general', 'editor', 'vim', 1)";
    home.database().execute_batch(include_str!("../../host/store/migrations/1.sql")).unwrap();
    home.database().execute_batch(content).unwrap();
    home.run("ask again --session old").ok();
    model.posts()[0].body.has("An old question").has("An old answer").has("editor = vim");
    home.run(r#"tool call scheduler '{"action":"create","schedule":"daily","message":"x"}'"#).ok().has("task 1");
}
