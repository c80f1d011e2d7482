//! What each release left behind must keep working. Nothing in a release's folder here is ever edited.

mod approvals;
mod backups;
mod plugins;

use std::path::PathBuf;

use serde_json::json;

use crate::support::guests::repository;
use crate::support::model::say;
use crate::support::{Home, Model, Text};

fn folder_of(version: &str) -> PathBuf {
    repository().join("tests/releases").join(version)
}

/// Every release's config takes the model's address from this variable.
fn empty_home(model: &Model) -> Home {
    Home::for_scripts().with_env("MODEL_URL", &format!("{}/v1", model.server.url))
}

fn home_of_0_1_0(model: &Model) -> Home {
    let folder = folder_of("0.1.0");
    let home = empty_home(model);
    home.shell(&format!("cp -R '{}'/home/. .toolkeep", folder.display()));
    home.database().execute_batch(&std::fs::read_to_string(folder.join("toolkeep.sql")).unwrap()).unwrap();
    home
}

/// Checks what was stored with every release. The model must have one answer left.
fn assert_is_whole(home: &Home, model: &Model) {
    // This comes first, since a turn prunes the records that are over a year old.
    home.run("audit -n 100").ok().has("17*23");
    let run = home.run("ask again --session old");
    assert_eq!(run.ok(), "ok");
    // On a busy machine, the first compilation of a plugin takes long enough to be noted.
    assert!(run.stderr.lines().all(|line| line.starts_with("note: compiling")), "{}", run.stderr);
    let request = &model.posts()[0];
    request.body.has("What is 17*23?").has("391").has("editor = vim").has("Answer briefly");
    assert_eq!(request.header("authorization"), Some("Bearer not-a-real-key"));
    let shows = |tool: &str, args| home.call(tool, args).ok();
    shows("remember_fact", json!({"action": "search", "query": "vim"})).has("editor");
    shows("scheduler", json!({"action": "list"})).has("Water the plants").has("Morning check");
    shows("health_probe", json!({"action": "list"})).has("Backups");
    shows("manage_people", json!({"action": "view", "name": "Sister"})).has("birthday");
    home.run("approvals list").ok().has("touch");
    assert_eq!(shows("counter", json!({})), "blue 2");
    home.run("skill rollback counter").ok();
    assert_eq!(shows("counter", json!({})), "first blue 3");
}

#[test]
fn the_state_of_0_1_0_opens_whole() {
    let model = Model::script([say("ok")]);
    assert_is_whole(&home_of_0_1_0(&model), &model);
}
