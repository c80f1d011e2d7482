//! Updating, rolling back, signatures, trust and sync.

use std::sync::{Arc, Barrier};
use std::time::Duration;

use serde_json::json;

use super::sources::{commit, markdown};
use crate::support::guests::{self, Tiny};
use crate::support::{Home, Response, Run, Server, Text};

fn release(home: &Home, version: u32, hosts: &[&str], steps: &str) {
    home.skill(
        "tiny",
        &Tiny::named("tiny").build(),
        format!("version = \"{version}\"\n[permissions]\nnet = {hosts:?}"),
    );
    home.write("tiny/SKILL.md", markdown("tiny", steps));
}

fn shown(home: &Home) -> String {
    home.run("skill show tiny").ok()
}

#[test]
fn an_update_shows_its_difference_and_a_wider_one_waits_for_the_owner() {
    let home = Home::new();
    release(&home, 1, &["a.example", "gone.example"], "Do this.");
    home.run("skill install ./tiny --yes").ok();
    assert_eq!(home.run("skill update").ok(), "tiny is up to date.");
    home.run("skill revoke tiny --net a.example").ok();

    release(&home, 2, &["a.example"], "Do that.");
    let narrower = home.run("skill update tiny");
    narrower.ok();
    narrower.stderr.has("- can send requests to gone.example").has("-Do this.").has("+Do that.");
    shown(&home).has("tiny 2").has("touch nothing");

    release(&home, 3, &["a.example", "b.example"], "Do that.");
    home.run("skill update tiny").fails().has("+ can send requests to b.example").has("old version still runs");
    shown(&home).has("tiny 2");
    home.run("skill update tiny --yes").ok();
    shown(&home).has("tiny 3").has("It can:\n  - send requests to b.example\n");

    home.run("skill rollback tiny").ok();
    shown(&home).has("tiny 2").has("touch nothing");
    home.run("skill rollback tiny").ok();
    shown(&home).has("tiny 3");
    home.run("skill rollback files").fails().has("no earlier version");
}

#[test]
fn a_new_default_for_a_setting_that_a_grant_names_is_a_wider_grant() {
    let home = Home::new();
    let write = |url: &str| {
        home.skill(
            "tiny",
            &Tiny::named("tiny").build(),
            format!("permissions.net = \"{{settings.url}}\"\nsettings.url = \"{url}\""),
        )
    };
    home.run(&format!("skill install {} --yes", write("https://a.example"))).ok();
    write("https://b.example");
    home.run("skill update").fails().has("b.example");
}

#[test]
fn trust_holds_for_one_digest() {
    let home = Home::new();
    release(&home, 1, &[], "");
    home.run("skill install ./tiny --yes").ok();
    let trusted = || home.run("skill show tiny --json").json()["trusted"] == true;
    assert!(!trusted());
    home.run("skill trust tiny").ok();
    assert!(trusted());
    home.run("skill show tiny").ok().has("You trust this version");
    release(&home, 2, &[], "");
    home.run("skill update").stderr.has("toolkeep skill trust tiny").lacks("You trust this version");
    assert!(!trusted());
}

#[test]
fn the_first_signer_is_pinned_and_trusted_keys_vouch_for_others() {
    let home = Home::new();
    let sign = |author: &str| {
        home.run(&format!("skill sign tiny --home {author}")).ok().rsplit(' ').next().unwrap().to_owned()
    };
    release(&home, 1, &[], "");
    let first = sign("first");
    home.run("skill install ./tiny --yes").stderr.has(&format!("Signed by: {first}"));

    release(&home, 2, &[], "");
    home.run("skill update").fails().has("does not match its files");
    home.run("skill pack tiny").fails().has("sign` again");
    std::fs::remove_file(home.user.join("tiny/skill.minisig")).unwrap();
    home.run("skill update").fails().has("is not signed");
    let second = sign("second");
    home.run("skill install ./tiny --yes").fails().has("the signer has changed").has(&second);
    shown(&home).has("tiny 1");

    home.config(&format!("[skills]\ntrusted_keys = [\"{second}\"]"));
    home.run("skill update").ok();
    shown(&home).has("tiny 2").has(&second);
}

#[test]
#[ignore = "needs minisign on PATH"]
fn signatures_work_both_ways_with_the_real_minisign() {
    let home = Home::new().with_toolchains();
    release(&home, 1, &[], "");
    let ours = home.run("skill sign tiny").ok().rsplit(' ').next().unwrap().to_owned();
    home.write("listing", home.run("skill sign tiny --listing").stdout);
    home.shell(&format!("minisign -V -P {ours} -m listing -x tiny/skill.minisig")).has("verified");

    home.shell("minisign -G -W -p their.pub -s their.key; minisign -S -s their.key -m listing -x tiny/skill.minisig");
    home.run("skill install ./tiny").fails().has("cannot be checked");
    home.config(&format!("[skills]\ntrusted_keys = \"\"\"{}\"\"\"", home.read("their.pub")));
    home.run("skill install ./tiny --yes").stderr.has("one of your trusted_keys");
    home.run("skill sign tiny --key their.key").ok();
    home.shell("minisign -V -p their.pub -m listing -x tiny/skill.minisig").has("verified");
}

#[test]
fn sync_rebuilds_the_pinned_set_elsewhere_after_consent() {
    let (home, other) = (Home::new(), Home::new());
    home.skill(
        "repo",
        &Tiny::named("pinned").build(),
        "name = \"pinned\"\nversion = \"1\"\n[permissions]\nnet = [\"a.example\"]",
    );
    commit(&home, "true");
    release(&home, 1, &[], "");
    for source in [&format!("git+file://{}/repo", home.user.display()), "./tiny", "weather"] {
        home.run(&format!("skill install {source} --yes")).ok();
    }
    home.run("skill grant pinned --net mine.example").ok();
    commit(&home, "echo later > more");
    release(&home, 2, &[], "");

    other.write(".toolkeep/skills.lock", home.read(".toolkeep/skills.lock"));
    other.run("skill sync").fails().has("mine.example");
    other.run("tool list").ok().lacks("pinned");
    other.run("skill sync --yes").fails().has("but the lock file pins").has("not installed: tiny");
    other.run("tool list").ok().has("pinned").has("weather").lacks("tiny");
    assert_eq!(other.run("skill show pinned --json").json(), home.run("skill show pinned --json").json());

    release(&home, 1, &[], "");
    let third = Home::new();
    third.run(&format!("skill sync {} --yes", home.state.join("skills.lock").display())).ok();
    assert_eq!(third.run("skill list").ok(), home.run("skill list").ok());
}

#[test]
fn after_a_kill_at_any_point_a_skill_is_wholly_old_or_wholly_new() {
    let (home, mut random) = (Home::new(), fastrand::Rng::with_seed(4));
    let release = |n: u32| {
        home.skill(
            "tiny",
            &Tiny::named(&format!("tool{n}")).build(),
            format!("version = \"{n}\"\n[permissions]\nenv = \"V{n}\""),
        )
    };
    let started = std::time::Instant::now();
    home.run(&format!("skill install {} --yes", release(0))).ok();
    let whole: Duration = started.elapsed();
    for n in 1..25 {
        let mut install = home.command(&format!("skill install {} --yes", release(n))).spawn().unwrap();
        std::thread::sleep(whole.mul_f64(random.f64() * 1.2));
        install.kill().and_then(|()| install.wait()).unwrap();
        let skill = home.run("skill show tiny --json").json();
        let version = skill["version"].as_str().unwrap();
        assert_eq!(skill["grants"]["env"], json!([format!("V{version}")]));
        home.call(&format!("tool{version}"), json!({})).ok();
    }
}

#[test]
fn a_call_in_flight_finishes_on_the_version_it_began_with() {
    let both = Arc::new(Barrier::new(2));
    let held = both.clone();
    let server = Server::new(move |_| Response::new(200, format!("{:?}", (held.wait(), held.wait()))));
    let home = Home::new();
    home.install_probe(&format!("[permissions]\nnet = [\"{}\"]", server.url));
    let call =
        home.command(&format!("tool call probe '{}'", json!({"op": "http", "target": server.url}))).spawn().unwrap();
    both.wait();
    home.run(&format!("skill install --yes {}", home.skill("probe", &guests::built("echo"), ""))).ok();
    both.wait();
    assert_eq!(Run::of(call).json()["status"], 200);
}

#[test]
fn a_lock_file_cannot_claim_a_signer_or_replace_a_skill_unremarked() {
    let (theirs, own) = (Home::new(), Home::new());
    [&theirs, &own].iter().zip(1..).for_each(|(home, version)| {
        release(home, version, &[], "Do this.");
        home.run("skill install ./tiny --yes").ok();
    });
    let lock = theirs.read(".toolkeep/skills.lock");
    own.write(
        "claimed.lock",
        lock.replace("enabled", "signer = \"RWQf6LRCGA9i53mlYecO4IzT51TGPpvWucNSCh1CBM0QTaLn73Y7GFO3\"\nenabled"),
    );
    own.run("skill sync claimed.lock --yes").fails().has("not signed");
    own.write("plain.lock", lock);
    own.run("skill sync plain.lock").fails().has("takes over its settings, store and secrets");
}
