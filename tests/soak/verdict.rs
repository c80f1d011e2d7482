//! What must hold once the kills are over and all orders are dealt with.

use std::collections::HashSet;

use serde_json::json;

use super::kills::Soak;
use super::orders::{Place, orders_in};
use super::query;
use crate::support::model::list;
use crate::support::{Home, Text, eventually};

const TOOLS: [&str; 7] =
    ["terminal", "manage_skills", "manage_config", "scheduler", "mail_send", "probe", "remember_fact"];

/// Each order has its answer or the reason why not, and reached the model once. Returns how many have only a reason.
pub fn check_answers(soak: &Soak) -> usize {
    let mut refused = 0;
    for order in &soak.orders {
        let texts = texts_in(soak, &order.place);
        let is_answer = |text: &String| text.starts_with("done") && text.split(' ').any(|word| word == order.name);
        if !texts.iter().any(is_answer) {
            let says_why = |text: &String| text.contains("given it up") || text.contains("no answer from the model");
            assert!(texts.iter().any(says_why), "{} was lost in {:?}: {texts:?}", order.name, order.place);
            refused += 1;
        }
    }
    for request in soak.bot.model.posts() {
        assert_eq!(repeated(orders_in(&request.json())), None, "it came twice");
    }
    refused
}

fn texts_in(soak: &Soak, place: &Place) -> Vec<String> {
    match place {
        Place::Chat(chat) => soak.bot.telegram.texts(*chat),
        Place::Page(session) => {
            let page = soak.browser.get(&format!("/api/sessions/{session}/items?limit=200")).ok();
            list(&page["items"]).iter().filter_map(|item| Some(item["text"].as_str()?.to_owned())).collect()
        }
    }
}

/// The running daemon indexes and embeds each message that a person wrote, once.
pub fn check_index(home: &Home) {
    let is_behind = "SELECT EXISTS (SELECT 1 FROM passages WHERE NOT is_embedded) OR EXISTS (
                         SELECT 1 FROM messages WHERE role = 'user' AND text LIKE 'order:%' AND text NOT LIKE '%run_by%'
                             AND id NOT IN (SELECT message FROM passages WHERE message IS NOT NULL))";
    eventually("the index", || !query::<bool>(home, is_behind));
    let doubled = "SELECT count(message) - count(DISTINCT message || ' ' || start) FROM passages";
    assert_eq!(query::<u32>(home, doubled), 0, "a message was indexed twice");
    let has_each_vector = "SELECT (SELECT count(*) FROM passages WHERE is_embedded) = count(*) FROM passage_vectors";
    assert!(query::<bool>(home, has_each_vector));
}

/// Nothing was done twice or against the owner's answer, and the sign-in has lasted. Returns the counts in words.
pub fn check_effects(soak: &Soak) -> String {
    let home = &soak.bot.home;
    let count = |sql: &str| query::<u32>(home, sql) as usize;
    for tool in TOOLS {
        assert!(count(&format!("SELECT count(*) FROM audit WHERE tool = '{tool}' AND status = 'ok'")) > 0, "{tool}");
    }
    let effects = home.read(".toolkeep/workspace/effects");
    effects.lacks("forbidden");
    assert_eq!(repeated(effects.lines().map(Into::into)), None, "it ran twice");
    let doubled_tasks = count("SELECT count(*) - count(DISTINCT name) FROM jobs WHERE source = 'tool'");
    assert_eq!(doubled_tasks, 0, "a task was made twice");

    let order_in = |data: String| data.split_whitespace().find(|word| word.starts_with("mail_")).unwrap().to_owned();
    let mails: Vec<String> = soak.mail.sent().into_iter().map(|(_, data)| order_in(data)).collect();
    assert_eq!(repeated(mails.clone()), None, "it was sent twice");
    assert!(mails.len() >= count("SELECT count(*) FROM audit WHERE tool = 'mail_send' AND status = 'ok'"));
    let saved = count("SELECT count(*) FROM audit WHERE tool = 'remember_fact' AND status = 'ok'");
    assert!(count("SELECT count(*) FROM facts") >= saved, "a fact was lost");

    assert_eq!(home.probe(json!({"op": "http", "target": soak.provider.server.url})).json()["status"], 200);
    let tokens = soak.provider.tokens.lock().unwrap();
    assert_eq!(tokens.replays, 0, "a token was used before it was stored");
    format!(
        "{} calls cut off, {} commands, {} mails, {} refreshes",
        count("SELECT count(*) FROM audit WHERE status = 'started'"),
        effects.lines().count(),
        mails.len(),
        tokens.issued - 1
    )
}

/// Undo brings back each note that a command has deleted, whenever its kill came. Returns how many there were.
pub fn check_undo(soak: &Soak) -> usize {
    let home = &soak.bot.home;
    let notes = soak.orders.iter().map(|order| &order.name).filter(|name| name.starts_with("delete"));
    let deleted: Vec<&String> = notes.filter(|name| !home.workspace().join("notes").join(name).exists()).collect();
    assert!(!deleted.is_empty());
    assert_eq!(query::<u32>(home, "SELECT count(*) FROM journal_watches"), 0);

    let turns = "SELECT group_concat(DISTINCT turn) FROM journal_changes WHERE instr(CAST(path AS TEXT), '/notes/')";
    for turn in query::<String>(home, turns).split(',') {
        home.run(&format!("undo {turn} --force")).ok();
    }
    for name in &deleted {
        assert_eq!(home.read(format!(".toolkeep/workspace/notes/{name}")), **name);
    }
    deleted.len()
}

fn repeated(all: impl IntoIterator<Item = String>) -> Option<String> {
    let mut seen = HashSet::new();
    all.into_iter().find(|one| !seen.insert(one.clone()))
}
