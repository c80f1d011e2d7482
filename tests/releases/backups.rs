//! Each release's own program made its `backup.tgz`. That holds a plugin which was compiled with the SDK of 0.1.0.
//! The keys and secrets in these folders were made for the tests, and open nothing else.

use serde_json::json;

use super::{assert_is_whole, empty_home, folder_of};
use crate::support::model::say;
use crate::support::{Home, Model, Response, Server, Text};

/// Restores the backup on a new machine, with the key if the release has one.
fn restored(version: &str, model: &Model) -> Home {
    let folder = folder_of(version);
    let key = folder.join("backup.key");
    let flag = if key.exists() { format!("--key {}", key.display()) } else { String::new() };
    let home = empty_home(model);
    home.run(&format!("restore {}/backup.tgz {flag}", folder.display())).ok();
    home
}

/// Lays the home out as the release left it, with no help from `restore`.
fn unpacked(version: &str, model: &Model) -> Home {
    let folder = folder_of(version);
    let home = empty_home(model);
    home.shell(&format!("tar xzf '{}/backup.tgz'", folder.display()));
    home.shell("cp -R home/. .toolkeep; mv database .toolkeep/toolkeep.db");
    // Since 0.2.0 a backup holds the secrets encrypted, so the plain file is kept beside it.
    if let Ok(secrets) = std::fs::read(folder.join("secrets.toml")) {
        home.write(".toolkeep/secrets.toml", secrets);
    }
    home.shell("chmod 600 .toolkeep/secrets.toml");
    home
}

fn assert_skills_and_files_work(home: &Home) {
    home.call("read_file", json!({"path": "notes.txt"})).ok().has("Feed the pelican.");
    home.run("skill show weekly-report").ok().has("the weekly report");
    home.run("memory search 'About us' --json").json()[0]["labels"].to_string().has("page_title");

    let site = Server::new(|_| Response::new(200, "<title>Prices</title>"));
    home.run(&format!("skill set page-title site {} --yes", site.url)).ok();
    assert_eq!(home.call("page_title", json!({"path": "/prices"})).ok(), "Prices");
}

#[test]
fn a_home_and_a_backup_of_0_1_0_open_whole() {
    for open in [restored, unpacked] {
        let model = Model::script([say("ok")]);
        let home = open("0.1.0", &model);
        assert_is_whole(&home, &model);
        assert_skills_and_files_work(&home);
    }
}

#[test]
fn a_home_and_a_backup_of_0_2_0_open_whole() {
    for open in [restored, unpacked] {
        let model = Model::script([say("ok")]);
        let home = open("0.2.0", &model);
        assert_is_whole(&home, &model);
        assert_skills_and_files_work(&home);
        home.run("memory list").ok().has("Lisbon").lacks("Porto");
        home.run("memory export").ok().has("Porto");
        home.run("memory search ferry").ok().has("pier nine");
        home.run("webhook list").ok().has("deploy").has("Deploys");
        home.call("scheduler", json!({"action": "list"})).ok().has("status=failed").has("Scans");
    }
}

#[test]
fn a_token_of_0_2_0_outlasts_an_upgrade_but_not_a_restore() {
    let model = Model::script([]);
    unpacked("0.2.0", &model).run("web list").ok().has("nightly");
    restored("0.2.0", &model).run("web list").ok().lacks("nightly");
}
