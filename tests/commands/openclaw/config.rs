//! Finding OpenClaw's config, and reading it as OpenClaw does.

use serde_json::json;

use super::{IMPORT, home_with, imported_config};
use crate::support::{Home, Text};

#[test]
fn json5_with_includes_and_variables_is_read_from_a_profiles_folder() {
    let home = Home::new().with_env("OPENCLAW_PROFILE", "work").with_env("KEY", "not-the-one-it-runs-with");
    let config = "\u{feff}// Mine\r\n{ $include: ['parts/a.json5', './parts/b.json5'], \
                  /* wins */ env: { vars: { HOST: 'b.example' } },\r\n\
                  agents: { defaults: { model: 'Quick', models: { 'own/vendor/small': { alias: 'quick', }, }, }, }, }";
    home.write(".openclaw-work/openclaw.json", config);
    home.write(
        ".openclaw-work/parts/a.json5",
        "{env: {vars: {HOST: 'a.example'}}, models: {$include: 'models.json5'}}",
    );
    home.write(".openclaw-work/parts/b.json5", "{models: {providers: {own: {api: 'anthropic-messages'}}}}");
    let models =
        "{providers: {own: {baseUrl: 'https://${HOST}/$${KEPT}', apiKey: '${KEY}', headers: {'X-Team': 'blue'}}}}";
    home.write(".openclaw-work/parts/models.json5", models);
    home.write(".openclaw-work/.env", "# KEY=no\r\nexport KEY = \"pa$$word#of-the-provider\" # mine\r\n");
    home.run(IMPORT).ok();

    let provider = json!({
        "kind": "anthropic",
        "base_url": "https://b.example/$${KEPT}",
        "api_key": "secret:api_key",
        "models": {"primary": "vendor/small"},
        "headers": {"X-Team": "blue"},
    });
    assert_eq!(imported_config(&home)["provider"], provider);
    home.read(".toolkeep/secrets.toml").has("pa$$word#of-the-provider");
}

#[test]
fn a_key_is_taken_from_where_its_reference_leads_and_no_program_is_run() {
    let providers = json!({
        "json": {"source": "file", "path": "~/keys.json"},
        "plain": {"source": "file", "path": "~/key.txt", "mode": "singleValue"},
        "vault": {"source": "exec", "command": "/bin/true"},
    });
    for (reference, outcome) in [
        (json!(null), Ok("in-the-usual-variable")),
        (json!({"source": "env", "id": "OWN"}), Ok("in-its-own-variable")),
        (json!({"source": "file", "provider": "json", "id": "/a/b"}), Ok("in-a-json-file")),
        (json!({"source": "file", "provider": "plain", "id": "value"}), Ok("in-a-plain-file")),
        (json!({"source": "exec", "provider": "vault", "id": "key"}), Err("comes from a program")),
        (json!("${UNSET}"), Err("the variable UNSET is not set")),
    ] {
        let home = home_with(json!({
            "agents": {"defaults": {"model": "groq/llama"}},
            "models": {"providers": {"groq": {"apiKey": reference}}},
            "secrets": {"providers": providers},
        }));
        home.write(".openclaw/.env", "GROQ_API_KEY=in-the-usual-variable\nOWN='in-its-own-variable'");
        home.write("keys.json", r#"{"a": {"b": "in-a-json-file"}}"#);
        home.write("key.txt", "in-a-plain-file\n");
        let plan = home.run("import openclaw ~/.openclaw/ --yes").ok();
        match outcome {
            Ok(key) => {
                plan.lacks(key);
                home.read(".toolkeep/secrets.toml").has(&format!("\"{key}\""));
            }
            Err(reason) => {
                plan.has(reason);
                assert_eq!(imported_config(&home), json!({}));
            }
        }
    }
}

#[test]
fn a_config_that_cannot_be_read_is_refused_with_the_cause() {
    let home = Home::new();
    home.run(IMPORT).fails().has("there is no openclaw.json").has("import openclaw DIR");
    home.write("outside.json", "{}");
    for (config, cause) in [
        ("{\n  token: 'the-secret' oops }".into(), "line 2"),
        ("[]".into(), "is no config"),
        ("{$include: 'openclaw.json'}".into(), "more than 10 deep"),
        ("{$include: 'gone.json'}".into(), "includes gone.json"),
        ("{$include: '../outside.json'}".into(), "outside its folder"),
        ("{a:[".repeat(200_000), "nests more than 64 deep"),
    ] {
        home.write(".openclaw/openclaw.json", config);
        home.run(IMPORT).fails().has(cause).lacks("the-secret");
    }
}
