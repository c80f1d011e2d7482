//! The page's chat.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{ask, live_events, outline, send, settled};
use crate::chat::{Bot, echo, hang, run};
use crate::support::api::origin_of;
use crate::support::model::{call, calls, content, error, last, list, say};
use crate::support::telegram::OWNER;
use crate::support::{Api, MARK, Model, PNG_BASE64, Text, eventually};

#[test]
fn a_conversation_has_calls_and_files_both_ways_and_is_paged_searched_and_deleted() {
    let page = "<script>alert(1)</script>";
    let model = Model::script([
        calls(&[("calculate", json!({"expression": "17*23"})), ("calculate", json!({"expression": "1/"}))]),
        say("It is **391**, says <b>the</b> [tool](javascript:x)."),
        call("send_file", json!({"file_path": "page.html", "caption": "Yours"})),
        say("A red pixel."),
    ]);
    let home = model.home("");
    home.write(".toolkeep/workspace/page.html", page);
    let web = home.web();
    let api = web.browser(&home);
    let session = api.post("/api/sessions", json!({})).ok()["id"].as_str().unwrap().to_owned();
    let path = format!("/api/sessions/{session}");
    assert_eq!(api.get(&path).ok()["can_write"], true);

    let message = json!({"id": "the-first", "text": "How many marmalade jars is 17*23?"});
    api.post(&format!("{path}/messages"), message.clone()).ok();
    api.post(&format!("{path}/messages"), message.clone()).ok();
    let items = settled(&api, &session);
    api.post("/api/sessions/other/messages", message.clone()).fails(422).has("an id of its own");
    api.post(&format!("{path}/messages"), message).ok();
    assert_eq!(settled(&api, &session), items);
    assert_eq!(outline(&items)[..3], ["user: How many marmalade jars is 17*23?", "call: calculate", "call: calculate"]);
    assert_eq!([&items[1]["status"], &items[1]["result"], &items[2]["status"]], ["ok", "391", "failed"]);
    let strong = json!({"tag": "strong", "children": ["391"]});
    assert_eq!(items[3]["markdown"], json!([{"tag": "p", "children": ["It is ", strong, ", says <b>the</b> tool."]}]));

    let picture = BASE64_STANDARD.decode(PNG_BASE64).unwrap();
    let uploaded = api.upload(&format!("{path}/files?name=..%2F%3Cb%3Edot.png"), &picture).ok();
    let with_file = |id: &str| json!({"id": id, "files": [uploaded["id"]]});
    api.post("/api/sessions/other/messages", with_file("elsewhere")).fails(422).has("no upload to this session");
    api.post(&format!("{path}/messages"), with_file("the-second")).ok();
    let items = settled(&api, &session);
    let expected = [
        "file: _b_dot.png",
        "user: (sent with no words)",
        "call: send_file",
        "file: page.html",
        "assistant: A red pixel.",
    ];
    assert_eq!(outline(&items[4..]), expected);
    model.requests()[2].to_string().has("data:image/png;base64");
    let download = |item: &Value| api.get(&format!("/api/files/{}", item["file"]["id"]));
    assert_eq!((download(&items[4]).header("content-type"), download(&items[4]).body), (Some("image/png"), picture));
    home.write(".toolkeep/workspace/page.html", "changed since");
    let sent = download(&items[7]);
    assert_eq!((sent.header("content-type"), sent.text().as_str()), (Some("application/octet-stream"), page));
    sent.header("content-disposition").unwrap().has("attachment");
    sent.header("content-security-policy").unwrap().has("sandbox");

    let mut paged = Vec::new();
    let mut cursor = Some(String::new());
    while let Some(place) = cursor {
        let part = api.get(&format!("{path}/items?limit=1&cursor={place}")).ok();
        paged.splice(..0, list(&part["items"]).to_vec());
        cursor = part["next"].as_str().map(str::to_owned);
    }
    assert_eq!(paged, items);

    let found = api.get("/api/sessions?search=Marmalade").ok();
    assert_eq!(found["items"][0]["id"], session);
    found["items"][0]["excerpt"].as_str().unwrap().has("marmalade");
    assert_eq!(api.get("/api/sessions?search=zeppelin").ok()["items"], json!([]));

    home.run(&format!("sessions delete {session} --yes")).ok();
    assert!(settled(&api, &session).is_empty());
    download(&items[7]).fails(404);
    assert!(home.files("files/inbox").is_empty());
}

#[test]
fn a_turn_outlives_its_connection_and_nothing_is_lost_to_a_stop_or_a_failure() {
    let model = Model::new(|request| match content(last(request)).lines().last().unwrap() {
        "fail" => error(401, "bad key"),
        "hang" => hang("Half an"),
        other => say(&format!("echo {other}")),
    });
    let home = model.home("");
    let web = home.web();
    let api = web.browser(&home);
    let is_written = |event: &Value| event["items"].to_string().contains("Half an");

    send(&api, "s", "hang");
    live_events(&api).find(is_written).unwrap();
    send(&api, "s", "queued");
    let after_reload: Vec<Value> = live_events(&api).take(3).collect();
    assert_eq!(outline(list(&after_reload[0]["items"])), ["user: hang", "assistant: Half an"]);
    assert_eq!(outline(list(&after_reload[1]["items"])), ["user: queued"]);
    assert_eq!(after_reload[2]["running"], json!([after_reload[0]["id"], after_reload[1]["id"]]));
    assert_eq!(api.get("/api/sessions/s/items").ok()["items"], json!([]));
    api.post("/api/sessions/s/stop", json!({})).ok();
    let stopped = [
        "user: hang",
        "assistant: Half an",
        "notice: Stopped.",
        "user: queued",
        "notice: Stopped before this was read.",
    ];
    assert_eq!(outline(&settled(&api, "s")), stopped);

    ask(&api, "failing", "fail")["text"].as_str().unwrap().has("I could not answer").has("bad key");
    assert_eq!(outline(&settled(&api, "failing"))[0], "user: fail");
}

#[test]
fn a_message_that_waits_behind_a_chats_turn_is_kept_although_that_chat_writes_again() {
    let bot = Bot::start(Model::script([run(MARK), hang("Half an")]), "");
    let api = Api::at(&origin_of(bot.daemon.as_ref().unwrap())).sign_in(&bot.home.sign_in_link());
    bot.telegram.say(OWNER, "work");
    let question = bot.telegram.question(OWNER, 0);
    send(&api, "telegram:1", "from the page");
    live_events(&api).find(|event| event["items"].to_string().contains("waiting for another turn")).unwrap();
    bot.telegram.say(OWNER, "from the chat");
    bot.await_intake();
    bot.telegram.press(OWNER, &question, "Deny");
    bot.await_requests(2);

    api.post("/api/sessions/telegram:1/stop", json!({})).ok();
    outline(&settled(&api, "telegram:1")).join("\n").has("user: from the chat").has("user: from the page");
}

#[test]
fn commands_work_as_in_a_chat_and_other_peoples_sessions_can_only_be_read() {
    let bot = Bot::start(echo(), "");
    let api = Api::at(&origin_of(bot.daemon.as_ref().unwrap())).sign_in(&bot.home.sign_in_link());
    api.get("/api/commands").ok().to_string().has("\"undo\"").lacks("\"secret\"");
    ask(&api, "first", "hello");
    assert_eq!(ask(&api, "first", "/call calculate {\"expression\":\"6*7\"}")["text"], "42");
    ask(&api, "first", "/cost never")["text"].as_str().unwrap().has("never");
    let second = send(&api, "first", "/new");
    assert_eq!(ask(&api, &second, "again")["text"], "echo again");
    assert_eq!(send(&api, &second, "/resume first"), "first");

    let refused = |session: &str, text: &str| {
        api.post(&format!("/api/sessions/{session}/messages"), json!({"id": "refused-1", "text": text})).fails(422)
    };
    refused("first", "/secrte key hunter2hunter2").has("no command /secrte");
    refused("first", "/secret key hunter2hunter2").has("Skills page");
    refused("first", " ").has("empty");
    bot.stored().lacks("hunter2");

    refused("telegram:2", "plant this").has("can only be read");
    bot.ask(2, 2, "a guest writes", "echo a guest");
    refused("telegram:2", "plant this").has("can only be read");
    let listed = api.get("/api/sessions?limit=1").ok();
    assert_eq!((&listed["items"][0]["id"], &listed["items"][0]["can_write"]), (&json!("telegram:2"), &json!(false)));
    assert_eq!(
        api.get(&format!("/api/sessions?limit=1&cursor={}", listed["next"].as_str().unwrap())).ok()["items"][0]["id"],
        second
    );
    assert_eq!(outline(&settled(&api, "telegram:2")), ["user: a guest writes", "assistant: echo a guest writes"]);
}

#[test]
fn with_no_chat_connected_a_reminder_arrives_on_the_page() {
    let model = echo();
    let home = model.home("");
    let web = home.web();
    let api = web.browser(&home);
    ask(&api, "s", "hello");
    home.run("send 'The backup is done'").ok();
    eventually("the notice", || api.get("/api/sessions/s/items").text().contains("The backup is done"));
}
