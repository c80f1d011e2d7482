//! A connected Slack app.

use std::borrow::Cow;
use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use toolkeep_core::json::list;
use toolkeep_net::Net;
use toolkeep_secrets::Secrets;

use super::api::Api;
use super::blocks::blocks_of;
use super::events::EventReader;
use super::inbox::Inbox;
use super::names::Names;
use super::progress::Progress;
use super::receiving::Receiver;
use super::socket::Socket;
use super::{files, thread};
use crate::address::ChatAddress;
use crate::channel::{Channel, ChannelLimits, MessageSink, Post, Rate, Upload};
use crate::error::ChannelError;
use crate::http::{self, FILE_TIMEOUT, MAX_RESPONSE_BYTES};
use crate::incoming::{ButtonPress, IncomingMessage, RemoteFile};
use crate::markup::escape;
use crate::menu::CommandMenu;

static LIMITS: ChannelLimits = ChannelLimits {
    chat_rates: Cow::Borrowed(&[Rate { count: 5, period: Duration::from_secs(5) }]),
    overall_rate: Rate { count: 100, period: Duration::from_secs(20) },
    answers_at_once: true,
    // Slack takes about 50 edits a minute from the whole app.
    edit_interval: Duration::from_secs(2),
    // A file gets no caption, since Slack would show previews of the links in it.
    max_caption_units: 0,
    max_download_bytes: 1 << 30,
    shows_typing: false,
};
/// Slack limits the text that goes beside an edit's blocks. Only notifications show that text.
const MAX_EDIT_FALLBACK_BYTES: usize = 4000;

pub(super) struct SlackBot {
    /// This client has the app-level token, which only opens sockets.
    app_api: Api,
    bot_api: Api,
    socket_client: reqwest::Client,
    settings: toolkeep_config::Slack,
    menu: CommandMenu,
    /// Slack's answer to `auth.test`.
    identity: OnceCell<Value>,
    /// The channel of each person's direct messages, by the person's id.
    direct_channels: Mutex<HashMap<String, String>>,
    names: Names,
}

impl SlackBot {
    pub(super) fn new(
        settings: &toolkeep_config::Slack,
        secrets: &Secrets,
        net: &Net,
        menu: CommandMenu,
    ) -> Result<Self> {
        let api = |token_key: &'static str, token: &str| {
            ensure!(!token.is_empty(), "{token_key} is empty; run `toolkeep init slack`");
            Ok(Api {
                http: net.trusted()?.clone(),
                base_url: settings.api_url.trim_end_matches('/').into(),
                token_key,
                token: secrets.resolve(token_key, token)?,
            })
        };
        Ok(Self {
            app_api: api("slack.app_token", &settings.app_token)?,
            bot_api: api("slack.bot_token", &settings.bot_token)?,
            socket_client: net.upgrading()?,
            settings: settings.clone(),
            menu,
            identity: OnceCell::new(),
            direct_channels: Mutex::default(),
            names: Names::default(),
        })
    }

    async fn identity(&self, field: &str) -> Result<String, ChannelError> {
        let identity = self.identity.get_or_try_init(|| self.bot_api.call("auth.test", json!({}))).await?;
        required(&identity[field])
    }

    async fn socket_url(&self) -> Result<String, ChannelError> {
        let opened = self.app_api.call("apps.connections.open", json!({})).await?;
        required(&opened["url"])
    }

    async fn open_socket(&self) -> Result<Socket, ChannelError> {
        let ping_after = Duration::from_secs(self.settings.ping_secs.into());
        Socket::open(&self.socket_client, &self.socket_url().await?, ping_after).await
    }

    /// Slack's id for the channel at `address`. A private chat is addressed by its person's id, which Slack does not
    /// take.
    async fn channel_id(&self, address: &ChatAddress) -> Result<String, ChannelError> {
        if let Some(known) = self.direct_channels.lock().get(&address.chat) {
            return Ok(known.clone());
        }
        let is_person = address.chat.starts_with(['U', 'W']);
        if !is_person {
            return Ok(address.chat.clone());
        }
        let opened = self.bot_api.call("conversations.open", json!({"users": address.chat})).await?;
        let channel = required(&opened["channel"]["id"])?;
        self.direct_channels.lock().insert(address.chat.clone(), channel.clone());
        Ok(channel)
    }

    fn reader<'a>(&'a self, bot_id: &'a str) -> EventReader<'a> {
        EventReader { bot_id, use_threads: self.settings.use_threads, menu: &self.menu }
    }
}

#[async_trait]
impl Channel for SlackBot {
    fn limits(&self, _chat: &str) -> &ChannelLimits {
        &LIMITS
    }

    async fn name(&self) -> Result<String, ChannelError> {
        Ok(format!("@{}", self.identity("user").await?))
    }

    async fn check(&self) -> Result<(), ChannelError> {
        self.socket_url().await.map(drop)
    }

    fn invitation(&self, name: &str, code: &str) -> String {
        format!("send {code} to {name} in a direct message")
    }

    async fn listen(&self, sink: &dyn MessageSink) -> Result<Infallible, ChannelError> {
        let bot_id = self.identity("user_id").await?;
        let progress = Mutex::new(Progress::load(sink.cursor()?.as_deref(), &bot_id));
        let receiver = Receiver {
            inbox: Inbox { sink, api: &self.bot_api, names: &self.names, progress },
            reader: self.reader(&bot_id),
            direct_channels: &self.direct_channels,
        };
        receiver.run(|| self.open_socket().boxed()).await
    }

    async fn post(&self, to: &ChatAddress, post: Post<'_>) -> Result<String, ChannelError> {
        let is_edit = post.replaces.is_some();
        let blocks = blocks_of(&post);
        let mut fallback = escape(&post.text.unstyled());
        if is_edit && !blocks.is_empty() {
            fallback.truncate(fallback.floor_char_boundary(MAX_EDIT_FALLBACK_BYTES));
        }
        let thread = if is_edit { None } else { to.thread.as_ref() };
        let message = json!({
            "channel": self.channel_id(to).await?,
            "ts": post.replaces,
            "thread_ts": thread,
            "text": fallback,
            "blocks": blocks,
            "mrkdwn": false,
            "parse": "none",
            "unfurl_links": false,
            "unfurl_media": false,
        });
        let method = if is_edit { "chat.update" } else { "chat.postMessage" };
        let posted = self.bot_api.call(method, message).await?;
        required(&posted["ts"])
    }

    async fn upload(&self, to: &ChatAddress, upload: Upload<'_>) -> Result<(), ChannelError> {
        let Upload { name, content, .. } = upload;
        let channel = self.channel_id(to).await?;
        let length = content.len().to_string();
        let arguments = [("filename", name), ("length", &length)];
        let slot = self.bot_api.call_with_form("files.getUploadURLExternal", &arguments).await?;

        let request = self.bot_api.http.post(required(&slot["upload_url"])?).body(content);
        http::send(request, FILE_TIMEOUT, MAX_RESPONSE_BYTES, "Slack's file server").await?.into_file()?;

        let files = json!([{"id": slot["file_id"], "title": name}]);
        let share = json!({"files": files, "channel_id": channel, "thread_ts": to.thread});
        self.bot_api.call("files.completeUploadExternal", share).await.map(drop)
    }

    async fn delete(&self, chat: &ChatAddress, id: &str) -> Result<(), ChannelError> {
        let channel = self.channel_id(chat).await?;
        self.bot_api.call("chat.delete", json!({"channel": channel, "ts": id})).await.map(drop)
    }

    async fn download(&self, file: &RemoteFile, max_bytes: usize) -> Result<Vec<u8>, ChannelError> {
        files::download(&self.bot_api, file, max_bytes).await
    }

    async fn thread_before(&self, message: &IncomingMessage) -> Result<String, ChannelError> {
        match (&message.conversation.thread, &message.id) {
            (Some(thread), Some(id)) if thread != id => {
                thread::read_before(&self.bot_api, &message.conversation.chat, thread, id).await
            }
            _ => Ok(String::new()),
        }
    }

    async fn group_before(
        &self,
        message: &IncomingMessage,
        period: Duration,
        limit: u32,
    ) -> Result<Vec<IncomingMessage>, ChannelError> {
        let Some(latest) = &message.id else { return Ok(Vec::new()) };
        // A message in a thread follows that thread, and not the channel.
        if message.conversation.thread.as_ref().is_some_and(|thread| thread != latest) {
            return Ok(Vec::new());
        }
        let channel = message.conversation.chat.as_str();
        let oldest = (message.sent_at - period.as_secs() as i64).max(0).to_string();
        let limit = limit.to_string();
        let arguments = [("channel", channel), ("latest", latest), ("oldest", &oldest), ("limit", &limit)];
        let page = self.bot_api.call_with_form("conversations.history", &arguments).await?;

        let bot_id = self.identity("user_id").await?;
        let reader = self.reader(&bot_id);
        let mut earlier: Vec<_> =
            list(&page["messages"]).iter().filter_map(|item| reader.read(item, channel)).collect();
        for message in &mut earlier {
            self.names.fill_in(&self.bot_api, message).await;
        }
        Ok(earlier)
    }

    async fn answer_press(&self, press: &ButtonPress, refusal: Option<&str>) -> Result<(), ChannelError> {
        let Some(text) = refusal else { return Ok(()) };
        let message = json!({"channel": press.handle, "user": press.sender, "text": text});
        self.bot_api.call("chat.postEphemeral", message).await.map(drop)
    }
}

fn required(field: &Value) -> Result<String, ChannelError> {
    field.as_str().map(Into::into).ok_or_else(|| ChannelError::Refused("Slack's answer lacks a field".into()))
}
