use serde_json::json;

use crate::support::model::{error, say};
use crate::support::slack::Slack;
use crate::support::telegram::Telegram;
use crate::support::{Home, Model, Response, Text};

#[test]
fn it_tries_each_part_and_takes_no_message() {
    let (model, telegram, slack) = (Model::new(|_| say("OK")), Telegram::new(), Slack::start(None));
    let home = model.home(&(telegram.config("owner_ids = [1]") + &slack.config("owner_ids = [\"U1\"]")));
    let report = home.run("doctor").stdout;
    for line in
        ["config", "provider: scripted answers", "telegram: @test_bot", "slack: @toolkeep", "database", "sandbox"]
    {
        report.has(&format!("ok     {line}"));
    }
    report.has("ok     confinement");
    assert!(telegram.calls("getUpdates").is_empty());
}

#[test]
fn each_failure_comes_with_its_remedy() {
    let (model, telegram, slack) = (Model::new(|_| error(401, "bad key")), Telegram::new(), Slack::start(None));
    let home = model.home(&(telegram.config("") + &slack.config("")));
    let hook = Response::json(200, json!({"ok": true, "result": {"url": "https://a.example"}}));
    telegram.interfere(move |method, _| (method == "getWebhookInfo").then(|| hook.clone()));
    let run = home.run("doctor");
    run.fails().has("provider, telegram, slack");
    run.stdout.has("provider.api_key").has("deleteWebhook").has("has no owner; `toolkeep run`");

    let home = Home::cold();
    home.write(".toolkeep/toolkeep.db", "not a database, but long enough to have a header");
    home.run("doctor").stdout.has("FAILED database").has("backup");
    home.config("[agent");
    home.run("doctor --json").stdout.has("\"ok\": false").has("config.toml:1");
}

#[test]
fn with_no_config_it_says_to_run_init() {
    let (model, home) = (Model::new(|_| say("OK")), Home::new());
    home.run("doctor").stdout.has("FAILED config").has("config.toml; run `toolkeep init`");

    let home = home.with_env("OPENAI_API_KEY", "sk-from-env").with_env("OPENAI_BASE_URL", &model.server.url);
    home.run("doctor").stdout.has("ok     config: there is none").has("`toolkeep init`");
}
