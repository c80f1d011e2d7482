//! Sends teloxide's requests through our own client. Teloxide's client would be a second HTTP stack, which
//! sleeps on a server's error, reads responses of any size, and puts the token into its errors.

use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::multipart::Form;
use reqwest::{Client, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use teloxide::requests::Payload;
use toolkeep_core::text::one_line;

use crate::error::ChannelError;
use crate::http::{self, CALL_TIMEOUT, FILE_TIMEOUT, MAX_RESPONSE_BYTES};

pub(super) struct Api {
    pub(super) http: Client,
    pub(super) base_url: String,
    pub(super) token: SecretString,
}

impl Api {
    pub(super) async fn call<T: DeserializeOwned>(&self, payload: impl Payload + Serialize) -> Result<T, ChannelError> {
        self.call_within(CALL_TIMEOUT, payload).await
    }

    pub(super) async fn call_within<P: Payload + Serialize, T: DeserializeOwned>(
        &self,
        timeout: Duration,
        payload: P,
    ) -> Result<T, ChannelError> {
        let body = serde_json::to_vec(&payload).map_err(|error| ChannelError::Refused(error.to_string()))?;
        let request = self.request(P::NAME).header(CONTENT_TYPE, "application/json").body(body);
        let result = self.send(request, timeout).await?;
        T::deserialize(result).map_err(|error| ChannelError::Refused(format!("cannot read Telegram's answer: {error}")))
    }

    pub(super) async fn upload(&self, method: &str, form: Form) -> Result<(), ChannelError> {
        self.send(self.request(method).multipart(form), FILE_TIMEOUT).await.map(drop)
    }

    pub(super) async fn download(&self, path: &str, max_bytes: usize) -> Result<Vec<u8>, ChannelError> {
        let url = format!("{}/file/bot{}/{path}", self.base_url, self.token.expose_secret());
        http::send(self.http.get(url), FILE_TIMEOUT, max_bytes, &self.base_url).await?.into_file()
    }

    /// Teloxide starts a method's name with a capital, and Telegram's documentation does not.
    fn request(&self, method: &str) -> RequestBuilder {
        let (first, rest) = method.split_at(1);
        self.http.post(format!("{}/bot{}/{}{rest}", self.base_url, self.token.expose_secret(), first.to_lowercase()))
    }

    async fn send(&self, request: RequestBuilder, timeout: Duration) -> Result<Value, ChannelError> {
        let response = http::send(request, timeout, MAX_RESPONSE_BYTES, &self.base_url).await?;
        let mut json: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        if json["ok"] == true {
            return Ok(json["result"].take());
        }
        if let Some(seconds) = json["parameters"]["retry_after"].as_u64() {
            return Err(http::rate_limited(seconds));
        }
        if let Some(chat) = json["parameters"]["migrate_to_chat_id"].as_i64() {
            return Err(ChannelError::Moved(chat.to_string()));
        }
        let description = json["description"].as_str().unwrap_or_default().replace(self.token.expose_secret(), "…");
        let description = one_line(&description, 300);
        Err(match json["error_code"].as_u64() {
            Some(401 | 404) => ChannelError::Temporary(
                "Telegram refuses telegram.bot_token; get it from @BotFather, and run `toolkeep init telegram`".into(),
            ),
            Some(409) if description.contains("webhook") => webhook_error(),
            Some(409) => ChannelError::Temporary(
                "another program takes this bot's messages; stop it, or give toolkeep a bot of its own".into(),
            ),
            // Telegram's word for a piece of formatting is "entity".
            Some(400) if description.to_lowercase().contains("entit") => {
                ChannelError::BadFormat(format!("Telegram says: {description}"))
            }
            Some(400 | 403 | 413) => ChannelError::Refused(format!("Telegram says: {description}")),
            _ => response.unexpected(&self.base_url),
        })
    }
}

pub(super) fn webhook_error() -> ChannelError {
    let remedy = "remove it with `curl https://api.telegram.org/botTOKEN/deleteWebhook`, \
                  with the bot's token in place of TOKEN, or give toolkeep a bot of its own";
    ChannelError::Temporary(format!("this bot's messages go to a webhook; {remedy}"))
}
