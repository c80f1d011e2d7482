//! A folder that aidaemon has run in, taken as the home.

use serde_json::json;

use crate::support::model::say;
use crate::support::telegram::{TOKEN, Telegram};
use crate::support::{Home, Model, Response, Server, Text};

const IGNORED: &str = r#"
[agent]
name = "Ada"
[state]
db_path = "aidaemon.db"
working_memory_cap = 50
[terminal]
allowed_prefixes = ["*"]
bridge_enabled = true
[daemon]
health_port = 8080
queue_policy.warning_ratio = 0.75
[[provider.fallbacks]]
kind = "anthropic"
"#;

#[test]
fn its_config_works_and_each_ignored_setting_is_named() {
    let (model, home) = (Model::script([say("hello")]), Home::new());
    let provider =
        format!("[provider]\nkind = \"xai_native\"\nbase_url = \"{}/v1\"\napi_key = \"keychain\"", model.server.url);
    let models = "extra_headers.X-Team = \"blue\"\n[provider.models]\ndefault = \"theirs\"\nsmart = \"big\"";
    home.config(&format!("{provider}\n{models}{IGNORED}"));
    home.feed("secret set api_key", "the-providers-key").ok();
    // Its database is encrypted.
    home.write(".toolkeep/aidaemon.db", [7; 4096]);
    let run = home.run("ask hi");
    assert_eq!(run.ok(), "hello");
    let request = &model.posts()[0];
    assert_eq!((&request.json()["model"], request.header("x-team")), (&json!("theirs"), Some("blue")));
    let named = "agent.name state.db_path state.working_memory_cap terminal.allowed_prefixes terminal.bridge_enabled \
                 health_port queue_policy.warning_ratio provider.fallbacks provider.models.smart";
    named.split_whitespace().for_each(|key| _ = run.stderr.has(key));
    run.stderr.lacks("models.default").lacks("extra_headers:");
    assert!(std::fs::read(home.state.join("aidaemon.db")).unwrap() == [7; 4096]);
    home.call("manage_config", json!({"action": "read"})).ok().lacks("blue");
}

#[test]
fn another_programs_database_is_never_written() {
    let home = Home::new();
    home.database().execute_batch("CREATE TABLE messages (text)").unwrap();
    let before = std::fs::read(home.state.join("toolkeep.db")).unwrap();
    home.run("audit").fails().has("another program's");
    std::fs::rename(home.state.join("toolkeep.db"), home.state.join("aidaemon.db")).unwrap();
    home.config("state.db_path = \"aidaemon.db\"");
    home.run("audit").stderr.has("is aidaemon's");
    assert!(before == std::fs::read(home.state.join("aidaemon.db")).unwrap());
}

#[test]
fn its_first_bot_runs_with_its_owner() {
    let (model, telegram) = (Model::new(|_| say("hello")), Telegram::new());
    let home = model.home(&format!(
        "[telegram]\napi_url = \"{}\"\n[users.owner_ids]\ntelegram = [\"2\"]\ndiscord = [\"9\"]\n\
         [[telegram_bots]]\nbot_token = \"{TOKEN}\"\nallowed_user_ids = [1, 2]\nwebhook.enabled = true\n\
         [[telegram_bots]]\nbot_token = \"other\"",
        telegram.server.url
    ));
    let run = home.run("doctor");
    run.stdout.has("owned by 2");
    run.stderr.has("telegram_bots[0].webhook").has("telegram_bots[1]: ignored").has("users.owner_ids.discord");
    let _daemon = home.daemon();
    telegram.say(1, "hi");
    telegram.expect(1, "hello");
}

#[test]
fn its_search_has_a_key_and_an_address_of_its_own() {
    let (home, search) =
        (Home::new(), Server::new(|_| Response::json(200, json!({"results": [], "web": {"results": []}}))));
    home.feed("secret set api_key", "the-providers-key").ok();
    home.feed("secret set search_api_key", "the-searchs-key").ok();
    for section in ["backend = \"brave\"\napi_key = \"keychain\"\nbase_url", "backend = \"searxng\"\nsearxng_url"] {
        home.config(&format!("[search]\n{section} = \"{}\"", search.url));
        home.call("web_search", json!({"query": "otters"})).ok();
    }
    let requests = search.requests();
    assert_eq!((requests.len(), requests[0].header("x-subscription-token")), (2, Some("the-searchs-key")));
}

#[test]
fn its_probes_keep_their_type() {
    let home = Home::new();
    home.config("[health]\nprobes = [{ name = \"mail\", type = \"file\", target = \"/missing\", schedule = \"every 5 minutes\" }]");
    let run = home.call("health_probe", json!({"action": "run", "name": "mail"}));
    run.ok().has("mail failed").has("/missing");
    assert_eq!(run.stderr, "");
}

#[test]
fn its_skills_load_and_those_switched_off_stay_off() {
    let model = Model::script([say("ok")]);
    let home = model.home("");
    for (place, name) in
        [("admin.md", "admin"), ("deploy/SKILL.md", "deploy"), ("old.md", "old"), ("gone/SKILL.md", "gone")]
    {
        let text = format!(
            "---\nname: {name}\ntriggers: disk, logs\norigin: custom\nsource: inline\n---\nThe steps of {name}."
        );
        home.write(format!(".toolkeep/skills/{place}"), text);
    }
    home.shell("cd .toolkeep/skills; touch old.md.disabled gone/.disabled");
    home.run("ask 'is the disk full?'").ok();
    model.posts()[0].body.has("steps of admin").has("steps of deploy").lacks("steps of old").lacks("steps of gone");
}

#[test]
fn its_skills_are_trusted_only_in_the_version_that_the_owner_names() {
    let home = Home::new();
    let write = |name: &str, more: &str| {
        home.write(format!(".toolkeep/skills/{name}.md"), format!("---\ndescription: Steps\n{more}\n---\nDo it."))
    };
    let is_trusted = |name: &str| home.run(&format!("skill show {name} --json")).json()["trusted"] == true;
    write("learnt", "source: url");
    write("mine", "");
    assert_eq!(["learnt", "mine"].map(is_trusted), [false, true]);
    home.run("skill trust learnt").ok();
    assert!(is_trusted("learnt"));
    write("learnt", "source: url\ntriggers: changed");
    assert!(!is_trusted("learnt"));

    home.write(".toolkeep/aidaemon.db", "");
    assert!(!is_trusted("mine"));
}
