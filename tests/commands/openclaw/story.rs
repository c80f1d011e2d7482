//! Whole installations: a current one that is still running, and an older one with JSON files.

use rusqlite::Connection;
use serde_json::{Value, json};

use super::{IMPORT, home_with, imported_config, job, tasks};
use crate::support::model::say;
use crate::support::telegram::{GUEST, OWNER, TOKEN, Telegram};
use crate::support::{Home, Model, Text};

const KEYS: [&str; 5] = ["the-providers-key", TOKEN, "the-servers-token", "the-skills-key", "The-Gateways-Token"];
const SOURCE_STATE: &str = "find .openclaw -printf '%p %s %T@\\n' | sort";
const TABLES: &str = "
    PRAGMA journal_mode = WAL;
    CREATE TABLE cron_jobs (job_id TEXT, job_json TEXT);
    CREATE TABLE cron_job_scratch (job_id TEXT, content TEXT);
    CREATE TABLE config_machine_state (state_key TEXT, value_json TEXT);
    CREATE TABLE channel_pairing_allow_entries (channel_key TEXT, account_id TEXT, entry TEXT);
    INSERT INTO channel_pairing_allow_entries VALUES ('telegram', 'default', '2');
    INSERT INTO cron_job_scratch VALUES ('beat', '- Is the disk full?');";

fn with(mut job: Value, key: &str, value: Value) -> Value {
    job[key] = value;
    job
}

/// While the connection stays open, all its rows are still in the log, as they are while OpenClaw runs.
fn running_database(home: &Home) -> Connection {
    let db = Connection::open(home.write(".openclaw/state/openclaw.sqlite", "")).unwrap();
    db.execute_batch(TABLES).unwrap();
    let profiles = json!({"profiles": {
        "own:default": {"type": "api_key", "provider": "own", "key": KEYS[0]},
        "other:default": {"type": "oauth", "provider": "other"},
    }});
    db.execute("INSERT INTO config_machine_state VALUES ('authProfiles.store', ?)", [profiles.to_string()]).unwrap();

    let hourly = json!({"kind": "every", "everyMs": 7_200_000, "anchorMs": 1_700_000_000_000_i64});
    let weekdays = json!({"kind": "cron", "expr": "0 30 7 * * 1-5", "tz": "Asia/Tokyo"});
    let to_owner = json!({"mode": "announce", "channel": "telegram", "to": "1"});
    for job in [
        with(job("Briefing", weekdays, "Sum up my day"), "delivery", to_owner),
        job("Nightly", json!({"kind": "cron", "expr": "0 3 * * *"}), "Check the backup"),
        with(job("Water", hourly.clone(), "Remind me to drink"), "enabled", json!(false)),
        job("Dentist", json!({"kind": "at", "at": "2001-03-04T09:00:00.000Z"}), "Go"),
        with(job("Script", hourly.clone(), ""), "payload", json!({"kind": "command"})),
        with(job("Theirs", hourly.clone(), "Work"), "agentId", json!("work")),
        with(job("Dreaming", hourly.clone(), "Dream"), "declarationKey", json!("memory-core:dreaming")),
        with(job("beat", hourly, ""), "declarationKey", json!("heartbeat:main")),
    ] {
        db.execute("INSERT INTO cron_jobs VALUES (?, ?)", [job["id"].as_str().unwrap(), &job.to_string()]).unwrap();
    }
    db
}

fn write_skill(home: &Home, folder: &str, front_matter: &str) {
    let name = folder.rsplit('/').next().unwrap();
    let text = format!("---\nname: {name}\ndescription: About {name}\n{front_matter}\n---\nThe steps in {folder}.");
    home.write(format!(".openclaw/{folder}/SKILL.md"), text);
}

fn current_installation(model: &Model, telegram: &Telegram) -> Home {
    let home = home_with(json!({
        "agents": {
            "defaults": {
                "model": {"primary": "own/big", "fallbacks": ["own/small", "other/big"]},
                "userTimezone": "Europe/Berlin",
            },
            "entries": {"main": {"workspace": "/moved/away/.openclaw/workspace"}, "work": {}},
        },
        "models": {"providers": {"own": {"baseUrl": format!("{}/v1", model.server.url), "api": "openai-completions"}}},
        "channels": {
            "telegram": {"botToken": TOKEN, "apiRoot": telegram.server.url, "allowFrom": ["tg:1"], "groups": {}},
            "whatsapp": {},
        },
        "mcp": {"servers": {
            "notes": {
                "command": "false",
                "enabled": false,
                "env": {"NOTES_TOKEN": KEYS[2]},
                "toolFilter": {"exclude": ["wipe_*"]},
            },
            "narrow": {"command": "false", "toolFilter": {"include": ["read_*"]}},
            "leaky": {"command": "false", "args": [KEYS[2]]},
        }},
        "skills": {"entries": {"maps": {"apiKey": KEYS[3]}, "retired": {"enabled": false}}},
        "gateway": {"auth": {"token": KEYS[4]}},
    }));
    write_skill(
        &home,
        "workspace/skills/travel/maps",
        r#"metadata: {"openclaw": {"requires": {"env": ["MAPS_KEY"]}}}"#,
    );
    write_skill(&home, "skills/maps", "");
    write_skill(&home, "skills/old", r#"metadata: {"openclaw": {"skillKey": "retired"}}"#);
    home.write(".openclaw/skills/broken/SKILL.md", "No front matter");
    home.write(".openclaw/workspace/SOUL.md", format!("Speak like a sailor. The gateway takes {}.", KEYS[4]));
    home.write(".openclaw/workspace/AGENTS.md", "# Rules\n## Memory\nWrite to MEMORY.md.\n## Mine\nUse metric units.");
    home.write(".openclaw/workspace/MEMORY.md", format!("- **Editor:** Helix\n- **City:** Oslo\n- Use {}", KEYS[4]));
    home.write(".openclaw/workspace/memory/2026-03-04.md", "- Booked the ferry");
    home.write(".openclaw/workspace/report.pdf", "");
    home
}

#[test]
fn a_running_installation_moves_in_once_and_is_not_changed() {
    let (model, telegram) = (Model::new(|_| say("ahoy")), Telegram::new());
    let home = current_installation(&model, &telegram);
    let _database = running_database(&home);
    home.write(".toolkeep/instructions.md", "Be brief.");
    home.feed("secret set api_key", "an-older-key").ok();
    home.call("remember_fact", json!({"category": "general", "key": "city", "value": "Bergen"})).ok();
    let source = home.shell(SOURCE_STATE);

    let declined = home.feed("import openclaw", "n\n");
    declined.fails().has("nothing was changed");
    home.run("import openclaw").fails().has("--yes");
    assert_eq!((imported_config(&home), home.read(".toolkeep/instructions.md")), (json!({}), "Be brief.".into()));
    let (coming, left) = declined.stdout.split_once("Left behind:").unwrap();
    for shown in ["│ Speak like", "│ Sum up", "│ general/editor = Helix", "Owners: 1", "Guest users: 2"] {
        coming.has(shown);
    }
    let named =
        "other/big whatsapp groups skills/maps broken leaky Dentist Script Theirs work gateway report.pdf Memory";
    named.split(' ').for_each(|name| _ = left.has(name));

    let run = home.run(IMPORT);
    run.ok().lacks("Dreaming");
    let config = imported_config(&home);
    for key in KEYS {
        format!("{}{}{config}{}", run.stdout, run.stderr, home.read(".toolkeep/instructions.md")).lacks(key);
    }
    home.read(".toolkeep/secrets.toml").has("an-older-key").has(KEYS[2]).has(KEYS[3]).lacks(KEYS[4]);
    assert_eq!(config["provider"]["models"], json!({"primary": "big", "fallback": ["small"]}));
    assert_eq!(config["mcp"]["notes"]["hide"], json!(["wipe_*"]));
    assert_eq!([&config["mcp"]["notes"]["enabled"], &config["mcp"]["narrow"]["enabled"]], [false, false]);

    let maps = home.run("skill show maps --json").json();
    assert_eq!((&maps["trusted"], &maps["abilities"]), (&json!(false), &json!([])));
    maps["source"].as_str().unwrap().has("travel/maps");
    assert_eq!(home.run("skill show old --json").json()["enabled"], false);
    home.run("memory list").ok().has("Helix").has("Bergen").lacks("Oslo").lacks("gateways-token");
    home.run("memory search ferry").ok().has("Booked the ferry");
    let listed = tasks(&home);
    let line_of = |name: &str| listed.lines().find(|line| line.contains(name)).unwrap();
    line_of("Briefing").has("07:30").has("Asia/Tokyo");
    line_of("Nightly").has("03:00").has("UTC");
    line_of("Water").has("paused");
    line_of("Heartbeat").has("30 minutes").lacks("paused");

    let instructions = home.read(".toolkeep/instructions.md");
    home.run(IMPORT).ok().has("There is nothing to import.");
    assert_eq!((imported_config(&home), home.read(".toolkeep/instructions.md")), (config, instructions));
    assert_eq!(home.shell(SOURCE_STATE), source);

    let _daemon = home.daemon();
    for person in [OWNER, GUEST] {
        telegram.say(person, "hi");
        telegram.expect(person, "ahoy");
    }
    let posts = model.posts();
    let request = posts.iter().find(|post| post.body.contains("Helix")).unwrap();
    assert_eq!(request.header("authorization"), Some("Bearer the-providers-key"));
    request.body.has("Be brief.").has("like a sailor").has("metric units").lacks("Write to MEMORY.md");
}

#[test]
fn an_older_installation_moves_in_and_a_failed_step_is_added_later() {
    let home = Home::new();
    let config = json!({
        "agents": {"list": [{"id": "work"}, {"id": "Home", "default": true}], "defaults": {"model": "anthropic/opus"}},
        "channels": {"telegram": {"botToken": TOKEN}},
    });
    home.write(".clawdbot/clawdbot.json", config.to_string());
    let profiles = json!({"profiles": {"a": {"type": "api_key", "provider": "anthropic", "key": KEYS[0]}}});
    home.write(".clawdbot/agents/home/agent/auth-profiles.json", profiles.to_string());
    home.write(".clawdbot/credentials/telegram-allowFrom.json", r#"{"allowFrom": ["7"]}"#);
    let once = job("Call", json!({"kind": "at", "atMs": 4_102_480_800_000_i64}), "Call Ann");
    home.write(".clawdbot/cron/jobs.json", json!({"jobs": [once, once]}).to_string());
    home.write(".clawdbot/workspace/HEARTBEAT.md", "# Nothing to check\n- [ ]\n");
    home.write(".clawdbot/workspace/SOUL.md", "At home.");
    home.write(".clawdbot/workspace-work/SOUL.md", "At work.");

    // A folder in the place of its lock keeps the config from being changed.
    home.write(".toolkeep/locks/config/in-the-way", "");
    home.run(IMPORT).fails().has("The provider").has("import again");
    tasks(&home).has("1. Call (once").has("2. Call (2)").has("2100").lacks("Heartbeat");
    home.shell("rm -r .toolkeep/locks/config");
    home.run(IMPORT).ok().has("= The task \"Call (2)\"");

    let config = imported_config(&home);
    assert_eq!(config["provider"]["kind"], "anthropic");
    assert_eq!(config["provider"]["api_key"], "secret:api_key");
    assert_eq!(config["telegram"]["owner_ids"], json!([7]));
    home.read(".toolkeep/instructions.md").has("At home.").lacks("At work.");
    home.run("import openclaw --agent work").stdout.has("The agent home");
    home.run("import openclaw --agent nobody").fails().has("only work, home");
}

#[test]
fn a_person_who_was_only_paired_does_not_become_the_owner() {
    let home = home_with(json!({"channels": {"telegram": {"botToken": TOKEN}}}));
    let _database = running_database(&home);
    home.run(IMPORT).ok().has("these may not chat: 2");
    assert_eq!(imported_config(&home)["telegram"]["owner_ids"], Value::Null);
}

#[test]
fn a_heartbeat_keeps_its_prompt_and_an_interval_its_hour() {
    let home = home_with(json!({"agents": {
        "defaults": {"heartbeat": {"prompt": "Check my mail", "model": "own/small"}, "userTimezone": "UTC"},
        "entries": {"main": {}, "work": {"heartbeat": {"every": "1h"}}},
    }}));
    let daily = job("Daily", json!({"kind": "every", "everyMs": 86_400_000}), "Stretch");
    home.write(
        ".openclaw/cron/jobs.json",
        json!([with(daily, "createdAtMs", json!(1_700_000_000_000_i64))]).to_string(),
    );
    home.run(IMPORT).ok().has("│ Check my mail").has("every 30 minutes, paused").has("in place of own/small");
    tasks(&home).has("22:13");
}

#[test]
fn a_note_that_cannot_be_read_is_named_and_the_others_move_in() {
    let home = home_with("{}");
    home.write(".openclaw/workspace/MEMORY.md", "- **Editor:** Helix");
    home.write(".openclaw/workspace/memory/latin.md", b"- caf\xe9");
    home.write(".openclaw/workspace/memory/copied/MEMORY.md", "- A stranger's words");
    home.write(".openclaw/workspace/memory/people.json", "{}");
    home.shell("ln -s ../MEMORY.md .openclaw/workspace/memory/linked.md");
    let plan = home.run(IMPORT).ok();
    plan.has("1 fact and 1 note").has("latin.md is not UTF-8").has("memory/people.json").has("memory/linked.md");
}

#[test]
fn a_setting_that_has_no_counterpart_is_named() {
    let home = home_with(json!({"cron": {"enabled": true, "maxConcurrentRuns": 2}, "skills": {"allowBundled": ["a"]}}));
    home.write(".openclaw/workspace/MEMORY.md", "- **Editor:** Helix");
    home.run(IMPORT).ok().has("maxConcurrentRuns in cron").has("allowBundled in skills").lacks("enabled");
}
