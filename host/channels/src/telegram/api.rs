//! Sends teloxide's requests through our own client. Its own would be a second HTTP stack, which
//! sleeps on a server's error, reads answers of any size, and puts the token into its errors.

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

use crate::Fault;
use crate::http::{self, CALL_TIME, FILE_TIME, MAX_ANSWER_BYTES};

pub(super) struct Api {
    pub(super) http: Client,
    pub(super) base: String,
    pub(super) token: SecretString,
}

impl Api {
    pub(super) async fn call<T: DeserializeOwned>(&self, payload: impl Payload + Serialize) -> Result<T, Fault> {
        self.call_within(CALL_TIME, payload).await
    }

    pub(super) async fn call_within<P: Payload + Serialize, T: DeserializeOwned>(
        &self,
        time: Duration,
        payload: P,
    ) -> Result<T, Fault> {
        let body = serde_json::to_vec(&payload).map_err(|error| Fault::Refused(error.to_string()))?;
        let result =
            self.result(self.request(P::NAME).header(CONTENT_TYPE, "application/json").body(body), time).await?;
        T::deserialize(result).map_err(|error| Fault::Refused(format!("cannot read Telegram's answer: {error}")))
    }

    pub(super) async fn upload(&self, method: &str, form: Form) -> Result<(), Fault> {
        self.result(self.request(method).multipart(form), FILE_TIME).await.map(drop)
    }

    pub(super) async fn download(&self, path: &str, max_bytes: usize) -> Result<Vec<u8>, Fault> {
        let url = format!("{}/file/bot{}/{path}", self.base, self.token.expose_secret());
        http::send(self.http.get(url), FILE_TIME, max_bytes, &self.base).await?.content()
    }

    fn request(&self, method: &str) -> RequestBuilder {
        let (first, rest) = method.split_at(1);
        self.http.post(format!("{}/bot{}/{}{rest}", self.base, self.token.expose_secret(), first.to_lowercase()))
    }

    async fn result(&self, request: RequestBuilder, time: Duration) -> Result<Value, Fault> {
        let answer = http::send(request, time, MAX_ANSWER_BYTES, &self.base).await?;
        let mut json: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
        if json["ok"] == true {
            return Ok(json["result"].take());
        }
        if let Some(seconds) = json["parameters"]["retry_after"].as_u64() {
            return Err(http::wait(seconds));
        }
        if let Some(chat) = json["parameters"]["migrate_to_chat_id"].as_i64() {
            return Err(Fault::Moved(chat.to_string()));
        }
        let said = json["description"].as_str().unwrap_or_default().replace(self.token.expose_secret(), "…");
        let said = one_line(&said, 300);
        Err(match json["error_code"].as_u64() {
            Some(401 | 404) => Fault::Passing(
                "Telegram refuses telegram.bot_token; get it from @BotFather, and run `toolkeep init telegram`".into(),
            ),
            Some(409) if said.contains("webhook") => webhook(),
            Some(409) => Fault::Passing(
                "another program takes this bot's messages; stop it, or give toolkeep a bot of its own".into(),
            ),
            Some(400) if said.to_lowercase().contains("entit") => Fault::Format(format!("Telegram says: {said}")),
            Some(400 | 403 | 413) => Fault::Refused(format!("Telegram says: {said}")),
            _ => answer.failure(&self.base),
        })
    }
}

pub(super) fn webhook() -> Fault {
    let remedy = "remove it with `curl https://api.telegram.org/botTOKEN/deleteWebhook`, \
                  with the bot's token in place of TOKEN, or give toolkeep a bot of its own";
    Fault::Passing(format!("this bot's messages go to a webhook; {remedy}"))
}
