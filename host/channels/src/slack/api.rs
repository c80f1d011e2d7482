//! Calls Slack's Web API, which reports most failures with HTTP 200.

use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use toolkeep_core::text::one_line;
use url::form_urlencoded;

use crate::error::ChannelError;
use crate::http::{self, CALL_TIMEOUT, MAX_RESPONSE_BYTES};

const TEMPORARY_ERRORS: [&str; 6] =
    ["ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout"];
const TOKEN_ERRORS: [&str; 6] =
    ["invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type"];

/// A client that uses one of the app's two tokens.
pub(super) struct Api {
    pub(super) http: Client,
    pub(super) base_url: String,
    /// The key of the config that holds the token.
    pub(super) token_key: &'static str,
    pub(super) token: SecretString,
}

impl Api {
    /// Calls `method` with a JSON object, from which the null fields are left out.
    pub(super) async fn call(&self, method: &str, mut arguments: Value) -> Result<Value, ChannelError> {
        if let Some(fields) = arguments.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        self.send(method, "application/json; charset=utf-8", arguments.to_string()).await
    }

    pub(super) async fn call_with_form(&self, method: &str, arguments: &[(&str, &str)]) -> Result<Value, ChannelError> {
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(arguments).finish();
        self.send(method, "application/x-www-form-urlencoded", form).await
    }

    pub(super) fn authorised(&self, request: RequestBuilder) -> RequestBuilder {
        request.bearer_auth(self.token.expose_secret().trim())
    }

    async fn send(&self, method: &str, content_type: &str, body: String) -> Result<Value, ChannelError> {
        let url = format!("{}/{method}", self.base_url);
        let request = self.authorised(self.http.post(url).header(CONTENT_TYPE, content_type).body(body));
        let response = http::send(request, CALL_TIMEOUT, MAX_RESPONSE_BYTES, &self.base_url).await?;
        let json: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        if json["ok"] == true {
            return Ok(json);
        }

        let field = |name: &str| one_line(json[name].as_str().unwrap_or_default(), 100);
        let error = field("error");
        let reason = format!("Slack answers {method} with {error}");
        Err(match error.as_str() {
            "" => response.unexpected(&self.base_url),
            "missing_scope" => {
                ChannelError::Refused(format!("{reason}; add {} to the app, and reinstall it", field("needed")))
            }
            "not_in_channel" => ChannelError::Refused(format!("{reason}; add the bot to that channel with /invite")),
            error if error.contains("blocks") => ChannelError::BadFormat(reason),
            error if TEMPORARY_ERRORS.contains(&error) => ChannelError::Temporary(reason),
            error if TOKEN_ERRORS.contains(&error) => {
                ChannelError::Temporary(format!("{reason}; check {}, or run `toolkeep init slack`", self.token_key))
            }
            _ => ChannelError::Refused(reason),
        })
    }
}
