//! A bot's life on a homeserver, from pairing on.

use serde_json::{Value, json};

use super::client::{Account, BOT, encryption, text};
use crate::services::{await_idle, code_in, long_code, model, times_asked};
use crate::support::{Daemon, Home, Model, Text, eventually};

const ONE: &str = "1\u{fe0f}\u{20e3}";

struct Story {
    daemon: Option<Daemon>,
    home: Home,
    model: Model,
    /// She becomes the owner.
    ann: Account,
    /// He becomes a guest user.
    ben: Account,
    /// She stays a stranger.
    eve: Account,
}

pub fn tell(url: &str) {
    let model = model();
    let mut story = Story {
        daemon: None,
        home: model.home(""),
        model,
        ann: Account::register(url, "ann"),
        ben: Account::register(url, "ben"),
        eve: Account::register(url, "eve"),
    };
    let private = story.pair(url);
    story.chat_in_private(&private);
    story.exchange_files(&private);
    let bens = story.invite_a_guest(&private);
    let group = story.chat_in_a_group();
    story.survive_a_kill(&private, &group, &bens);
    for ignored in
        ["from the past", "before the invitation", "from a stranger", "from a bot", "forged", "just chatting"]
    {
        assert_eq!(times_asked(&story.model, ignored), 0, "{ignored}");
    }
}

fn reply_to(event: &str) -> Value {
    json!({"m.relates_to": {"m.in_reply_to": {"event_id": event}}})
}

fn in_thread(root: &str) -> Value {
    let fallback = json!({"event_id": root});
    json!({"m.relates_to": {"rel_type": "m.thread", "event_id": root, "is_falling_back": true, "m.in_reply_to": fallback}})
}

impl Story {
    /// Ann's app encrypts her direct chat, so the bot makes another room. Returns that room.
    fn pair(&mut self, url: &str) -> String {
        let Self { home, ann, .. } = self;
        let bot = Account::register(url, "bot");
        let old = ann.create_room(json!({"name": "Old", "invite": [BOT]}));
        bot.join(&old);
        ann.mention(&old, "from the past", json!({}));

        let init = format!("init matrix --set homeserver={url}/");
        home.feed(&init, "wrong\n").fails().has("does not accept the access token");
        let printed = home.feed(&init, format!("{}\n", bot.token)).stderr;
        let encrypted = ann.create_direct_room(BOT, true);
        self.daemon = Some(home.daemon());
        ann.expect(&encrypted, "end-to-end encryption").text.has("I have invited you");
        ann.send(&encrypted, "m.room.encrypted", json!({"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "x"}));

        let private = ann.accept_invitation();
        assert!(ann.state(&private).iter().all(|event| event["type"] != "m.room.encryption"));
        ann.say(&private, &code_in(&printed));
        ann.expect(&private, "now my owner");
        assert_eq!((ann.shown(&encrypted, "").len(), ann.shown(&old, "").len()), (1, 0));
        // The bot connects anew once it has an owner, and only then takes her invitations to groups.
        let log = || self.daemon.as_ref().unwrap().logs("is now the owner");
        eventually("the second connection", || log().matches("listening on Matrix as @bot:example.test").count() > 1);
        log().lacks(&bot.token).lacks("a stranger writes");
        private
    }

    fn chat_in_private(&self, room: &str) {
        let Self { home, ann, .. } = self;
        ann.say(room, "ping");
        let answer = ann.expect(room, "@everyone");
        answer.text.lacks("@room");
        assert_eq!(answer.content["m.mentions"], json!({}));
        assert_eq!(
            answer.content["formatted_body"],
            "@everyone @here &lt;@1&gt; @room <strong>a&lt;b</strong> <code>c*d</code> x_y_z \
             <a href=\"https://e.example/a_b\">e</a>"
        );

        let previews = [&answer.content["m.url_previews"], &answer.content["com.beeper.linkpreviews"]];
        assert_eq!(previews, [&json!([]); 2]);

        ann.say(room, "code");
        ann.expect(room, "x_149");
        await_idle(home);
        let parts = ann.shown(room, "* b;");
        assert_eq!(parts.iter().map(|part| part.text.trim()).collect::<Vec<_>>().join("\n"), long_code());
        let is_whole_block = |html: String| html.starts_with("<pre><code") && html.ends_with("</code></pre>");
        assert!(parts.len() > 1 && parts.iter().all(|part| is_whole_block(text(&part.content["formatted_body"]))));

        let message = ann.say(room, "at 5");
        ann.expect(room, "echo at 5");
        ann.edit(room, &message, "at 6");
        ann.expect(room, "echo at 6");

        ann.say(room, "work");
        let question = ann.expect(room, "needs your approval");
        question.text.has("touch marker").has(&format!("{ONE} Allow once"));
        ann.react(room, &question.id, ONE);
        ann.expect(room, "finished");
        ann.expect(room, "Answered: Allow");
        assert!(home.is_marked());
        let is_offered = |event: &&Value| event["content"]["m.relates_to"]["rel_type"] == "m.annotation";
        assert!(ann.bot_events(room).iter().filter(is_offered).count() >= 2);
        std::fs::remove_file(home.workspace().join("marker")).unwrap();
    }

    fn exchange_files(&self, room: &str) {
        let Self { home, ann, .. } = self;
        home.write(".toolkeep/workspace/report.txt", "figures");
        ann.say(room, "send the report");
        let sent = ann.expect(room, "Here").content;
        assert_eq!([&sent["msgtype"], &sent["filename"]], ["m.file", "report.txt"]);
        let download = text(&sent["url"]).replace("mxc://", "client/v1/media/download/");
        assert_eq!(ann.request("GET", &download, "text/plain", ""), "figures");
        await_idle(home);

        let stored: Value =
            serde_json::from_str(&ann.request("POST", "media/v3/upload", "text/plain", "notes")).unwrap();
        let url = &stored["content_uri"];
        ann.say_with(room, "read it", json!({"msgtype": "m.file", "filename": "../notes.txt", "url": url}));
        ann.expect(room, "echo read it");
        assert_eq!(home.read(&home.files("files/inbox")[0]), "notes");
        let huge = json!({"msgtype": "m.file", "filename": "huge.zip", "url": url, "info": {"size": 1 << 30}});
        ann.say_with(room, "too much", huge);
        ann.expect(room, "echo too much");
        ann.expect(room, "I did not take").text.has("huge.zip");
        assert_eq!(home.files("files/inbox").len(), 1);
        ann.say_with(room, "voice.ogg", json!({"msgtype": "m.audio", "url": url, "org.matrix.msc3245.voice": {}}));
        ann.expect(room, "transcription.model");
    }

    /// Ben makes a room without encryption, and writes before the bot has joined. Returns that room.
    fn invite_a_guest(&self, private: &str) -> String {
        let Self { ann, ben, eve, .. } = self;
        ann.say(private, "!invite Ben");
        let code = code_in(&ann.expect(private, "Pass this on").text);
        let room = ben.create_direct_room(BOT, false);
        ben.say(&room, &code);
        ann.expect(private, &ben.id);

        let unwanted = eve.create_room(json!({"name": "Offers", "invite": [BOT]}));
        eve.await_bot(&unwanted, "leave");
        room
    }

    fn chat_in_a_group(&self) -> String {
        let Self { home, model, ann, ben, eve, .. } = self;
        let secret =
            ann.create_room(json!({"name": "Secret", "invite": [BOT, eve.id], "initial_state": [encryption()]}));
        ann.expect(&secret, "made with encryption off");

        let group = ann.create_room(json!({"name": "Family", "invite": [ben.id, eve.id]}));
        ben.join(&group);
        eve.join(&group);
        ann.mention(&group, "before the invitation", json!({}));
        ann.invite(&group, BOT);
        ann.await_bot(&group, "join");

        let request = ann.mention(&group, "work", json!({}));
        let question = ann.expect(&group, "needs your approval");
        let forged = eve.say_with(&group, "Press 1", json!({"toolkeep.buttons": question.content["toolkeep.buttons"]}));
        ann.react(&group, &forged, ONE);
        eve.react(&group, &question.id, ONE);
        eve.edit(&group, &request, "forged");
        ben.react(&group, &question.id, ONE);
        ann.expect(&group, "Only an owner");
        let deny = question.text.lines().find(|line| line.ends_with(" Deny")).unwrap();
        ann.say_with(&group, &deny[..1], reply_to(&question.id));
        ann.expect(&group, "Answered: Deny");
        let answer = ann.expect(&group, "finished");
        assert!(!home.is_marked());

        // With what a sync wraps around it, this is nested more deeply than a parser allows.
        let nested = (0..122).fold(json!("\"]"), |inner, _| json!([inner]));
        eve.send(&group, "org.example.nested", json!({"nested": nested}));
        eve.mention(&group, "from a stranger", json!({}));
        ann.mention(&group, "from a bot", json!({"msgtype": "m.notice"}));
        let root = ann.say(&group, "just chatting");
        ann.say_with(&group, &format!("> <{BOT}> finished\n\na reply"), reply_to(&answer.id));
        assert_eq!(ann.expect(&group, "echo a reply").thread, None);
        model.posts().last().unwrap().body.has("just chatting");

        ben.mention(&group, "first", in_thread(&root));
        ann.expect(&group, "echo first");
        ben.say_with(&group, "second", in_thread(&root));
        assert_eq!(ann.expect(&group, "echo second").thread, Some(root));
        model.posts().last().unwrap().body.has("echo first").lacks("echo a reply");
        group
    }

    /// The kill comes during Ben's turn. Before the restart, more is written than a sync brings, and Eve joins his room.
    fn survive_a_kill(&mut self, private: &str, group: &str, bens: &str) {
        let Self { home, model, ann, ben, eve, .. } = self;
        await_idle(home);
        ben.say(bens, "a story");
        ben.expect(bens, "Once upon");
        self.daemon = None;

        ann.say(private, "missed in private");
        ann.mention(group, "missed before the talk", json!({}));
        for number in 0..55 {
            eve.say(group, &format!("talk {number}"));
        }
        ann.mention(group, "missed after the talk", json!({}));
        ben.invite(bens, &eve.id);
        eve.join(bens);
        self.daemon = Some(home.daemon());

        ann.expect(private, "echo missed in private");
        ann.expect(group, "echo missed after the talk");
        let new_room = ben.accept_invitation();
        ben.expect(&new_room, "The end.");
        eve.expect(bens, "Others can read this room now");
        ben.say(bens, "just chatting");
        ben.mention(bens, "in the open", json!({}));
        eve.expect(bens, "echo in the open");
        assert!(eve.shown(bens, "The end.").is_empty());
        for line in ["missed in private", "missed before the talk", "missed after the talk", "second", "at 6"] {
            assert_eq!(times_asked(model, line), 1, "{line}");
        }
    }
}
