//! Why a request failed, in the one shape that the whole API and OpenAI's clients share.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use toolkeep_app::App;
use toolkeep_core::{Denied, Outcome, Status};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub(crate) struct Error {
    status: StatusCode,
    code: &'static str,
    message: String,
}

impl Error {
    pub(crate) fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into() }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid", message)
    }

    pub(crate) fn unauthorized(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "unauthorized", message)
    }

    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    pub(crate) fn conflict(message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, "conflict", message)
    }

    pub(crate) fn signed_out() -> Self {
        Self::unauthorized(
            "this needs a signed-in browser or a token. `toolkeep web` signs a browser in, and `toolkeep web token` \
             makes a token to send as `Authorization: Bearer TOKEN`",
        )
    }

    pub(crate) fn crashed() -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "crashed", "that crashed; this is a fault in toolkeep")
    }

    /// OpenAI's clients repeat a request after a 5xx, and with it a turn's effects, so work that fails is a 422.
    fn failed(message: String) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, "failed", message)
    }

    fn denied(message: String) -> Self {
        Self::new(StatusCode::FORBIDDEN, "denied", message)
    }

    /// The same error, without any secret that its message quotes.
    pub(crate) fn redacted(self, app: &App) -> Self {
        let message = app.redact(&self.message).unwrap_or_else(|damaged| format!("{damaged:#}"));
        Self { message, ..self }
    }

    pub(crate) fn body(&self) -> Value {
        json!({"error": {"code": self.code, "message": self.message}})
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        let message = format!("{error:#}");
        if error.is::<Denied>() { Self::denied(message) } else { Self::failed(message) }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(self.body())).into_response();
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, HeaderValue::from(10))),
            _ => None,
        };
        response.headers_mut().extend(advice);
        response
    }
}

/// The result of a call, or the error that fits how it ended.
pub(crate) fn text_of(outcome: Outcome) -> Result<String> {
    match outcome.status {
        Status::Ok => Ok(outcome.text),
        Status::Invalid => Err(Error::invalid(outcome.text)),
        Status::Denied => Err(Error::denied(outcome.text)),
        Status::Failed | Status::Cancelled => Err(Error::failed(outcome.text)),
    }
}
