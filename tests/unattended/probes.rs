//! Probes, against servers on loopback that fail, hang and recover.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::chat::{Bot, echo, with};
use crate::support::server::closed_port;
use crate::support::telegram::{GUEST, OWNER};
use crate::support::{Home, MARK, Response, Server, Text, eventually, is_alive};

/// It answers with that status, or hangs for 0.
fn target() -> (Server, Arc<AtomicU16>) {
    let status = Arc::new(AtomicU16::new(200));
    let shared = status.clone();
    let server = Server::new(move |_| match shared.load(Relaxed) {
        0 => Response::new(200, "").hanging(),
        status => Response::new(status, "fine"),
    });
    (server, status)
}

/// Makes a probe, and checks it once.
fn check(home: &Home, args: Value) -> String {
    let name = json!({"name": format!("p{}", fastrand::u32(..))});
    home.act("health_probe", "create", with(args, name.clone())).ok();
    home.call("health_probe", with(name, json!({"action": "run"}))).ok()
}

#[test]
fn an_outage_gives_one_alert_and_one_recovery_also_across_a_restart() {
    let (server, status) = target();
    let probe = format!(
        "[[health.probes]]\nname = \"API\"\ntarget = {:?}\nschedule = \"every 1m\"\nexpected_body = \"fine\"\ntimeout_secs = 2",
        server.url
    );
    let mut bot = Bot::on_clock(echo(), &probe);
    bot.home.await_runs("API", 1);
    for (minute, (answer, alerts)) in (1..).zip([(500, 0), (0, 0), (503, 1), (500, 1), (200, 2), (200, 2)]) {
        status.store(answer, Relaxed);
        bot.home.set_clock(&format!("2026-05-07T12:0{minute}:00Z"));
        bot.home.await_runs("API", minute + 1);
        assert_eq!(bot.sent().len(), alerts, "minute {minute}");
        if minute == 3 {
            bot.daemon.take().unwrap().stop();
            bot.restart();
        }
    }
    bot.sent()[0].has("API is down: HTTP 503");
    bot.sent()[1].has("API has recovered").has("2 min");
    let history = bot.home.act("health_probe", "history", json!({"name": "api"})).ok();
    history.has("Uptime 42.8%: 3 of 7").has("p50").has("p99").has("✗✗✗✗").has("no answer within 2 s");
    bot.telegram.say(OWNER, "/probes");
    bot.telegram.expect(OWNER, "API: healthy");
    assert!(bot.model.posts().is_empty());

    bot.home.set_clock("2026-05-15T12:00:00Z");
    bot.home.await_runs("API", 8);
    bot.restart();
    eventually("old checks to go", || bot.home.statuses("API").len() == 1);
}

#[test]
fn a_target_that_flaps_gives_no_flood_and_its_chat_hears_when_it_settles() {
    let ((server, status), bot) = (target(), Bot::on_clock(echo(), ""));
    let probe = json!({"name": "NAS", "target": server.url, "schedule": "monthly", "consecutive_failures_alert": 1, "alert_session_ids": ["telegram:2"]});
    bot.home.act("health_probe", "create", probe).ok();
    bot.home.await_runs("NAS", 1);
    for round in 0..20 {
        status.store([500, 200][round % 2], Relaxed);
        bot.home.act("health_probe", "run", json!({"name": "NAS"})).ok();
    }
    bot.home.set_clock("2026-05-07T13:00:00Z");
    bot.home.act("health_probe", "run", json!({"name": "NAS"})).ok();
    bot.telegram.expect(GUEST, "NAS has settled, and is up");
    assert_eq!((bot.telegram.texts(GUEST).len(), bot.sent().len()), (6, 0));
    bot.telegram.texts(GUEST)[4].has("is flapping");
}

#[test]
fn http_checks_status_body_latency_and_certificate_and_keeps_its_headers_to_its_host() {
    let other = Server::new(|_| Response::new(200, ""));
    let onward = other.url.clone();
    let (site, certificate) = Server::with_tls(move |request| match &*request.target {
        "/away" => Response::redirect(302, &onward),
        "/slow" => (std::thread::sleep(std::time::Duration::from_millis(50)), Response::new(200, "")).1,
        _ => Response::new(200, "Planted words"),
    });
    let (home, url) = (Home::new(), &site.url);
    home.write(".toolkeep/ca.pem", certificate);
    check(&home, json!({"target": url})).has("failed").has("trusted_certs");
    home.config("[network]\ntrusted_certs = \"ca.pem\"");
    home.feed("secret set token", "marker-token").ok();
    for (args, expected) in [
        (json!({"method": "post", "headers": {"X-Key": "secret:token"}}), "days left"),
        (json!({"min_cert_days": 4_000_000}), "fewer than 4000000"),
        (json!({"expected_status": 204}), "where 204 is expected"),
        (json!({"expected_body": "ok"}), "the body lacks \"ok\""),
        (json!({"target": format!("{url}/slow"), "latency_threshold_ms": 10}), "the threshold is 10 ms"),
        (json!({"target": format!("{url}/away"), "expected_status": 302}), "is healthy"),
        (json!({"target": format!("{url}/away")}), "is a private address"),
        (json!({"target": format!("{url}/away"), "headers": {"X-Key": "a"}}), "must not get this probe's headers"),
    ] {
        check(&home, with(json!({"target": url}), args)).has(expected).lacks("Planted");
    }
    assert_eq!(
        (&*site.requests()[0].method, site.requests()[0].header("x-key"), other.requests().len()),
        ("POST", Some("marker-token"), 0)
    );
}

#[test]
fn ports_files_and_commands_are_checked() {
    let (home, (open, _), (closed, _socket)) = (Home::new(), target(), closed_port());
    home.shell("touch -d '3 hours ago' backup");
    for (probe_type, target, more, expected) in [
        ("port", &open.url[7..], json!({}), "is healthy"),
        ("port", &closed[7..], json!({}), "refused"),
        ("file", "~/backup", json!({"max_age_secs": 86_400}), "is healthy"),
        ("file", "~/backup", json!({"max_age_secs": 3600}), "3 h old, and the limit is 60 min"),
        ("file", "~/missing", json!({}), "cannot find"),
        ("command", "echo active", json!({"expected_body": "active"}), "is healthy"),
        ("command", "echo idle", json!({"expected_body": "active"}), "the output lacks"),
        ("command", "echo broken; exit 3", json!({}), "failed"),
        ("command", "echo $$ >pid; exec sleep 600", json!({"timeout_secs": 1}), "did not end within 1 s"),
    ] {
        check(&home, with(json!({"probe_type": probe_type, "target": target}), more)).has(expected);
    }
    eventually("the command to end", || !is_alive(home.pid_in("pid")));
    assert!(
        home.audit()
            .iter()
            .any(|record| record["tool"] == "terminal" && record["origin"].to_string().contains("probe p"))
    );
}

#[test]
fn what_could_do_harm_asks_once_when_it_is_made() {
    let (home, (server, _)) = (Home::new(), target());
    let create = |args| home.call("health_probe", with(json!({"action": "create", "name": "p"}), args));
    create(json!({"target": server.url})).fails().has("it is a private address");
    create(json!({"probe_type": "port", "target": &server.url[7..]})).fails().has("it is a private address");
    create(json!({"probe_type": "command", "target": MARK})).fails().has("its command would run unasked");
    home.config("[network]\nallow_private = \"127.0.0.1\"");
    create(json!({"target": server.url, "method": "DELETE"})).fails().has("may change something");
    create(json!({"target": server.url, "headers": {"a": "secret:api_key"}})).fails().has("one of your secrets");
    create(json!({"target": server.url, "alert_session_ids": ["telegram:9"]})).fails().has("alerts other chats");
    assert!(server.requests().is_empty() && !home.is_marked());

    // One that was safe when it was made has no approval to fall back on.
    home.write(".ssh/id_ed25519", "marker-key");
    create(json!({"probe_type": "command", "target": "cat ~/status"})).ok();
    create(json!({"target": server.url})).fails().has("named p already");
    home.shell("ln -s .ssh/id_ed25519 status");
    home.call("health_probe", json!({"action": "run", "name": "p"})).ok().has("needs approval").lacks("marker-key");
    check(&home, json!({"probe_type": "command", "target": MARK})).has("is healthy");
    assert!(home.is_marked());
}
