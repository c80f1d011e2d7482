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

use crate::Fault;
use crate::http::{CALL_TIME, MAX_ANSWER_BYTES};

const READ_BUFFER_BYTES: usize = 16 << 10;

pub(super) struct Socket {
    stream: WebSocketStream<Upgraded>,
    /// After this much silence it is pinged, and after as much again it counts as dead.
    patience: Duration,
}

impl Socket {
    /// Opens through `http`, so that the proxy variables and trusted certificates hold.
    pub(super) async fn open(http: &Client, url: &str, patience: Duration) -> Result<Self, Fault> {
        let request =
            http.get(url.replacen("ws", "http", 1)).header(CONNECTION, "Upgrade").header(UPGRADE, "websocket");
        let request = request.header(SEC_WEBSOCKET_VERSION, "13").header(SEC_WEBSOCKET_KEY, generate_key());
        let upgrade = async { request.send().await?.upgrade().await };
        let upgraded = timeout(CALL_TIME, upgrade).await.map_err(broken)?.map_err(|error| broken(describe(&error)))?;
        let settings =
            WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES).max_message_size(Some(MAX_ANSWER_BYTES));
        Ok(Self { stream: WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(settings)).await, patience })
    }

    /// The next JSON message.
    pub(super) async fn receive(&mut self) -> Result<Value, Fault> {
        let mut is_pinged = false;
        loop {
            match timeout(self.patience, self.stream.next()).await {
                Ok(Some(Ok(Message::Text(text)))) => return Ok(serde_json::from_str(&text).unwrap_or_default()),
                Ok(Some(Ok(_))) => is_pinged = false,
                Ok(Some(Err(error))) => return Err(broken(error)),
                Ok(None) => return Err(broken("it was closed")),
                Err(_) if is_pinged => return Err(broken("it went silent")),
                Err(_) => is_pinged = self.write(Message::Ping(Default::default())).await.map(|()| true)?,
            }
        }
    }

    pub(super) async fn send(&mut self, json: Value) -> Result<(), Fault> {
        self.write(Message::text(json.to_string())).await
    }

    async fn write(&mut self, message: Message) -> Result<(), Fault> {
        timeout(self.patience, self.stream.send(message)).await.map_err(broken)?.map_err(broken)
    }
}

fn broken(why: impl std::fmt::Display) -> Fault {
    Fault::Passing(format!("the connection to Slack failed: {why}"))
}
