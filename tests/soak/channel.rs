//! The daemon is killed while people write through a channel plugin, whose server fails now and then.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;

use crate::support::model::{content, list, say};
use crate::support::relay::Relay;
use crate::support::{Model, Response, eventually, number_from};

const MESSAGES_IN_A_ROUND: usize = 4;

/// The words such as `order_17` in the people's messages of a request.
fn orders(request: &Value) -> Vec<String> {
    let said = list(&request["messages"]).iter().filter(|message| message["role"] == "user").map(content);
    let all = said.collect::<Vec<_>>().join(" ");
    all.split_whitespace().filter(|word| word.starts_with("order_")).map(Into::into).collect()
}

#[test]
fn kills_lose_no_message_of_a_channel_plugin_and_give_none_to_the_model_twice() {
    let (kills, seed) = (number_from("SOAK_KILLS", 12), number_from("SOAK_SEED", 1));
    let model = Model::new(|request| say(&format!("done {}", orders(request).join(" "))));
    // Each round has a chat of its own, so that no session grows long enough to be compacted.
    let people = Vec::from_iter((0..kills).map(|round| format!("person{round}")));
    let home = model.home(&format!("[channels.relay]\nowner_ids = {people:?}"));
    let relay = Relay::new();
    relay.connect(&home);
    let mut trouble = Rng::with_seed(seed + 1);
    relay.state().interference = Some(Box::new(move || (trouble.u8(..20) == 0).then(|| Response::new(502, ""))));

    let mut random = Rng::with_seed(seed);
    let mut sent = Vec::new();
    for person in &people {
        let _daemon = home.daemon();
        let life = random.u64(..1500);
        for _ in 0..MESSAGES_IN_A_ROUND {
            let order = format!("order_{}", sent.len());
            relay.say(person, &order);
            sent.push((person, order));
            sleep(Duration::from_millis(random.u64(..=life / 2)));
        }
    }

    relay.state().interference = None;
    let _daemon = home.daemon();
    let is_busy = "SELECT EXISTS (SELECT 1 FROM incoming WHERE message IS NOT NULL) OR EXISTS (SELECT 1 FROM outbox)";
    eventually("the rest of the work", || {
        let is_all_read = relay.state().read_up_to == sent.len();
        is_all_read && home.database().query_one(is_busy, [], |row| row.get(0)) == Ok(false)
    });

    for (person, order) in &sent {
        let texts = relay.texts(person);
        let answers = |text: &String| text.split(' ').any(|word| word == order) || text.contains("given it up");
        assert!(texts.iter().any(answers), "{order} was lost: {texts:?}");
    }
    for request in model.requests() {
        let mut once = HashSet::new();
        assert_eq!(orders(&request).into_iter().find(|order| !once.insert(order.clone())), None, "it came twice");
    }
    println!("{kills} kills, {} messages through a plugin", sent.len());
}
