use serde_json::{Value, json};

use super::{Bot, echo, run, with};
use crate::support::model::{call, say};
use crate::support::telegram::{OWNER, failure};
use crate::support::{MARK, Model, Response, Server, Text};

const JPEG: &[u8] = b"\xff\xd8\xff\xe0 a picture";

fn without_name(mut file: Value, more: Value) -> Value {
    file.as_object_mut().unwrap().remove("file_name");
    with(file, more)
}

fn photo(bot: &Bot) -> Value {
    let size =
        |content: &[u8], width| without_name(bot.telegram.file("", content), json!({"width": width, "height": width}));
    json!([size(b"a thumbnail", 90), size(JPEG, 1280)])
}

fn voice(bot: &Bot) -> Value {
    json!({"voice": without_name(bot.telegram.file("", "the sound"), json!({"duration": 2, "mime_type": "audio/ogg"}))})
}

fn pictures(bot: &Bot) -> usize {
    bot.last_request().matches("data:image/jpeg;base64").count()
}

#[test]
fn a_document_is_stored_inside_the_inbox_and_the_model_is_told_where() {
    let bot = Bot::start(echo(), "");
    bot.telegram.send(
        OWNER,
        OWNER,
        json!({"document": bot.telegram.file("../../my notes.txt", "text"), "caption": "read it"}),
    );
    bot.telegram.expect(OWNER, "echo read it");
    let [file] = &bot.home.files("files/inbox")[..] else { panic!("not one file") };
    assert_eq!((file.ends_with("my_notes.txt"), &*bot.home.read(file)), (true, "text"));
    bot.last_request().has(file.to_str().unwrap());
}

#[test]
fn a_file_over_the_limit_is_not_taken_and_its_caption_still_is() {
    let bot = Bot::start(echo(), "[files]\nmax_file_size_mb = 1");
    let large = bot.telegram.file("large.bin", vec![0; 2 << 20]);
    bot.telegram.send(OWNER, OWNER, json!({"document": large, "caption": "first"}));
    bot.telegram.expect(OWNER, "echo first");
    bot.telegram.expect(OWNER, "larger than 1 MB (files.max_file_size_mb)");
    assert!(bot.telegram.calls("getFile").is_empty());

    bot.telegram.send(OWNER, OWNER, json!({"document": with(large, json!({"file_size": 5})), "caption": "second"}));
    bot.telegram.expect(OWNER, "echo second");
    assert!(bot.home.files("files/inbox").is_empty());
}

#[test]
fn an_album_over_two_polls_is_one_turn_also_in_a_group() {
    let bot = Bot::start(Model::new(|_| say("three pictures")), "");
    let part = |more| with(json!({"photo": photo(&bot), "media_group_id": "a"}), more);
    bot.telegram.send(-100, OWNER, part(json!({"caption": "@test_bot compare"})));
    bot.await_intake();
    (0..2).for_each(|_| drop(bot.telegram.send(-100, OWNER, part(json!({})))));
    bot.telegram.expect(-100, "three pictures");
    assert_eq!((bot.model.posts().len(), pictures(&bot), bot.home.files("files/inbox").len()), (1, 3, 3));
}

#[test]
fn a_photo_marks_each_turn_for_as_long_as_the_model_sees_it() {
    let script = [say("a"), say("b"), say("c"), run(MARK), say("d"), run(MARK), say("e")];
    let bot = Bot::start(Model::script(script), "[terminal]\nallowed_prefixes = [\"touch\"]");
    bot.telegram.send(OWNER, OWNER, json!({"photo": photo(&bot)}));
    (0..3).for_each(|_| drop(bot.telegram.say(OWNER, "and now?")));
    let question = bot.telegram.question(OWNER, 0);
    assert_eq!((question.text.contains("a picture in the inbox"), pictures(&bot)), (true, 1));
    bot.telegram.press(OWNER, &question, "Deny");
    bot.await_requests(5);
    bot.telegram.say(OWNER, "and now?");
    bot.await_requests(7);
    assert_eq!((bot.home.is_marked(), pictures(&bot)), (true, 0));
}

#[test]
fn a_voice_note_is_transcribed_or_else_explained() {
    let bot = Bot::start(echo(), "");
    bot.telegram.send(OWNER, OWNER, voice(&bot));
    bot.telegram.expect(OWNER, "transcription.model");

    let speech = Server::new(|_| Response::json(200, json!({"text": " what time is it "})));
    let own = format!("[transcription]\nmodel = \"whisper-1\"\nbase_url = \"{}\"\n", speech.url);
    let config = bot
        .home
        .read(".toolkeep/config.toml")
        .replace("models.primary", "api_key = \"sk-of-the-provider\"\nmodels.primary");
    bot.home.config(&(config + &own));
    bot.telegram.send(OWNER, OWNER, voice(&bot));
    bot.telegram.expect(OWNER, "echo what time is it");
    let request = &speech.requests()[0];
    assert_eq!((&*request.target, request.header("authorization")), ("/v1/audio/transcriptions", None));
    assert_eq!(request.arguments(), json!({"model": "whisper-1", "file": "the sound", "filename": "voice.ogg"}));
}

#[test]
fn send_file_and_a_plugins_attachment_reach_the_chat_and_a_long_caption_follows() {
    let caption = "a word ".repeat(215);
    let attach = call("probe", json!({"op": "attach", "target": "chart.txt", "text": "bars"}));
    let script = [call("send_file", json!({"file_path": "report.txt", "caption": caption})), attach, say("finished")];
    let mut bot = Bot::prepare(Model::script(script), "");
    bot.home.install_probe("");
    bot.home.write(".toolkeep/workspace/report.txt", "figures");
    bot.restart();
    bot.telegram.say(OWNER, "send it");
    bot.telegram.expect(OWNER, "finished");
    let sent = bot.telegram.calls("sendDocument");
    let files: Vec<_> = sent.iter().map(|file| [&file["filename"], &file["document"]]).collect();
    assert_eq!(files, [["report.txt", "figures"], ["chart.txt", "bars"]]);
    assert_eq!(bot.telegram.texts(OWNER).concat(), format!("{caption}finished"));
}

#[test]
fn a_picture_is_sent_as_a_photo_or_else_as_a_document() {
    let send = |name| call("send_file", json!({"file_path": name, "caption": name}));
    let bot = Bot::start(Model::script([send("a.jpg"), send("narrow.jpg"), send("b.gif"), say("finished")]), "");
    for (name, content) in [("a.jpg", JPEG), ("narrow.jpg", JPEG), ("b.gif", b"GIF89a moving")] {
        bot.home.write(format!(".toolkeep/workspace/{name}"), content);
    }
    bot.telegram.interfere(|method, args| {
        let is_refused = method == "sendPhoto" && args["filename"] == "narrow.jpg";
        is_refused.then(|| failure(400, "Bad Request: PHOTO_INVALID_DIMENSIONS"))
    });
    bot.telegram.say(OWNER, "send them");
    bot.telegram.expect(OWNER, "finished");
    assert_eq!(bot.telegram.texts(OWNER), ["a.jpg", "narrow.jpg", "b.gif", "finished"]);
    let is_photo: Vec<bool> = bot.telegram.shown(OWNER).iter().map(|sent| sent.request["photo"].is_string()).collect();
    assert_eq!(is_photo, [true, false, false, false]);
}

#[test]
fn a_file_that_no_setting_would_admit_names_no_setting() {
    let bot = Bot::start(echo(), "");
    bot.telegram.send(
        OWNER,
        OWNER,
        json!({"document": with(bot.telegram.file("a", "a"), json!({"file_size": 30 << 20}))}),
    );
    bot.telegram.expect(OWNER, "Telegram's limit for bots").text.lacks("max_file_size_mb");
}

#[test]
fn an_album_is_whole_whichever_photo_holds_the_mention() {
    for mentioning in [1, 2] {
        let bot = Bot::start(Model::new(|_| say("three pictures")), "");
        bot.telegram.send(-100, OWNER, json!({"photo": photo(&bot), "media_group_id": "not for the bot"}));
        for place in 0..3 {
            let caption = if place == mentioning { json!({"caption": "@test_bot compare"}) } else { json!({}) };
            bot.telegram.send(-100, OWNER, with(json!({"photo": photo(&bot), "media_group_id": "a"}), caption));
            bot.await_intake();
        }
        bot.telegram.expect(-100, "three pictures");
        assert_eq!((bot.model.posts().len(), pictures(&bot)), (1, 3));
    }
}

#[test]
fn a_photo_outlasts_a_kind_of_entity_that_the_library_does_not_know() {
    let bot = Bot::start(echo(), "");
    let entities = json!([{"type": "date_time", "offset": 3, "length": 4}]);
    bot.telegram.send(OWNER, OWNER, json!({"photo": photo(&bot), "caption": "at noon", "caption_entities": entities}));
    bot.telegram.expect(OWNER, "at noon");
    assert_eq!(pictures(&bot), 1);
}
