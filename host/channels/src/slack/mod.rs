//! Slack, by Socket Mode.

mod api;
mod blocks;
mod events;
mod files;
mod socket;
mod thread;

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use toolkeep_net::Net;
use toolkeep_secrets::Secrets;

use self::api::Api;
use self::socket::Socket;
use crate::http::{self, FILE_TIME, MAX_ANSWER_BYTES};
use crate::markup::escape;
use crate::{Channel, Fault, Incoming, Inlet, Manners, Place, Post, Press, Rate, Remote};

const MANNERS: Manners = Manners {
    rates: &[Rate(5, Duration::from_secs(5))],
    overall: Rate(100, Duration::from_secs(20)),
    answers_at_once: true,
    // Slack takes about 50 edits a minute from the whole app.
    edit_gap: Duration::from_secs(2),
    // Links in a file's comment would be unfurled.
    caption_units: 0,
    download_bytes: 1 << 30,
    shows_typing: false,
    command_sign: '!',
    secret_advice: "Send it as /toolkeep VALUE, which does not stay in the chat.",
};

/// For the text beside an edit's blocks, which only notifications show.
const MAX_EDIT_BYTES: usize = 4000;

pub(crate) struct Slack {
    app: Api,
    bot: Api,
    sockets: reqwest::Client,
    settings: toolkeep_config::Slack,
    identity: OnceCell<Value>,
    /// For each person, the channel of their direct messages.
    direct: Mutex<HashMap<String, String>>,
}

impl Slack {
    pub(crate) fn new(settings: &toolkeep_config::Slack, secrets: &Secrets, net: &Net) -> Result<Self> {
        let api = |key: &'static str, token: &str| {
            ensure!(!token.is_empty(), "{key} is empty; run `toolkeep init slack`");
            let (http, base) = (net.trusted()?.clone(), settings.api_url.trim_end_matches('/').into());
            Ok(Api { http, base, key, token: secrets.resolve(key, token)? })
        };
        Ok(Self {
            app: api("slack.app_token", &settings.app_token)?,
            bot: api("slack.bot_token", &settings.bot_token)?,
            sockets: net.upgrading()?,
            settings: settings.clone(),
            identity: OnceCell::new(),
            direct: Mutex::default(),
        })
    }

    async fn identity(&self, field: &str) -> Result<String, Fault> {
        text(&self.identity.get_or_try_init(|| self.bot.call("auth.test", json!({}))).await?[field])
    }

    async fn socket_address(&self) -> Result<String, Fault> {
        text(&self.app.call("apps.connections.open", json!({})).await?["url"])
    }

    async fn channel(&self, place: &Place) -> Result<String, Fault> {
        let known = self.direct.lock().get(&place.chat).cloned();
        if let Some(channel) = known.or_else(|| (!place.chat.starts_with(['U', 'W'])).then(|| place.chat.clone())) {
            return Ok(channel);
        }
        let channel = text(&self.bot.call("conversations.open", json!({"users": place.chat})).await?["channel"]["id"])?;
        self.direct.lock().insert(place.chat.clone(), channel.clone());
        Ok(channel)
    }
}

#[async_trait]
impl Channel for Slack {
    fn manners(&self, _: &str) -> &'static Manners {
        &MANNERS
    }

    async fn name(&self) -> Result<String, Fault> {
        Ok(format!("@{}", self.identity("user").await?))
    }

    async fn check(&self) -> Result<(), Fault> {
        self.socket_address().await.map(drop)
    }

    fn invitation(&self, name: &str, code: &str) -> String {
        format!("send {code} to {name} in a direct message")
    }

    async fn listen(&self, inlet: &dyn Inlet) -> Result<Infallible, Fault> {
        let (bot, patience) = (self.identity("user_id").await?, Duration::from_secs(self.settings.ping_secs.into()));
        let open = || async { Socket::open(&self.sockets, &self.socket_address().await?, patience).await }.boxed();
        let (mut socket, mut next) = (open().await?, None);
        loop {
            // Slack warns before it closes a connection, which is read until the next one is open.
            let envelope = match &mut next {
                None => socket.receive().await?,
                Some(opening) => tokio::select! {
                    biased;
                    Ok(envelope) = socket.receive() => envelope,
                    opened = opening => {
                        (socket, next) = (opened?, None);
                        continue;
                    }
                },
            };
            let (payload, mut message) = (&envelope["payload"], None);
            match envelope["type"].as_str().unwrap_or_default() {
                "disconnect" if envelope["reason"] == "link_disabled" => {
                    return Err(Fault::Passing("Socket Mode is off; switch it on in the app's settings".into()));
                }
                "disconnect" => drop(next.get_or_insert_with(open)),
                "events_api" => {
                    message = events::message(&payload["event"], &bot, self.settings.use_threads);
                    let direct = message.iter().filter(|message| message.is_private());
                    let channel = text(&payload["event"]["channel"]).ok();
                    self.direct.lock().extend(direct.map(|message| message.sender.clone()).zip(channel));
                }
                "slash_commands" => message = events::slash_command(payload),
                "interactive" => events::press(payload).into_iter().for_each(|press| inlet.press(press)),
                _ => {}
            }
            inlet.receive(message.into_iter().collect()).await?;
            if let Some(id) = envelope.get("envelope_id") {
                socket.send(json!({"envelope_id": id})).await?;
            }
        }
    }

    async fn post(&self, to: &Place, post: Post<'_>) -> Result<String, Fault> {
        let (blocks, mut fallback) = (blocks::of(&post), escape(&post.text.unstyled()));
        if post.replaces.is_some() && !blocks.is_empty() {
            fallback.truncate(fallback.floor_char_boundary(MAX_EDIT_BYTES));
        }
        let message = json!({
            "channel": self.channel(to).await?,
            "ts": post.replaces,
            "thread_ts": to.thread.as_ref().filter(|_| post.replaces.is_none()),
            "text": fallback,
            "blocks": blocks,
            "mrkdwn": false,
            "parse": "none",
            "unfurl_links": false,
            "unfurl_media": false,
        });
        text(
            &self.bot.call(if post.replaces.is_some() { "chat.update" } else { "chat.postMessage" }, message).await?["ts"],
        )
    }

    async fn upload(&self, to: &Place, name: &str, content: Bytes, _: &str) -> Result<(), Fault> {
        let (channel, length) = (self.channel(to).await?, content.len().to_string());
        let slot =
            self.bot.call_with_form("files.getUploadURLExternal", &[("filename", name), ("length", &length)]).await?;
        let request = self.bot.http.post(text(&slot["upload_url"])?).body(content);
        http::send(request, FILE_TIME, MAX_ANSWER_BYTES, "Slack's file server").await?.content()?;
        let files = json!([{"id": slot["file_id"], "title": name}]);
        let share = json!({"files": files, "channel_id": channel, "thread_ts": to.thread});
        self.bot.call("files.completeUploadExternal", share).await.map(drop)
    }

    async fn delete(&self, at: &Place, id: &str) -> Result<(), Fault> {
        self.bot.call("chat.delete", json!({"channel": self.channel(at).await?, "ts": id})).await.map(drop)
    }

    async fn download(&self, file: &Remote, max_bytes: usize) -> Result<Vec<u8>, Fault> {
        files::download(&self.bot, file, max_bytes).await
    }

    async fn thread_before(&self, message: &Incoming) -> Result<String, Fault> {
        match (&message.conversation.thread, &message.id) {
            (Some(thread), Some(id)) if thread != id => {
                thread::before(&self.bot, &message.conversation.chat, thread, id).await
            }
            _ => Ok(String::new()),
        }
    }

    async fn answer_press(&self, press: &Press, refusal: Option<&str>) -> Result<(), Fault> {
        let Some(text) = refusal else { return Ok(()) };
        let message = json!({"channel": press.handle, "user": press.sender, "text": text});
        self.bot.call("chat.postEphemeral", message).await.map(drop)
    }
}

fn text(field: &Value) -> Result<String, Fault> {
    field.as_str().map(Into::into).ok_or_else(|| Fault::Refused("Slack's answer lacks a field".into()))
}
