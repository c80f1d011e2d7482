//! Slack's Web API, which reports most failures with HTTP 200.

use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use toolkeep_core::text::one_line;
use url::form_urlencoded;

use crate::Fault;
use crate::http::{self, CALL_TIME, MAX_ANSWER_BYTES};

const PASSING: [&str; 6] =
    ["ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout"];
const OF_THE_TOKEN: [&str; 6] =
    ["invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type"];

/// The API, for one of the app's two tokens.
pub(super) struct Api {
    pub(super) http: Client,
    pub(super) base: String,
    /// Where the config has the token.
    pub(super) key: &'static str,
    pub(super) token: SecretString,
}

impl Api {
    pub(super) async fn call(&self, method: &str, mut arguments: Value) -> Result<Value, Fault> {
        arguments.as_object_mut().into_iter().for_each(|all| all.retain(|_, value| !value.is_null()));
        self.send(method, "application/json; charset=utf-8", arguments.to_string()).await
    }

    pub(super) async fn call_with_form(&self, method: &str, arguments: &[(&str, &str)]) -> Result<Value, Fault> {
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(arguments).finish();
        self.send(method, "application/x-www-form-urlencoded", form).await
    }

    async fn send(&self, method: &str, kind: &str, body: String) -> Result<Value, Fault> {
        let request = self.http.post(format!("{}/{method}", self.base)).header(CONTENT_TYPE, kind).body(body);
        let answer = http::send(self.authorised(request), CALL_TIME, MAX_ANSWER_BYTES, &self.base).await?;
        let json: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
        let said = |field: &str| one_line(json[field].as_str().unwrap_or_default(), 100);
        let (error, why) = (said("error"), format!("Slack answers {method} with {}", said("error")));
        Err(match &*error {
            _ if json["ok"] == true => return Ok(json),
            "" => answer.failure(&self.base),
            "missing_scope" => Fault::Refused(format!("{why}; add {} to the app, and reinstall it", said("needed"))),
            "not_in_channel" => Fault::Refused(format!("{why}; add the bot to that channel with /invite")),
            error if error.contains("blocks") => Fault::Format(why),
            error if PASSING.contains(&error) => Fault::Passing(why),
            error if OF_THE_TOKEN.contains(&error) => {
                Fault::Passing(format!("{why}; check {}, or run `toolkeep init slack`", self.key))
            }
            _ => Fault::Refused(why),
        })
    }

    pub(super) fn authorised(&self, request: RequestBuilder) -> RequestBuilder {
        request.bearer_auth(self.token.expose_secret().trim())
    }
}
