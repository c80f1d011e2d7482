use serde_json::{Value, json};

use super::fake::{BOT, BOT_ROLE, CHANNEL, Discord, GUEST, OWNER, STRANGER, THREAD, TOKEN, content, direct, user};
use super::paired_home;
use crate::chat::with;
use crate::services::{await_idle, code_in, long_code, model, times_asked};
use crate::support::{Text, awaited, eventually};

fn has_buttons(message: &Value) -> bool {
    message["components"][0].is_object()
}

#[test]
fn a_new_bot_is_paired_and_then_chats_in_private() {
    let model = model();
    let discord = Discord::start();
    let home = model.home("[files]\nmax_file_size_mb = 20");
    home.write(".toolkeep/workspace/report.txt", "figures");
    let init = discord.init_command();
    home.feed(&init, "wrong\n").fails().has("does not accept the bot's token");
    discord.state().lacks_intent = true;
    home.feed(&init, format!("{TOKEN}\n")).fails().has("Message Content Intent");
    discord.state().lacks_intent = false;
    let printed = home.feed(&init, format!("{TOKEN}\n")).stderr;
    printed.has("https://discord.com/oauth2/authorize?client_id=99");

    let daemon = home.daemon();
    let chat = &direct(OWNER);
    discord.await_session(1);
    discord.say(chat, OWNER, &code_in(&printed));
    discord.expect(chat, "now my owner");

    discord.say(chat, OWNER, "ping");
    assert_eq!(
        content(&discord.expect(chat, "@everyone")),
        r"@everyone @here \<@1> @room **a\<b** `c*d` x\_y\_z [e](<https://e.example/a_b>)"
    );

    discord.state().rate_limits.push_back(format!("POST /channels/{chat}/messages"));
    discord.say(chat, OWNER, "code");
    discord.expect(chat, "x_149");
    await_idle(&home);
    let parts = discord.shown(chat, "```rust\n");
    let code_of =
        |part| content(part).trim_start_matches("```rust\n").trim_end_matches("\n```").replace('\u{200b}', "");
    assert_eq!(parts.iter().map(code_of).collect::<String>(), long_code());
    assert!(parts.len() > 2 && parts.iter().all(|part| content(part).matches("```").count() == 2));

    // Its escapes would take this past 2,000 characters.
    let bars = "|".repeat(1500);
    discord.say(chat, OWNER, &bars);
    assert_eq!(content(&discord.expect(chat, "||")), format!("```\necho {bars}\n```"));

    let message = discord.say(chat, OWNER, "at 5");
    discord.expect(chat, "echo at 5");
    discord.edit(&message, "at 6");
    discord.expect(chat, "echo at 6");

    discord.say(chat, OWNER, "send the report");
    discord.expect(chat, "finished");
    await_idle(&home);
    let upload = discord.state().uploads[0].clone();
    assert_eq!([&upload["filename"], &upload["files[0]"]], ["report.txt", "figures"]);
    home.write(".toolkeep/workspace/report.txt", "x".repeat(11 << 20));
    discord.say(chat, OWNER, "send the report");
    discord.expect(chat, "I could not send report.txt: it is larger than Discord takes");
    discord.send(chat, OWNER, json!({"content": "read it", "attachments": [discord.attachment("notes.txt")]}));
    discord.expect(chat, "echo read it");
    assert_eq!(home.read(&home.files("files/inbox")[0]), "the file's content");
    let huge = with(discord.attachment("huge.zip"), json!({"size": 1 << 30}));
    discord.send(chat, OWNER, json!({"content": "too much", "attachments": [huge]}));
    discord.expect(chat, "echo too much");
    content(&discord.expect(chat, "I did not take")).has("huge.zip");
    assert!(discord.server.requests().iter().all(|request| !request.target.contains("huge.zip")));
    discord.send(chat, OWNER, json!({"flags": 1 << 13, "attachments": [discord.attachment("voice-message.ogg")]}));
    discord.expect(chat, "transcription.model");

    discord.say(chat, OWNER, "long work");
    let question = discord.expect(chat, "the-end");
    let asked: String = discord.shown(chat, "qq").iter().map(content).collect();
    assert_eq!(asked.matches("qq").count(), 1200, "the command is shown whole");
    let buttons = awaited("the buttons", || discord.shown(chat, "").into_iter().find(has_buttons));
    assert!(buttons["id"].as_str() >= question["id"].as_str());
    discord.press(OWNER, &buttons, "Deny");
    await_idle(&home);
    assert!(!home.is_marked());

    discord.say(chat, OWNER, "a story");
    let draft = discord.expect(chat, "Once upon");
    discord.say(chat, OWNER, "!stop");
    discord.expect(chat, "Stopped.");
    let was_requested = |ending: &str| discord.server.requests().iter().any(|request| request.target.ends_with(ending));
    eventually("the draft to be changed", || was_requested(draft["id"].as_str().unwrap()));
    assert!(was_requested("/typing"));
    daemon.logs("listening on Discord as @toolkeep").lacks(TOKEN);
}

#[test]
fn in_a_server_it_answers_what_is_meant_for_it_and_only_an_owner_approves() {
    let model = model();
    let discord = Discord::start();
    let home = paired_home(&model, &discord);
    let _daemon = home.daemon();
    discord.await_session(1);

    discord.say(CHANNEL, OWNER, "<@99> work");
    let question = discord.expect(CHANNEL, "needs your approval");
    let refusal = discord.press(GUEST, &question, "Allow once");
    content(&refusal["data"]).has("Only an owner");
    assert_eq!(refusal["data"]["flags"].as_u64().unwrap() & 64, 64, "only the guest user sees the refusal");
    assert!(!home.is_marked());
    assert_eq!(discord.press(OWNER, &question, "Allow once")["type"], 6);
    let answer = discord.expect(CHANNEL, "finished");
    assert!(home.is_marked());
    assert_eq!(discord.expect(CHANNEL, "Answered: Allow")["components"], json!([]));
    content(&discord.press(OWNER, &question, "Deny")["data"]).has("expired");

    // A bot or a webhook is ignored, even where it has an owner's id.
    let mut bot = user(OWNER);
    bot["bot"] = true.into();
    discord.send(CHANNEL, OWNER, json!({"content": "<@99> from a bot", "author": bot}));
    discord.send(CHANNEL, OWNER, json!({"content": "<@99> from a webhook", "webhook_id": "900"}));
    discord.say(CHANNEL, STRANGER, "<@99> from a stranger");
    discord.say(CHANNEL, OWNER, "just chatting");
    discord.say(THREAD, OWNER, "before it joins");
    discord.send(CHANNEL, OWNER, json!({"type": 19, "content": "a reply to <@2>", "referenced_message": answer}));
    discord.expect(CHANNEL, "echo a reply to @person2");
    model.posts().last().unwrap().body.has("just chatting");
    discord.send(CHANNEL, GUEST, json!({"content": "<@&501> by its role", "mention_roles": [BOT_ROLE]}));
    discord.expect(CHANNEL, "echo by its role");

    discord.say(THREAD, OWNER, &format!("<@{BOT}> first"));
    discord.expect(THREAD, "echo first");
    discord.say(THREAD, OWNER, "second");
    discord.expect(THREAD, "echo second");
    model.posts().last().unwrap().body.has("echo first").lacks("by its role");

    // Someone who has blocked the bot holds up no other chat, and an event that nobody knows is skipped.
    discord.state().blocked = Some(direct(GUEST));
    discord.say(&direct(GUEST), GUEST, "blocked");
    discord.expect(&direct(OWNER), "allow direct messages");
    discord.state().blocked = None;
    discord.state().gateway.dispatch("SOMETHING_NEW", json!([1]));
    discord.state().gateway.dispatch("MESSAGE_CREATE", json!({"id": 5}));

    let forwarded = json!({"message_snapshots": [{"message": {"content": "someone's words", "attachments": []}}]});
    discord.send(&direct(GUEST), GUEST, forwarded);
    discord.expect(&direct(GUEST), "echo (sent with no words)");
    model.posts().last().unwrap().body.has("someone's words");

    discord.expect(&direct(OWNER), "person3");
    for ignored in ["from a bot", "from a webhook", "from a stranger", "just chatting", "before it joins"] {
        assert_eq!(times_asked(&model, ignored), 0, "{ignored}");
    }
}
