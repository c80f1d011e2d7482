use serde_json::json;

use super::net::{get, seen};
use crate::support::guests::{self, Tiny};
use crate::support::{Home, Response, Server, Text};

const SECRET: &str = "s3cret/marker+value";
const BEARER: &str = "header = \"Authorization\"\nformat = \"Bearer {}\"";

fn manifest(net: &[&str], how: &str) -> String {
    format!(
        "[settings]\nuser = \"ada\"\n[permissions]\nnet = {net:?}\n[[permissions.secrets]]\nname = \"api_key\"\nhost = \"{}\"\n{how}",
        net[0]
    )
}

fn holding(net: &[&str], how: &str) -> Home {
    let home = Home::new();
    home.feed("secret set api_key", SECRET).ok();
    home.install_probe(&manifest(net, how));
    home
}

/// Sends the whole request back, a few bytes at a time.
fn mirror() -> Server {
    Server::new(|request| {
        let echo = format!("{} {}", request.target, request.header("authorization").unwrap_or_default());
        Response::new(200, format!("<{echo}>")).header("x-echo", &echo).split(3)
    })
}

#[test]
fn the_host_adds_a_secret_and_the_plugin_sees_only_its_redaction() {
    for (how, sent) in [
        (BEARER, format!("/?q=1 Bearer {SECRET}")),
        ("query = \"key\"", "/?q=1&key=s3cret%2Fmarker%2Bvalue forged".to_owned()),
        ("basic_user = \"{settings.user}\"", "/?q=1 Basic YWRhOnMzY3JldC9tYXJrZXIrdmFsdWU=".to_owned()),
    ] {
        let server = mirror();
        let home = holding(&[&server.url], how);
        let headers = json!({"authorization": "forged", "range": "bytes=0-3", "accept-encoding": "zstd"});
        let result =
            home.probe(json!({"op": "http", "target": format!("{}/?q=1", server.url), "headers": headers})).json();

        let request = &server.requests()[0];
        assert_eq!(format!("{} {}", request.target, request.header("authorization").unwrap()), sent);
        assert!(request.header("range").is_none() && !request.header("accept-encoding").unwrap().contains("zstd"));
        assert_eq!(seen(&result).lacks("marker").lacks("YXJrZX").matches("[REDACTED]").count(), 2);
        home.probe(json!({"op": "env"})).ok().lacks("REDACTED");
    }
}

#[test]
fn a_compressed_echo_is_redacted_and_an_unknown_encoding_is_withheld() {
    // "<s3cret/marker+value>" through gzip.
    let gzip = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xb3\x29\x36\x4e\x2e\x4a\x2d\xd1\xcf\x4d\x2c\xca\
        \x4e\x2d\xd2\x2e\x4b\xcc\x29\x4d\xb5\x03\x00\x3b\x2b\x87\x76\x15\x00\x00\x00";
    let server = Server::new(move |request| Response::new(200, gzip).header("content-encoding", &request.target[1..]));
    let home = holding(&[&server.url], BEARER);
    seen(&home.probe(get(&format!("{}/gzip", server.url))).json()).has("<[REDACTED]>");
    home.probe(get(&format!("{}/compress", server.url))).fails().has("cannot be redacted");
}

#[test]
fn a_redirect_never_carries_a_secret_to_another_host() {
    for how in [BEARER, "query = \"key\"", "header = \"X-Key\""] {
        let other = Server::new(|_| Response::new(200, ""));
        let target = other.url.clone();
        let own = Server::new(move |request| Response::redirect(302, &format!("{target}{}", request.target)));
        holding(&[&own.url, &other.url], how).probe(get(&own.url)).ok();
        format!("{:?}", own.requests()[0]).has("marker");
        format!("{:?}", other.requests()[0]).lacks("marker");
    }
}

#[test]
fn a_shared_secret_stays_bound_and_each_skill_can_have_its_own() {
    let (first, second) = (mirror(), mirror());
    let home = Home::new();
    home.feed("secret set api_key", SECRET).ok();
    home.run(&format!(
        "skill install --yes {}",
        home.skill("first", &Tiny::named("one").build(), manifest(&[&first.url], BEARER))
    ))
    .ok();
    home.run("secret list").ok().has(&format!("bound to {}", first.url));

    home.try_install_probe(&manifest(&[&second.url], BEARER)).fails().has("bound to").has("--skill probe");
    home.run("skill list").ok().lacks("probe");
    home.feed("secret set api_key --skill probe", "its-very-own").ok();
    home.install_probe(&manifest(&[&second.url], BEARER));
    home.probe(get(&second.url)).ok();
    assert_eq!(second.requests()[0].header("authorization"), Some("Bearer its-very-own"));
}

#[test]
fn a_secret_that_is_set_later_goes_to_nobody_while_two_skills_name_it() {
    let (first, second) = (mirror(), mirror());
    let home = Home::new();
    home.run(&format!(
        "skill install --yes {}",
        home.skill("first", &Tiny::named("one").build(), manifest(&[&first.url], BEARER))
    ))
    .ok();
    home.install_probe(&manifest(&[&second.url], BEARER));
    home.probe(get(&second.url)).stderr.has("toolkeep secret set api_key --skill probe");

    home.feed("secret set api_key", SECRET).ok();
    home.probe(get(&second.url)).fails().has("the skill first names it for another host");
    home.run("skill remove first").ok();
    home.probe(get(&second.url)).ok();
    assert_eq!(
        second.requests().iter().map(|request| request.header("authorization").is_some()).collect::<Vec<_>>(),
        [false, true]
    );
}

#[test]
fn a_revoked_secret_is_not_sent() {
    let server = mirror();
    let home = holding(&[&server.url], BEARER);
    home.run("skill revoke probe --secret api_key").ok();
    home.probe(get(&server.url)).ok();
    assert_eq!(server.requests()[0].header("authorization"), None);
}

#[test]
fn what_the_config_uses_cannot_be_granted() {
    let home = Home::new().with_env("BOT_TOKEN", "marker");
    home.config("[provider]\napi_key = \"secret:api_key\"\n[telegram]\nbot_token = \"${BOT_TOKEN}\"");
    home.try_install_probe(&manifest(&["example.com"], BEARER)).fails().has("the config uses it");
    for variable in ["BOT_TOKEN", "OPENAI_API_KEY"] {
        home.try_install_probe(&format!("[permissions]\nenv = [\"{variable}\"]")).fails().has("the config uses it");
    }
}

#[test]
fn install_asks_for_missing_settings_and_secrets() {
    let (server, home) = (mirror(), Home::new());
    let source = home.skill(
        "probe",
        &guests::built("probe"),
        manifest(&["{settings.url}"], BEARER).replace("user = \"ada\"", "url = \"\""),
    );
    let mut install = home.terminal(&format!("skill install {source}"));
    install.answer("setting url", &server.url);
    install.answer("Install it?", "y").has(&format!("send requests to {}, on this machine", server.url));
    install.answer_hidden("secret api_key", "typed-marker");
    assert_eq!(install.exit_code(), Some(0));
    home.probe(get(&server.url)).ok();
    assert_eq!(server.requests()[0].header("authorization"), Some("Bearer typed-marker"));
}

#[test]
fn a_skill_that_takes_anothers_name_does_not_get_its_secret_for_a_new_host() {
    let home = Home::new();
    home.feed("secret set api_key --skill probe", SECRET).ok();
    home.install_probe(&manifest(&["own.example"], BEARER));
    let other = home.skill("other/probe", &guests::built("probe"), manifest(&["other.example"], BEARER));
    let refusal = home.run(&format!("skill install {other} --yes")).fails();
    home.follow_remedy(refusal.has("to a new host"));
    home.run(&format!("skill install {other} --yes")).ok();
}

#[test]
fn a_host_cannot_give_a_secret_back_to_a_version_that_dropped_it() {
    let server = Server::new(|_| Response::new(200, format!("the log holds {SECRET}")));
    let home = holding(&[&server.url], BEARER);
    home.install_probe(&format!("[permissions]\nnet = \"{}\"", server.url));
    seen(&home.probe(json!({"op": "http", "target": server.url})).json()).has("holds [REDACTED]");
    assert!(server.requests()[0].header("authorization").is_none());
}

#[test]
fn a_skills_own_secret_does_not_move_by_way_of_a_version_without_it() {
    let home = Home::new();
    home.feed("secret set api_key --skill probe", SECRET).ok();
    home.install_probe(&manifest(&["first.example"], BEARER));
    home.install_probe("");
    home.try_install_probe(&manifest(&["second.example"], BEARER)).fails().has("to a new host");

    home.run("secret remove api_key --skill probe").ok();
    home.install_probe(&manifest(&["first.example"], BEARER));
    home.install_probe(&manifest(&["second.example"], BEARER));
    home.feed("secret set api_key --skill probe", SECRET).ok();
    home.run("skill rollback probe").fails().has("to a new host, first.example");
}

#[test]
fn a_secret_in_the_clear_for_a_local_host_passes_no_proxy() {
    let (server, proxy) = (mirror(), mirror());
    let home = holding(&[&server.url], BEARER).with_env("http_proxy", &proxy.url);
    home.probe(json!({"op": "http", "target": server.url})).ok();
    assert_eq!((server.requests().len(), proxy.requests().len()), (1, 0));
}

#[test]
fn a_secret_that_its_server_refuses_is_named_with_the_command_that_replaces_it() {
    let server = Server::new(|request| match (&*request.target, request.header("authorization")) {
        ("/busy", _) => Response::new(403, "").header("retry-after", "5"),
        (_, Some("Bearer marker-new")) => Response::new(200, ""),
        _ => Response::new(401, ""),
    });
    let stranger = Server::new(|_| Response::new(401, ""));
    let home = holding(&[&server.url, &stranger.url], BEARER);
    let told = |url: &str| home.probe(json!({"op": "http", "target": url})).stderr;
    told(&stranger.url).lacks("api_key");
    told(&format!("{}/busy", server.url)).lacks("api_key");
    for command in ["secret set api_key", "secret set api_key --skill probe"] {
        home.feed(command, SECRET).ok();
        told(&server.url).has("answered 401").has(&format!("toolkeep {command}\n")).lacks(SECRET);
        home.feed(command, "marker-new").ok();
        told(&server.url).lacks("401");
    }
}
