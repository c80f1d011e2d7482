//! Links, sessions and tokens, from their making to their end.

use std::io::{BufRead, BufReader};

use serde_json::json;

use super::live_events;
use crate::chat::{Bot, echo};
use crate::support::api::origin_of;
use crate::support::model::list;
use crate::support::telegram::OWNER;
use crate::support::{Api, Daemon, Home, Text, Web, awaited};

#[test]
fn a_link_works_once_and_what_is_revoked_stays_so_after_a_restore() {
    let home = Home::new().with_stand_in("browser", "echo \"$1\" > \"$HOME/opened\"").with_env("BROWSER", "browser");
    let mut daemon = Daemon::of(home.command("web"));
    let link = BufReader::new(daemon.child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let web = Web::of(daemon);
    link.has(&format!("{}/#code=", web.origin));

    // Every user can read a browser's arguments, so those only lead to the link.
    let opened = awaited("the browser", || {
        std::fs::read_to_string(home.user.join("opened")).ok().filter(|text| text.ends_with('\n'))
    });
    if cfg!(target_os = "linux") {
        opened.lacks(link.split_once("#code=").unwrap().1);
        let (origin, secret) = opened.trim().rsplit_once('/').unwrap();
        web.stranger().try_sign_in(&format!("#code={secret}")).fails(401);
        assert_eq!(Api::at(origin).get("/").status, 403);
        assert_eq!(Api::at(origin).get(&format!("/{secret}")).header("location"), Some(&*link));
    }
    assert!(!home.state.join("config.toml").exists());

    let phone = web.stranger().with("user-agent", "Mozilla/5.0 (iPhone) Version/18.0 Safari/604.1").sign_in(&link);
    web.stranger().try_sign_in(&link).fails(401).has("has been used");
    let old_link = home.sign_in_link();
    home.database().execute("UPDATE web_keys SET created_at = created_at - 600001 WHERE kind = 'code'", []).unwrap();
    web.stranger().try_sign_in(&old_link).fails(401);

    let desk = web.browser(&home);
    let made = desk.post("/api/tokens", json!({"name": "backup job"})).ok();
    let token = web.stranger().with("authorization", &format!("bearer {}", made["token"].as_str().unwrap()));
    token.get("/api/sessions").ok();
    home.run("web list").ok().has("Safari on iPhone").has("backup job");
    let stored = home.shell("cat .toolkeep/toolkeep.db*");
    stored.lacks("tkweb_");
    home.run("backup before.tar.gz").ok();

    let browsers = desk.get("/api/browsers").ok();
    let other = list(&browsers["items"]).iter().find(|browser| browser["is_current"] == false).unwrap();
    let mut stream = live_events(&phone);
    stream.next().unwrap();
    let open_link = home.sign_in_link();
    desk.delete(&format!("/api/browsers/{}", other["id"])).ok();
    assert_eq!(stream.next(), None, "the stream ends with its session");
    phone.get("/api/sessions").fails(401);
    web.stranger().try_sign_in(&open_link).fails(401);
    home.run(&format!("web revoke {} 999", made["id"])).fails().has("none was revoked");
    home.run(&format!("web revoke {}", made["id"])).ok();
    token.get("/api/sessions").fails(401);
    desk.post("/api/sign-out", json!({})).ok();
    desk.get("/api/sessions").fails(401);
    let idle = web.browser(&home);
    home.database().execute("UPDATE web_keys SET used_at = used_at - 31 * 86400000", []).unwrap();
    idle.get("/api/sessions").fails(401);
    json!(home.audit()).to_string().has("web_sign_in").has(" (id ").has("web_token").has("web_revoke").lacks("tkweb_");

    assert_eq!(web.daemon.stop(), Some(0));
    home.run("restore before.tar.gz --yes").ok();
    let web = home.web();
    for revoked in [phone, desk, token] {
        revoked.moved_to(&web.origin).get("/api/sessions").fails(401);
    }
}

#[test]
fn only_an_owners_private_chat_gets_a_link_which_no_model_sees_and_which_ends_with_their_role() {
    let bot = Bot::start(echo(), "");
    let stranger = Api::at(&origin_of(bot.daemon.as_ref().unwrap()));
    bot.ask(-5, OWNER, "/web", "private chat").lacks("#code=");
    let answer = bot.ask(OWNER, OWNER, "/web", "#code=");
    answer.has("web.public_url");
    let link = answer.split_whitespace().find(|word| word.contains("#code=")).unwrap();

    bot.ask(OWNER, OWNER, &format!("what is {link}"), "echo what is");
    bot.last_request().lacks("tkweb_").lacks("signs one browser in");
    let browser = stranger.sign_in(link);
    let made = browser.post("/api/tokens", json!({"name": "theirs"})).ok();
    let token = stranger.with("authorization", &format!("Bearer {}", made["token"].as_str().unwrap()));
    token.get("/api/sessions").ok().to_string().has("telegram:1").lacks("tkweb_");

    let config = bot.home.read(".toolkeep/config.toml");
    bot.home.config(&format!("{config}owner_ids = [2]\n"));
    browser.get("/api/sessions").fails(401);
    token.get("/api/sessions").fails(401);
    bot.home.run("web revoke --all").ok();
    bot.home.config(&config);
    browser.get("/api/sessions").fails(401);
    token.get("/api/sessions").fails(401);
}
