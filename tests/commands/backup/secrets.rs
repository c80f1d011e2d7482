//! The encrypted part of a backup, its key, and restoring without that.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{facts, remember};
use crate::support::model::say;
use crate::support::{Home, Model, Text};

/// Every secret here holds this, and nothing else does.
const MARKER: &str = "hush";
const SECRET_FILES: [&str; 7] = [
    "secrets.toml",
    "skills.lock",
    "browser/Default/Cookies",
    "workspace/profile/Default/Cookies",
    "mcp/server.token",
    "servers/local/.env",
    "signing.key",
];
const CONFIG: &str = r#"
# The last key was hush-in-a-comment.
api_key = "hush-provider-key"
headers = { X-Team = "hush-header" }

[telegram]
bot_token = "123:hush-telegram"

[search]
api_key = "secret:brave"

[browser]
user_data_dir = "workspace/profile"

[mcp.local]
enabled = false
command = "server"
args = ["--port", "80", "--token", "hush argument", "--api-key=hush-option", "postgres://ann:hush-password@db.invalid/app", "-H", "X-Id:hush-pair"]
env = { ANYTHING = "hush-variable", LEVEL = "${PATH}" }
cwd = "servers/local"

[mcp.remote]
enabled = false
url = "https://mcp.invalid/s/hush0123456789abcdefghij/mcp?page=2&token=hush-query"

[[scheduler.tasks]]
name = "Keys: check"
schedule = "daily"
prompt = "Fetch https://ann:hush-login@feed.invalid/a and repeat hush-stored-value"

[[health.probes]]
name = "api"
probe_type = "command"
target = "echo -H 'Authorization: Bearer hush-bearer' https://api.invalid"

[[health.probes]]
name = "login"
probe_type = "port"
target = "keycloak.invalid:8080"
"#;

/// A home with a secret in each place that can hold one, and a backup of it in `b`.
fn with_secrets(model: &Model) -> Home {
    let home = model.home(CONFIG);
    remember(&home, "vim");
    home.feed("secret set brave", "hush-stored-value").ok();
    home.install_probe("[settings]\nfeed = \"\"\nurl = \"\"");
    home.run("skill set probe url https://cloud.invalid/public-calendars/hushQwErTyUiOpAs?export").ok();
    home.run("skill set probe feed https://ann:hush-setting@feed.invalid").ok();
    home.feed("secret set token --skill probe", "hush-of-a-skill").ok();
    // This leaves the earlier config in a copy, and the new key in the audit log.
    let set = json!({"action": "set", "key": "slack.bot_token", "value": "\"hush-set-by-a-tool\""});
    let mut call = home.terminal(&format!("tool call manage_config '{set}'"));
    call.answer("[y/N", "y");
    assert_eq!(call.exit_code(), Some(0));
    let probe = json!({"action": "create", "name": "made", "target": "https://api.invalid/", "headers": {"X-Key": "hush-of-a-probe"}});
    home.call("health_probe", probe).ok();
    for file in [
        "browser/Default/Cookies",
        "workspace/profile/Default/Cookies",
        "mcp/server.token",
        "mcp/remote/login.json",
        "servers/local/.env",
        "signing.key",
        "chat_history",
        "config.toml.replaced",
        "secrets.toml~",
        ".tmpAbC123",
    ] {
        home.write(format!(".toolkeep/{file}"), "hush-in-a-file");
    }
    home.write(".toolkeep/workspace/notes.txt", "plain notes");
    home.run("backup b").ok();
    home
}

fn key_of(home: &Home) -> String {
    home.read(".toolkeep/backup.key").lines().last().unwrap().to_owned()
}

/// A new machine, to which the backup `b` of `old` was copied.
fn machine_with_backup_of(old: &Home) -> Home {
    let new = Home::new();
    fs::copy(old.user.join("b"), new.user.join("b")).unwrap();
    new
}

fn made_probe(home: &Home) -> (String, bool) {
    let query = "SELECT work, paused FROM jobs WHERE name = 'made'";
    home.database().query_one(query, [], |row| row.try_into()).unwrap()
}

#[test]
fn no_plain_member_holds_a_secret_or_the_key() {
    let home = with_secrets(&Model::script([]));
    home.shell(
        "mkdir old; echo 'version = 1\ndatabase = \"x\"' > old/toolkeep-backup.toml; echo hush > old/secrets.toml",
    );
    home.shell("tar czf .toolkeep/workspace/old.tgz -C old toolkeep-backup.toml secrets.toml; ln -s secrets.toml .toolkeep/alias");
    home.run("backup b").ok();

    let members = home.shell("mkdir out; tar xzvf b -C out");
    assert!(members.starts_with("toolkeep-backup.toml\n"), "{members}");
    members.has("secrets.tar.gz.age").has("home/workspace/notes.txt").lacks("old.tgz").lacks("backup.key");
    assert_eq!(home.shell(&format!("grep -rail -e {MARKER} -e AGE-SECRET-KEY out || true")), "");
    home.read("out/home/config.toml").has("Keys: check").has("keycloak.invalid:8080").has("${PATH}").has("page=2");
}

#[test]
fn the_key_is_shown_to_a_terminal_by_the_first_backup_that_succeeds_and_stays_in_the_home() {
    let home = Home::new();
    remember(&home, "vim");
    home.run_under("trap '' XFSZ; ulimit -f 100", "backup b").fails();
    let first = home.terminal("backup b").expect("Keep a copy");
    let key = key_of(&home);
    first.has(&key).has("/.toolkeep/backup.key");
    assert_eq!(fs::metadata(home.state.join("backup.key")).unwrap().permissions().mode() & 0o777, 0o600);

    home.run("restore b").ok().lacks("AGE-SECRET").lacks("not restored");
    home.run("backup b").ok().lacks("AGE-SECRET").has("/.toolkeep/backup.key").has("Keep a copy");
    assert_eq!(key_of(&home), key);

    home.write(".toolkeep/backup.key", &key[..60]);
    home.run("backup b").fails().has("backup.key cannot be used").has("cut short").lacks(&key[..60]);

    // This is a first backup from cron.
    fs::remove_file(home.state.join("backup.key")).unwrap();
    let run = home.run("backup b");
    (run.ok() + &run.stderr).lacks("AGE-SECRET").has("/.toolkeep/backup.key").has("Keep a copy");
}

#[test]
fn with_the_key_a_new_machine_gets_every_secret_and_goes_on_with_that_key() {
    let old = with_secrets(&Model::script([]));
    let new = machine_with_backup_of(&old);
    new.feed("restore b --key -", key_of(&old)).ok().lacks("again");
    for file in ["config.toml", "config.toml.bak"].into_iter().chain(SECRET_FILES) {
        let file = format!(".toolkeep/{file}");
        assert_eq!(new.read(&file).has(MARKER), &old.read(&file));
    }
    assert_eq!(made_probe(&new), made_probe(&old));
    assert!(!new.state.join("cache/restore").exists());
    new.run("backup again").ok().lacks("AGE-SECRET");
    assert_eq!(key_of(&new), key_of(&old));
}

#[test]
fn a_key_is_read_as_people_save_it_and_a_wrong_one_changes_nothing() {
    let (old, other) = (Home::new(), Home::new());
    old.feed("secret set token", "hush-value").ok();
    let printed = old.terminal("backup b").expect("restore the secrets.");
    other.run("backup b").ok();
    let (key, other_key) = (key_of(&old), key_of(&other));
    let new = machine_with_backup_of(&old);

    for (text, cause) in [(&*other_key, "does not fit"), (&key[..70], "cut short"), ("# nothing", "holds no key")] {
        new.write("key", text);
        new.run("restore b --key key").fails().has(cause).has("nothing was changed").lacks(text);
    }
    new.run("restore b --key absent").fails().has("no key file absent");
    new.run(&format!("restore b --key {key}")).fails().has("--key -").lacks(&key);
    assert!(!new.state.join("toolkeep.db").exists() && !new.state.join("backup.key").exists());

    let utf16 = format!("\u{feff}{key}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}# saved in 2026\r\n\r\n  {key}  \r\n\r\n"),
        format!("{other_key}\n\"{}\"", key.to_lowercase()),
        printed,
    ];
    for (number, bytes) in texts.map(String::into_bytes).into_iter().chain([utf16]).enumerate() {
        new.write("key", bytes);
        new.run(&format!("--home home{number} restore b --key key")).ok();
        new.read(format!("home{number}/secrets.toml")).has("hush-value");
    }
    let mut typed = new.terminal("restore b --key -");
    typed.answer_hidden("key (hidden)", &key);
    assert_eq!(typed.exit_code(), Some(0));
    new.run("secret list").ok().has("token");
}

#[test]
fn without_the_key_the_rest_restores_and_the_owner_is_told_what_to_enter() {
    let model = Model::script([say("hello")]);
    let old = with_secrets(&model);
    let new = machine_with_backup_of(&old);
    let told = new.run("restore b").ok();
    for line in [
        "restore again with --key",
        "The secret brave: toolkeep secret set brave\n",
        "toolkeep secret set token --skill probe",
        "provider.api_key: toolkeep secret set provider_api_key",
        "toolkeep secret set telegram_bot_token",
        "toolkeep secret set mcp_local_env_ANYTHING",
        "mcp.local.args: replace [REDACTED] in",
        "mcp.remote.url: replace",
        "toolkeep skill set probe feed VALUE",
        "The probe \"made\" held a secret",
        "toolkeep browser login",
        "signing.key, which only the key brings back",
    ] {
        told.has(line);
    }
    facts(&new).has("vim");
    assert!(new.read(".toolkeep/workspace/notes.txt") == "plain notes" && made_probe(&new).1);
    new.run("skill list").ok().has("probe");

    new.run("ask hi").fails().has("toolkeep secret set provider_api_key");
    new.feed("secret set provider_api_key", "a-new-key").ok();
    new.feed("secret set provider_headers_X-Team", "a-team").ok();
    assert_eq!(new.run("ask hi").ok(), "hello");
    assert_eq!(model.posts()[0].header("authorization"), Some("Bearer a-new-key"));
}

#[test]
fn without_the_key_a_home_keeps_the_secrets_that_it_has() {
    let home = with_secrets(&Model::script([]));
    let config = home.read(".toolkeep/config.toml");
    home.shell("rm .toolkeep/backup.key");
    home.feed("secret set later", "hush-later").ok();
    remember(&home, "emacs");
    home.run("backup with-another-key").ok();

    home.run("restore b").ok().has("were not restored").lacks("secret set").lacks("browser login").lacks("replace [");
    facts(&home).has("vim");
    assert_eq!(home.read(".toolkeep/config.toml"), config);
    for file in SECRET_FILES {
        home.read(format!(".toolkeep/{file}")).has(MARKER);
    }
    home.run("secret list").ok().has("brave").has("later");

    // The home's key is for another provider now, and must not be sent to the backup's.
    home.config(&config.replace("127.0.0.1", "localhost").replace("hush-provider-key", "hush-of-another"));
    let told = home.run("restore b").ok();
    told.has("secret set provider_api_key").lacks("telegram");
    home.read(".toolkeep/config.toml").has("hush-telegram").has("hush-password").lacks("hush-of-another");
    home.shell("cat .toolkeep/before-restore/*/config.toml").has("hush-of-another");
}
