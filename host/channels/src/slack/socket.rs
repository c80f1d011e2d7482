//! The WebSocket of Socket Mode.

use std::time::Duration;

use futures::{SinkExt, StreamExt};
use reqwest::header::{CONNECTION, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use reqwest::{Client, Upgraded};
use serde_json::Value;
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use toolkeep_net::describe;

use crate::error::ChannelError;
use crate::http::{CALL_TIMEOUT, MAX_RESPONSE_BYTES};

const READ_BUFFER_BYTES: usize = 16 << 10;

pub(super) struct Socket {
    stream: WebSocketStream<Upgraded>,
    /// The connection is pinged after this much silence, and counts as dead after as much again.
    ping_after: Duration,
}

impl Socket {
    /// Opens the socket through `http`, so that the proxy variables and trusted certificates hold.
    pub(super) async fn open(http: &Client, url: &str, ping_after: Duration) -> Result<Self, ChannelError> {
        let request =
            http.get(url.replacen("ws", "http", 1)).header(CONNECTION, "Upgrade").header(UPGRADE, "websocket");
        let request = request.header(SEC_WEBSOCKET_VERSION, "13").header(SEC_WEBSOCKET_KEY, generate_key());
        let upgrade = async { request.send().await?.upgrade().await };
        let upgraded =
            timeout(CALL_TIMEOUT, upgrade).await.map_err(broken)?.map_err(|error| broken(describe(&error)))?;
        let settings =
            WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES).max_message_size(Some(MAX_RESPONSE_BYTES));
        let stream = WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(settings)).await;
        Ok(Self { stream, ping_after })
    }

    /// Waits for the next JSON message.
    pub(super) async fn receive(&mut self) -> Result<Value, ChannelError> {
        let mut is_pinged = false;
        loop {
            match timeout(self.ping_after, self.stream.next()).await {
                Ok(Some(Ok(Message::Text(text)))) => return Ok(serde_json::from_str(&text).unwrap_or_default()),
                Ok(Some(Ok(_))) => is_pinged = false,
                Ok(Some(Err(error))) => return Err(broken(error)),
                Ok(None) => return Err(broken("it was closed")),
                Err(_) if is_pinged => return Err(broken("it went silent")),
                Err(_) => {
                    self.write(Message::Ping(Default::default())).await?;
                    is_pinged = true;
                }
            }
        }
    }

    pub(super) async fn send(&mut self, json: Value) -> Result<(), ChannelError> {
        self.write(Message::text(json.to_string())).await
    }

    async fn write(&mut self, message: Message) -> Result<(), ChannelError> {
        timeout(self.ping_after, self.stream.send(message)).await.map_err(broken)?.map_err(broken)
    }
}

fn broken(reason: impl std::fmt::Display) -> ChannelError {
    ChannelError::Temporary(format!("the connection to Slack failed: {reason}"))
}
