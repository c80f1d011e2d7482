//! Telegram, by long polling.

mod api;
mod rich;
mod updates;

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use reqwest::multipart::{Form, Part};
use secrecy::ExposeSecret;
use serde_json::Value;
use teloxide::payloads::*;
use teloxide::types::{
    AllowedUpdate, BotCommand, ChatAction, ChatId, File, InlineKeyboardButton, InlineKeyboardMarkup,
    LinkPreviewOptions, MessageId, ParseMode, ThreadId, User,
};
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep_until};
use toolkeep_net::Net;
use toolkeep_secrets::Secrets;

use self::api::Api;
use crate::{Channel, Fault, Inlet, Manners, Place, Post, Press, Rate, Remote, commands};

const SECOND: Duration = Duration::from_secs(1);
/// One message a second, with short bursts.
const IN_A_CHAT: Rate = Rate(5, Duration::from_secs(5));
const PRIVATE: Manners = Manners {
    rates: &[IN_A_CHAT],
    // Telegram allows 30 a second, and in a group 20 a minute. What is sent evenly can arrive bunched.
    overall: Rate(5, Duration::from_millis(200)),
    answers_at_once: true,
    edit_gap: Duration::from_millis(1300),
    caption_units: 1024,
    download_bytes: 20 << 20,
    shows_typing: true,
    command_sign: '/',
    secret_advice: "Send it as your next message, which I will delete.",
};
const GROUP: Manners = Manners {
    rates: &[IN_A_CHAT, Rate(19, Duration::from_secs(60))],
    answers_at_once: false,
    edit_gap: Duration::from_secs(5),
    ..PRIVATE
};
/// How much longer than it asked for a poll may take, at most.
const POLL_SLACK_SECS: u32 = 10;
/// For a server that does not hold a poll open.
const SHORTEST_EMPTY_POLL: Duration = Duration::from_millis(100);
const MAX_PHOTO_BYTES: usize = 10 << 20;
/// A GIF is not among these, since as a photo it would stand still.
const PHOTO_TYPES: [&str; 3] = ["image/jpeg", "image/png", "image/webp"];

pub(crate) struct Telegram {
    api: Api,
    poll_secs: u32,
    bot: OnceCell<User>,
    has_menu: OnceCell<Value>,
}

impl Telegram {
    pub(crate) fn new(settings: &toolkeep_config::Telegram, secrets: &Secrets, net: &Net) -> Result<Self> {
        let token = secrets.resolve("telegram.bot_token", &settings.bot_token)?.expose_secret().trim().into();
        let api = Api { http: net.trusted()?.clone(), base: settings.api_url.trim_end_matches('/').into(), token };
        Ok(Self { api, poll_secs: settings.poll_timeout_secs, bot: OnceCell::new(), has_menu: OnceCell::new() })
    }

    async fn bot(&self) -> Result<&User, Fault> {
        self.bot.get_or_try_init(|| self.api.call(GetMe::new())).await
    }

    /// An offset confirms all that is below it, and after an idle week the numbers start anywhere. So none is kept:
    /// one is sent only to confirm what has just been stored.
    async fn poll(&self, inlet: &dyn Inlet) -> Result<Infallible, Fault> {
        let (bot, mut offset) = (self.bot().await?, None);
        let time = SECOND * (self.poll_secs + self.poll_secs.min(POLL_SLACK_SECS));
        loop {
            let kinds = [AllowedUpdate::Message, AllowedUpdate::EditedMessage, AllowedUpdate::CallbackQuery];
            let request = GetUpdates { offset, ..GetUpdates::new().timeout(self.poll_secs).allowed_updates(kinds) };
            let started = Instant::now();
            let all: Vec<Value> = self.api.call_within(time, request).await?;
            all.iter().filter_map(updates::press).for_each(|press| inlet.press(press));
            for (old, new) in all.iter().filter_map(updates::migration) {
                inlet.chat_moved(&old.to_string(), &new.to_string())?;
            }
            inlet.receive(all.iter().filter_map(|update| updates::message(update, bot)).collect()).await?;
            offset = all.iter().filter_map(|update| i32::try_from(update["update_id"].as_i64()? + 1).ok()).max();
            if offset.is_none() {
                sleep_until(started + SHORTEST_EMPTY_POLL).await;
            }
        }
    }

    async fn set_menu(&self) {
        let menu = commands::ALL.iter().map(|command| BotCommand::new(command.name, command.does));
        if let Err(fault) = self.has_menu.get_or_try_init(|| self.api.call(SetMyCommands::new(menu))).await {
            tracing::debug!("the bot's menu was not set: {fault}");
        }
    }
}

#[async_trait]
impl Channel for Telegram {
    fn manners(&self, chat: &str) -> &'static Manners {
        if chat.starts_with('-') { &GROUP } else { &PRIVATE }
    }

    async fn name(&self) -> Result<String, Fault> {
        Ok(self.bot().await?.mention().unwrap_or_default())
    }

    async fn check(&self) -> Result<(), Fault> {
        let info: Value = self.api.call(GetWebhookInfo::new()).await?;
        if info["url"].as_str().is_some_and(|url| !url.is_empty()) { Err(api::webhook()) } else { Ok(()) }
    }

    fn invitation(&self, name: &str, code: &str) -> String {
        format!("open https://t.me/{}?start={code} or send {code} to {name}", name.trim_start_matches('@'))
    }

    async fn listen(&self, inlet: &dyn Inlet) -> Result<Infallible, Fault> {
        tokio::join!(self.poll(inlet), self.set_menu()).0
    }

    async fn post(&self, to: &Place, post: Post<'_>) -> Result<String, Fault> {
        let (chat, message_thread_id) = address(to)?;
        let (text, parse_mode) =
            if post.is_plain { (post.text.unstyled(), None) } else { (post.text.html(), Some(ParseMode::Html)) };
        let link_preview_options = Some(LinkPreviewOptions {
            is_disabled: true,
            url: None,
            prefer_small_media: false,
            prefer_large_media: false,
            show_above_text: false,
        });
        let row = post.buttons.iter().map(|(id, label)| InlineKeyboardButton::callback(label, id));
        let reply_markup = (!post.buttons.is_empty()).then(|| InlineKeyboardMarkup::new([row]));
        let Some(id) = post.replaces else {
            let (reply_markup, new) = (reply_markup.map(Into::into), SendMessage::new(chat, text));
            let request = SendMessage { message_thread_id, parse_mode, link_preview_options, reply_markup, ..new };
            return Ok(self.api.call::<Value>(request).await?["message_id"].to_string());
        };
        let edit = EditMessageText::new(chat, MessageId(number(id)?), text);
        match self.api.call::<Value>(EditMessageText { parse_mode, link_preview_options, reply_markup, ..edit }).await {
            Err(Fault::Refused(why)) if why.contains("message is not modified") => Ok(id.into()),
            result => result.map(|_| id.into()),
        }
    }

    async fn upload(&self, to: &Place, name: &str, content: Bytes, caption: &str) -> Result<(), Fault> {
        let form = |field: &'static str| {
            let file = Part::stream_with_length(content.clone(), content.len() as u64).file_name(name.to_owned());
            let fields = [
                ("chat_id", to.chat.clone()),
                ("message_thread_id", to.thread.clone().unwrap_or_default()),
                ("caption", caption.into()),
            ];
            let given = fields.into_iter().filter(|(_, value)| !value.is_empty());
            given.fold(Form::new(), |form, (key, value)| form.text(key, value)).part(field, file)
        };
        let is_picture = infer::get(&content).is_some_and(|kind| PHOTO_TYPES.contains(&kind.mime_type()));
        if is_picture && content.len() <= MAX_PHOTO_BYTES {
            match self.api.upload("sendPhoto", form("photo")).await {
                // Telegram takes no photo that is very large or very narrow, and a group may forbid photos.
                Err(Fault::Refused(why) | Fault::Format(why)) => tracing::debug!("{name} goes as a document: {why}"),
                result => return result,
            }
        }
        self.api.upload("sendDocument", form("document")).await
    }

    async fn delete(&self, at: &Place, id: &str) -> Result<(), Fault> {
        self.api.call::<Value>(DeleteMessage::new(address(at)?.0, MessageId(number(id)?))).await.map(drop)
    }

    async fn download(&self, file: &Remote, max_bytes: usize) -> Result<Vec<u8>, Fault> {
        let file: File = self.api.call(GetFile::new(file.id.clone().into())).await?;
        self.api.download(&file.path, max_bytes).await
    }

    async fn show_typing(&self, at: &Place) -> Result<(), Fault> {
        let (chat, message_thread_id) = address(at)?;
        let request = SendChatAction { message_thread_id, ..SendChatAction::new(chat, ChatAction::Typing) };
        self.api.call_within::<_, Value>(2 * SECOND, request).await.map(drop)
    }

    async fn answer_press(&self, press: &Press, refusal: Option<&str>) -> Result<(), Fault> {
        let answer = AnswerCallbackQuery::new(press.handle.clone().into());
        self.api.call::<Value>(AnswerCallbackQuery { text: refusal.map(Into::into), ..answer }).await.map(drop)
    }
}

fn address(place: &Place) -> Result<(ChatId, Option<ThreadId>), Fault> {
    let thread = place.thread.as_deref().map(number).transpose()?;
    Ok((ChatId(number(&place.chat)?), thread.map(|id| ThreadId(MessageId(id)))))
}

fn number<T: std::str::FromStr>(id: &str) -> Result<T, Fault> {
    id.parse().map_err(|_| Fault::Refused(format!("{id} is no id of Telegram's")))
}
