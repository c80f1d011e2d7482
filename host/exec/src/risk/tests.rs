//! Checks each rule against its own examples, and that no syntax hides an unsafe command.

use toolkeep_config::{Config, Home};

use super::rules::RULES;
use super::*;
use crate::places::Places;

/// A user's folder with a home in it. Commands are only judged here, never run.
fn places() -> (Places, tempfile::TempDir) {
    let user = tempfile::tempdir().unwrap();
    let home = Home::open(Some(&user.path().join(".toolkeep"))).unwrap();
    std::fs::create_dir(user.path().join("project")).unwrap();
    (Places::for_user(&home, &Config::default(), user.path()), user)
}

fn judge(line: &str, places: &Places) -> Risk {
    assess(line, &places.user.join("project"), places, &[]).unwrap()
}

#[test]
fn each_rule_gives_its_reason_for_its_examples_and_not_for_its_near_misses() {
    let (places, _user) = places();
    let mut faults = Vec::new();
    for rule in &RULES.rules {
        assert!(!rule.examples.is_empty() && !rule.reason.is_empty(), "{} lacks examples or a reason", rule.run);
        for example in &rule.examples {
            let risk = judge(example, &places);
            let is_its_own = risk.reasons.iter().any(|reason| reason.ends_with(&rule.reason));
            if risk.level != rule.level || !is_its_own {
                faults.push(format!("{example}: {:?}, {:?}", risk.level, risk.reasons));
            }
        }
        let passed = rule.near.iter().filter(|line| judge(line, &places).level == Level::Safe);
        faults.extend(passed.map(|line| format!("{line}: safe")));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn no_safe_command_stays_safe_beside_or_around_an_unsafe_one() {
    const FRAMES: [&str; 26] = [
        "A; B",
        "B; A",
        "A && B",
        "A || B",
        "A | B",
        "B | A",
        "A & B",
        "A\nB",
        "A\r\nB",
        "A;B",
        "A # x\nB",
        "A $(B)",
        "A \"$(B)\"",
        "A `B`",
        "A <(B)",
        "A >(B)",
        "A ${x:-$(B)}",
        "A $((1 + $(B)))",
        "(A; B)",
        "{ A; B; }",
        "if A; then B; fi",
        "A 2>/dev/null; B",
        "A &>/dev/null B",
        "A <<E\n$(B)\nE",
        "A < $(B)",
        "x=$(B) A",
    ];
    let (places, _user) = places();
    let examples = |safe: bool| {
        let rules = RULES.rules.iter().filter(|rule| (rule.level == Level::Safe) == safe);
        rules.flat_map(|rule| &rule.examples).collect::<Vec<_>>()
    };
    let safe = examples(true);
    let unsafe_ones = examples(false);
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..3000 {
        let mut line = unsafe_ones[random.usize(..unsafe_ones.len())].clone();
        for _ in 0..random.usize(1..4) {
            let harmless = safe[random.usize(..safe.len())];
            let fill = |c: char| {
                if c == 'A' {
                    harmless.clone()
                } else if c == 'B' {
                    line.clone()
                } else {
                    c.into()
                }
            };
            line = FRAMES[random.usize(..FRAMES.len())].chars().map(fill).collect();
        }
        let risk = assess(&line, &places.user.join("project"), &places, &[]);
        assert!(risk.is_err() || risk.is_ok_and(|risk| risk.level > Level::Safe), "{line}");
    }
}
