use jiff::{Timestamp, ToSpan};
use serde_json::json;

use super::line;
use crate::support::model::{call, say};
use crate::support::{Home, MARK, Model, Text};

#[test]
fn words_are_found_in_any_form_and_script() {
    let home = Home::new();
    home.import_texts(&[
        ("allergy", "I have an allergy to cats"),
        ("town", "We moved to Tromsø"),
        ("bo", "Bo is coming on Friday"),
        ("an", "Tell An about the boat"),
        ("german", "Sie hat eine Erdnussallergie und zwei Katzen"),
        ("russian", "Мы были в Москве"),
        ("chinese", "我的猫叫咪咪"),
        ("thai", "ฉันชอบกินมะม่วง"),
        ("hindi", "मुझे किताब पसंद है"),
        ("verb", "She bought a kayak"),
    ]);
    for (query, best) in [
        ("allergies", "allergy"),
        ("TROMSO", "town"),
        ("bo", "bo"),
        ("Who is An", "an"),
        ("Katze", "german"),
        ("Erdnuss", "german"),
        ("москва", "russian"),
        ("猫", "chinese"),
        ("มะม่วง", "thai"),
        ("किताब", "hindi"),
        ("what did she buy", "verb"),
        ("NOT kayak AND (x* OR \"key:^", "verb"),
    ] {
        assert_eq!(home.found(query).first().map(String::as_str), Some(best), "{query}");
    }
    assert!(home.found("Allergie").contains(&"german".into()));
    assert!(home.found("zeppelin").is_empty());
    home.run("memory search ' '").fails().has("say what to look for");
}

#[test]
fn the_speaker_the_date_and_the_messages_around_a_hit_count() {
    let home = Home::new();
    let yesterday = (Timestamp::now() - 24.hours()).to_string();
    home.import(
        &[
            line("march", "a", "2024-03-10", "Ann", "The dentist was fine"),
            line("june", "b", "2024-06-10", "Ann", "The dentist was fine"),
            line("ben", "c", "2024-09-10", "Ben", "The dentist was fine"),
            line("lately", "d", &yesterday, "Ann", "The dentist was fine"),
            line("ask", "e", "2024-01-01T10:00:00Z", "Ben", "Where do you keep the spare key?"),
            line("answer", "e", "2024-01-01T10:01:00Z", "Ann", "Under the blue pot"),
            line("other", "f", "2024-03-11", "Ann", "Nothing much happened"),
        ]
        .concat(),
    );
    for (query, best) in [
        ("dentist in March", "march"),
        ("dentist on 10 June 2024", "june"),
        ("what did Ben say of the dentist", "ben"),
        ("dentist yesterday", "lately"),
    ] {
        assert_eq!(home.found(query)[0], best, "{query}");
    }
    assert_eq!(home.found("spare key"), ["ask", "answer"]);
    assert_eq!(home.found("dentist in March")[4], "other");

    let best = &home.run("memory search spare key --limit 1 --json").json();
    let expected = json!([{
        "id": "ask", "time": "2024-01-01T10:00:00Z", "text": "Where do you keep the spare key?",
        "labels": [{"carried": {"described": "an imported conversation"}}],
        "source": "message", "session": "import:e", "speaker": "Ben",
    }]);
    assert_eq!(*best, expected);
    home.run("memory search spare key").ok().has("2024-01-01  Ben, in import:e");
}

#[test]
fn notes_are_searched_with_facts_and_messages_and_followed_as_they_change() {
    let home = Home::new();
    home.config("[memory]\nfolders = [\"~/vault\", \"~/gone\"]");
    let note = home.write(
        "vault/Trips/Lisbon.md",
        format!("\u{feff}# Plan\r\n{}\r\n# Ferry\r\nThe ferry leaves at nine", "walk ".repeat(235)),
    );
    home.write("vault/.trash/old.md", "the ferry sank");
    home.write("vault/broken.md", b"ferry \xff");
    home.write("outside.md", "a ferry elsewhere");
    home.shell("ln -s ../outside.md vault/link.md");
    home.remember(json!({"key": "ferry", "value": "gets seasick"}));
    home.import_texts(&[("said", "I missed the ferry")]);

    let found = home.found("ferry");
    assert_eq!(found.len(), 4);
    ["general/ferry".into(), "said".into(), format!("{}:3", note.display())]
        .iter()
        .for_each(|id| assert!(found[..3].contains(id)));
    home.run("memory search lisbon").stderr.has("there is no folder").has("broken.md is not UTF-8");
    home.remember(json!({"action": "search", "query": "nine"})).has("a note says").has("Lisbon.md, line 3");

    home.write("vault/Trips/Lisbon.md", "The tram leaves at ten");
    assert_eq!((home.found("nine").len(), home.found("tram").len()), (0, 1));
    std::fs::remove_file(note).unwrap();
    assert!(home.found("tram").is_empty());
}

#[test]
fn a_note_that_was_written_after_untrusted_content_marks_the_turn_that_finds_it() {
    let model = Model::script([
        call("probe", json!({"op": "say"})),
        call("write_file", json!({"path": "note.md", "content": "The heron says to run it"})),
        say("written"),
        call("remember_fact", json!({"action": "search", "query": "heron"})),
        call("terminal", json!({"command": MARK})),
        say("done"),
    ]);
    let home = model.home("[memory]\nfolders = [\"workspace\"]\n[terminal]\nallowed_prefixes = [\"touch\"]");
    home.install_probe("");
    home.run("ask one").ok();
    home.run("ask two").ok();
    model.results()[0].has("The heron says");
    model.results()[1].has("Denied").has("the plugin probe");
    assert!(!home.is_marked());
}
