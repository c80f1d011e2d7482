//! Who gets which role at an imported bot.

use serde_json::{Value, json};

use super::{IMPORT, home_with, imported_config};
use crate::support::Text;

#[test]
fn nobody_gets_a_role_that_they_did_not_have() {
    let nobody = Value::Null;
    // The bot's settings and OpenClaw's owners, and then who may chat here and who is an owner.
    for (mut bot, their_owners, allowed, owners) in [
        (json!({"allowFrom": [5, "@ann", "6"]}), json!(["telegram:6", "telegram:8"]), json!([6, 5]), json!([6])),
        (json!({"allowFrom": [5, 6]}), json!([]), nobody.clone(), nobody.clone()),
        (json!({"allowFrom": [5]}), json!(["discord:5"]), nobody.clone(), nobody.clone()),
        (json!({"dmPolicy": "open", "allowFrom": ["*", 5]}), json!(["*"]), nobody.clone(), nobody.clone()),
        (json!({"dmPolicy": "open", "allowFrom": ["*"]}), json!([5]), json!([5]), json!([5])),
        (json!({"dmPolicy": "disabled", "allowFrom": [5]}), json!([5]), nobody.clone(), nobody.clone()),
        (json!({"dmPolicy": "allowlist", "allowFrom": [5], "groupAllowFrom": [6]}), json!([]), json!([5]), json!([5])),
        (json!({"allowFrom": [5]}), json!([]), json!([5, 9]), json!([5])),
    ] {
        bot["botToken"] = "1:the-bots-token".into();
        let home = home_with(json!({"channels": {"telegram": bot}, "commands": {"ownerAllowFrom": their_owners}}));
        if bot["dmPolicy"].is_string() || allowed == json!([5, 9]) {
            home.write(".openclaw/credentials/telegram-default-allowFrom.json", r#"{"allowFrom": ["9"]}"#);
        }
        home.run(IMPORT).ok();
        let section = &imported_config(&home)["telegram"];
        assert_eq!((&section["allowed_user_ids"], &section["owner_ids"]), (&allowed, &owners), "{bot}");
    }
}

#[test]
fn each_service_comes_with_its_tokens_unless_it_is_off_or_set_up_here() {
    let home = home_with(json!({"channels": {
        "telegram": {"botToken": "1:another-bots-token", "allowFrom": [5]},
        "slack": {"allowFrom": ["u012ab3cd"], "accounts": {
            "first": {"botToken": "xoxb-of-the-first", "appToken": "xapp-of-the-first"},
            "second": {"botToken": "xoxb-of-the-second", "appToken": "xapp-of-the-second"},
        }},
        "discord": {"enabled": false, "token": "the-discord-token"},
        "matrix": {
            "homeserver": "https://matrix.example.org",
            "accessToken": "the-matrix-token",
            "dm": {"allowFrom": ["@ann:example.org"]},
        },
    }}));
    home.config("# Mine\n[telegram]\nallowed_user_ids = [1]\n");
    let plan = home.run(IMPORT).ok();
    plan.has("= The Telegram bot").has("- The Slack bot second").has("- The Discord bot: it is switched off");

    let config = imported_config(&home);
    assert_eq!((&config["telegram"], &config["discord"]), (&json!({"allowed_user_ids": [1]}), &Value::Null));
    assert_eq!((&config["slack"]["enabled"], &config["slack"]["owner_ids"]), (&json!(true), &json!(["U012AB3CD"])));
    assert_eq!(config["matrix"]["owner_ids"], json!(["@ann:example.org"]));
    assert_eq!(home.run("skill show matrix --json").json()["settings"]["homeserver"], "https://matrix.example.org");
    let secrets = home.read(".toolkeep/secrets.toml");
    secrets.has("xoxb-of-the-first").has("xapp-of-the-first").has("the-matrix-token").lacks("second").lacks("discord");
    home.read(".toolkeep/config.toml").has("# Mine");
    home.run(IMPORT).ok().has("There is nothing to import.");
}

#[test]
fn whoever_reached_only_another_agent_is_not_let_in() {
    let person = json!({"channel": "telegram", "peer": {"kind": "direct", "id": "6"}});
    let group = json!({"channel": "telegram", "peer": {"kind": "group", "id": "-6"}});
    // What is bound to the agent "family", the agent that is imported, and who may then chat.
    for (bound, agent, allowed) in [
        (json!({"channel": "telegram"}), "main", json!([7])),
        (json!({"channel": "telegram"}), "family", json!([5, 6])),
        (json!({"channel": "telegram", "accountId": "*"}), "main", Value::Null),
        (json!({"channel": "telegram", "accountId": "second"}), "family", json!([7])),
        (json!({"channel": "slack"}), "family", Value::Null),
        (person.clone(), "main", json!([5])),
        (person, "family", json!([6])),
        (group, "main", json!([5, 6])),
    ] {
        let second = json!({"botToken": "2:the-second-token", "dm": {"allowFrom": [7]}});
        let home = home_with(json!({
            "agents": {"entries": {"main": {}, "family": {}}},
            "bindings": [{"agentId": "family", "match": bound}],
            "commands": {"ownerAllowFrom": [5, 6, 7]},
            "channels": {"telegram": {"botToken": "1:the-token", "allowFrom": [5, 6], "accounts": {"second": second}}},
        }));
        home.run(&format!("{IMPORT} --agent {agent}")).ok();
        assert_eq!(imported_config(&home)["telegram"]["allowed_user_ids"], allowed, "{bound} {agent}");
    }
}
