//! Telegram's rich messages, which have blocks in place of a text.

use serde_json::json;

use super::{Bot, echo, with};
use crate::support::Text;
use crate::support::model::content;
use crate::support::telegram::OWNER;

#[test]
fn a_rich_message_is_read_as_markdown_with_its_files() {
    let bot = Bot::start(echo(), "");
    let paragraph = |text| json!({"type": "paragraph", "text": text});
    let link = json!({"type": "url", "text": "here", "url": "https://a.example/"});
    let photo = with(bot.telegram.file("photo.jpg", "a picture"), json!({"width": 9, "height": 9}));
    let blocks = json!([
        {"type": "heading", "size": 2, "text": "Plan"},
        paragraph(json!(["Read ", {"type": "bold", "text": link}, {"type": "unheard_of", "text": " now"}])),
        {"type": "list", "items": [
            {"label": "1.", "value": 1, "blocks": [paragraph(json!("one")), paragraph(json!("more"))]},
            {"label": "•", "has_checkbox": true, "is_checked": true, "blocks": [paragraph(json!("two"))]},
        ]},
        {"type": "pre", "language": "md", "text": "```"},
        {"type": "table", "cells": [[{"text": "a"}, {"text": "b|c"}], [{"text": "1"}, {}]]},
        {"type": "blockquote", "blocks": [paragraph(json!("said"))], "credit": "Ann"},
        {"type": "details", "summary": "More", "blocks": [{"type": "photo", "photo": [photo], "caption": {"text": "last"}}]},
    ]);
    bot.telegram.send(OWNER, OWNER, json!({"rich_message": {"blocks": blocks}}));
    bot.telegram.expect(OWNER, "echo last");
    content(bot.model.messages().last().unwrap()).has(
        "## Plan\n\nRead **[here](https://a.example/)** now\n\n1. one\n   \n   more\n- [x] two\n\n````md\n```\n````\n\n\
         | a | b\\|c |\n| --- | --- |\n| 1 |  |\n\n> said\n> \n> Ann\n\nMore\n\nlast",
    );
    assert_eq!(bot.home.read(&bot.home.files("files/inbox")[0]), "a picture");
}

#[test]
fn a_mention_in_a_rich_message_addresses_the_bot() {
    let bot = Bot::start(echo(), "");
    let text = json!([{"type": "mention", "text": "@test_bot", "username": "test_bot"}, " hi"]);
    bot.telegram.send(-100, OWNER, json!({"rich_message": {"blocks": [{"type": "paragraph", "text": text}]}}));
    bot.telegram.expect(-100, "echo hi");
}
