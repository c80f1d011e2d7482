//! Reads a thread that began without the bot.

use serde_json::Value;
use toolkeep_core::json::list;
use toolkeep_core::text::shorten;

use super::api::Api;
use super::events::decode;
use crate::error::ChannelError;

const PAGE_SIZE: &str = "200";
const MAX_PAGES: usize = 5;
const MAX_MESSAGE_CHARS: usize = 4000;
/// A longer thread keeps only its first message and its latest ones.
const MAX_CHARS: usize = 16_000;

/// Reads the messages of `thread` that came before the timestamp `latest`. Each line starts with its writer's id.
pub(super) async fn read_before(api: &Api, channel: &str, thread: &str, latest: &str) -> Result<String, ChannelError> {
    let mut lines = Vec::new();
    let mut cursor = String::new();
    for _ in 0..MAX_PAGES {
        let mut arguments = vec![("channel", channel), ("ts", thread), ("latest", latest), ("limit", PAGE_SIZE)];
        if !cursor.is_empty() {
            arguments.push(("cursor", &cursor));
        }
        let page = api.call_with_form("conversations.replies", &arguments).await?;
        for message in list(&page["messages"]) {
            // A later page may begin with the thread's first message again.
            let is_repeated = message["ts"] == thread && !lines.is_empty();
            if !is_repeated && message["ts"] != latest {
                lines.push(line(message));
            }
        }
        cursor = page["response_metadata"]["next_cursor"].as_str().unwrap_or_default().into();
        if cursor.is_empty() {
            break;
        }
    }
    if !cursor.is_empty() {
        lines.push("[The later messages were not read.]".into());
    }
    leave_out_the_middle(&mut lines);
    Ok(lines.join("\n"))
}

fn line(message: &Value) -> String {
    let writer = message["user"].as_str().or(message["username"].as_str()).unwrap_or("an app");
    let mut parts = vec![decode(message["text"].as_str().unwrap_or_default())];
    // Alerts and shared messages have their words in attachments.
    for attachment in list(&message["attachments"]) {
        parts.extend(attachment["text"].as_str().or(attachment["fallback"].as_str()).map(decode));
    }
    for file in list(&message["files"]) {
        parts.push(format!("[a file: {}]", file["name"].as_str().unwrap_or_default()));
    }
    format!("{writer}: {}", shorten(parts.join(" ").trim(), MAX_MESSAGE_CHARS))
}

fn leave_out_the_middle(lines: &mut Vec<String>) {
    let mut chars: usize = lines.iter().map(|line| line.chars().count()).sum();
    let mut left_out = 0;
    while chars > MAX_CHARS {
        chars -= lines.remove(1).chars().count();
        left_out += 1;
    }
    if left_out > 0 {
        lines.insert(1, format!("[{left_out} messages are left out here.]"));
    }
}
