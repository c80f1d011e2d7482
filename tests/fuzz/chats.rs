//! What Discord and Matrix send to their plugins, and what a channel's plugin reports to the host.

use std::cell::RefCell;

use serde_json::{Value, json};
use toolkeep_protocol::channel::{Input, Step};

use super::guest::{Guest, SITE, World};
use super::{BREAK, fuzz, parts};
use crate::chat::puppet::{ANN, say, start, take_step};
use crate::support::Text;

#[test]
fn discords_frames() {
    let guest = Guest::bundled("discord", &[("api_url", SITE)]);
    let message = json!({
        "id": "9000000000000000000", "type": 19, "channel_id": "3", "guild_id": "4", "flags": 8192,
        "author": {"id": "2", "username": "é"}, "content": "<@!1> hi <@2>", "mentions": [{"id": "1", "username": "bot"}],
        "attachments": [{"url": "a", "size": 9}], "referenced_message": {"author": {"id": "1"}, "content": "so"},
        "edited_timestamp": "2030-03-04T09:30:00Z",
    });
    let event = |name: &str, data: &Value| json!({"op": 0, "s": 1, "t": name, "d": data});
    let ready = json!({"user": {"id": "1"}, "session_id": "a", "resume_gateway_url": "b", "guilds": [{"id": "4"}]});
    let channels = json!([{"id": "3", "type": 0, "last_message_id": "9000000000000000001"}]);
    let server = json!({"id": "4", "roles": [{"id": "5", "tags": {"bot_id": "1"}}], "channels": channels});
    let press = json!({"type": 3, "id": "6", "token": "t", "user": {"id": "2"}, "data": {"custom_id": "c"}});
    let stories = [
        [
            json!({"op": 10, "d": {"heartbeat_interval": 41_250}}),
            event("READY", &ready),
            event("MESSAGE_CREATE", &message),
        ],
        [event("READY", &ready), event("GUILD_CREATE", &server), event("MESSAGE_UPDATE", &message)],
        [json!({"op": 9, "d": false}), json!({"op": 1}), event("INTERACTION_CREATE", &press)],
    ];
    let seeds = stories.map(|frames| format!("{}{BREAK}[{message}]", frames.map(|frame| frame.to_string()).join("\n")));
    fuzz("Discord's frames", &seeds, &[], 100, |input| {
        let [frames, missed] = parts(input);
        let world =
            World::serving(&[("/messages", 200, missed), ("/channels/", 200, r#"{"type":11,"parent_id":"7"}"#)]);
        let frames = frames.lines().take(5).map(|text| Input::Frame { text: text.into() });
        let mut state = json!({"events": {"members": ["2"]}});
        let inputs = frames.chain([Input::Timer { name: "catch-up".into() }]);
        let steps: Vec<Step> = inputs.filter_map(|input| guest.listen(&mut state, &input, &world)).collect();
        steps.iter().any(|step| !step.messages.is_empty() || !step.presses.is_empty())
    });
}

#[test]
fn matrixs_syncs() {
    let guest = Guest::bundled("matrix", &[("homeserver", SITE)]);
    let member = |id: &str, membership: &str| json!({"type": "m.room.member", "sender": "@ann:x", "state_key": id, "content": {"membership": membership}});
    let event =
        |kind: &str, content: Value| json!({"type": kind, "event_id": "$1", "sender": "@ann:x", "content": content});
    let html = "<mx-reply>q</mx-reply><a href=\"https://matrix.to/#/%40bot%3Ax\">Böt</a>: hi";
    let reply = json!({"rel_type": "m.thread", "event_id": "$0", "m.in_reply_to": {"event_id": "$0"}});
    let edit = json!({"rel_type": "m.replace", "event_id": "$0"});
    let contents = [
        json!({"msgtype": "m.text", "body": "> <@a:x> q\n\nBöt: hi", "formatted_body": html, "m.relates_to": reply}),
        json!({"msgtype": "m.text", "body": "* b", "m.new_content": {"msgtype": "m.text", "body": "b"}, "m.relates_to": edit}),
        json!({"msgtype": "m.audio", "body": "a.ogg", "url": "mxc://x/a", "info": {"size": 9}}),
    ];
    let reaction =
        event("m.reaction", json!({"m.relates_to": {"rel_type": "m.annotation", "event_id": "$0", "key": "👍"}}));
    let seeds = contents.map(|content| {
        let joined =
            json!({"!a:x": {"timeline": {"limited": false, "events": [event("m.room.message", content), reaction]}}});
        let invited = json!({"!b:x": {"invite_state": {"events": [member("@bot:x", "invite")]}}});
        json!({"next_batch": "2", "rooms": {"join": joined, "invite": invited}}).to_string()
    });
    let rules = json!({"type": "m.room.join_rules", "state_key": "", "content": {"join_rule": "invite"}});
    let room = json!([member("@bot:x", "join"), member("@ann:x", "join"), rules]).to_string();
    let earlier = event("m.room.message", json!({"msgtype": "m.text", "body": "a"})).to_string();
    fuzz("Matrix's syncs", &seeds, &[], 300, |body| {
        let world = World::serving(&[("/state", 200, &room), ("/event/", 200, &earlier)]);
        let mut state = json!({"people": {"bot": "@bot:x", "members": ["@ann:x"]}, "syncer": {"since": "1"}});
        let input = Input::Response { status: 200, headers: Default::default(), body: body.into() };
        guest.listen(&mut state, &input, &world).is_some_and(|step| !step.messages.is_empty())
    });
}

#[test]
fn the_host_outlasts_whatever_a_channel_reports() {
    let (bot, puppet) = start();
    let socket = RefCell::new(puppet.accept());
    let message = json!({
        "id": "1", "key": "k", "sender": "../../bob", "sender_name": "é", "group": "#a:b", "thread": "c", "addressee": "others",
        "text": "!help me", "quote": {"text": "so", "author": "bot"}, "files": [{"id": "f", "name": "../a", "bytes": 9}],
        "sent_at": 1_900_000_000, "is_edit": false,
    });
    let press = json!({"handle": "h", "sender": "../../bob", "button": "a:1:é"});
    let seeds = [json!({"messages": [message]}), json!({"presses": [press]})].map(|step| step.to_string());
    fuzz("a channel's steps", &seeds, &[], 100, |text| {
        // The fixture itself would refuse any other, and the host would then wait before it connects again.
        let Ok(Step { messages, presses, .. }) = serde_json::from_str(text) else { return false };
        take_step(&mut socket.borrow_mut(), json!({"messages": messages, "presses": presses}));
        true
    });
    say(&mut socket.borrow_mut(), ANN, "still there");
    puppet.expect("/post", "echo still there");
    bot.logs("").lacks("panicked");
}
