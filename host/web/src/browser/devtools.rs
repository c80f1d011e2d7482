//! Speaks Chrome's DevTools protocol, over a pipe or a WebSocket.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use futures::{Sink, SinkExt, Stream, StreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio_tungstenite::tungstenite::Message;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead, FramedWrite};
use tokio_util::task::AbortOnDropHandle;
use toolkeep_core::text::one_line;

const MAX_MESSAGE_BYTES: usize = 64 << 20;
const MAX_DIALOGS: usize = 5;
const CRASHED: &str = "the browser has crashed; it starts again with the next call";

/// A connection to one Chrome. Dropping it closes the connection, which also ends a Chrome on a pipe.
pub(super) struct Devtools {
    outgoing: mpsc::UnboundedSender<String>,
    state: Arc<Mutex<State>>,
    _pump: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct State {
    last_id: u64,
    /// The calls that await an answer, by their ids.
    waiting: HashMap<u64, PendingCall>,
    /// The pages that are still alive, by their sessions.
    pages: HashMap<String, Page>,
}

struct PendingCall {
    session: String,
    answer: oneshot::Sender<Value>,
}

/// What events have told of a page.
#[derive(Clone, Default)]
pub(super) struct Page {
    frame: String,
    pub(super) is_loading: bool,
    dialogs: Vec<String>,
}

impl Devtools {
    /// On a pipe, each message ends with a zero byte.
    pub(super) fn over_pipe((input, output): (ChildStdin, ChildStdout)) -> Self {
        let codec = || AnyDelimiterCodec::new_with_max_length(vec![0], vec![0], MAX_MESSAGE_BYTES);
        let incoming = FramedRead::new(output, codec())
            .map(|bytes| Some(serde_json::from_slice(&bytes.ok()?).unwrap_or_default()));
        Self::new(FramedWrite::new(input, codec()), incoming)
    }

    pub(super) async fn over_socket(url: &str, port: u16) -> Result<Self> {
        let stream = TcpStream::connect(("127.0.0.1", port)).await?;
        let (sink, incoming) = tokio_tungstenite::client_async(url, stream).await?.0.split();
        let sink = sink.with(|text: String| std::future::ready(anyhow::Ok(Message::text(text))));
        Ok(Self::new(
            sink,
            incoming.map(|message| Some(serde_json::from_slice(&message.ok()?.into_data()).unwrap_or_default())),
        ))
    }

    /// A `None` in `incoming` stands for a broken connection.
    fn new(
        mut sink: impl Sink<String> + Send + Unpin + 'static,
        mut incoming: impl Stream<Item = Option<Value>> + Send + Unpin + 'static,
    ) -> Self {
        let (outgoing, mut queue) = mpsc::unbounded_channel();
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let answers = outgoing.clone();
        let pump = async move {
            let write = async {
                while let Some(text) = queue.recv().await
                    && sink.send(text).await.is_ok()
                {}
            };
            let read = async {
                while let Some(Some(message)) = incoming.next().await {
                    if let Some(answer) = shared.lock().receive(message) {
                        let _ = answers.send(answer.to_string());
                    }
                }
            };
            tokio::select! { () = write => {}, () = read => {} }
            queue.close();
            *shared.lock() = State::default();
        };
        Self { outgoing, state, _pump: AbortOnDropHandle::new(tokio::spawn(pump)) }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.outgoing.is_closed()
    }

    /// Calls `method` in a page's `session`. An empty session addresses the browser itself.
    pub(super) async fn call(&self, session: &str, method: &str, params: Value) -> Result<Value> {
        let (sender, answer) = oneshot::channel();
        {
            let mut state = self.state.lock();
            let message = state.message(session, method, params);
            self.outgoing.send(message.to_string()).ok().context(CRASHED)?;
            let id = state.last_id;
            state.waiting.retain(|_, call| !call.answer.is_closed());
            state.waiting.insert(id, PendingCall { session: session.into(), answer: sender });
        }
        let gone = || if self.is_closed() { CRASHED } else { "the page has crashed or closed; navigate to it again" };
        let mut answer = answer.await.ok().with_context(gone)?;
        match answer["error"]["message"].as_str() {
            Some(why) => Err(anyhow!("{}", one_line(why, 300))),
            None => Ok(answer["result"].take()),
        }
    }

    /// Starts to follow the page of `session`, whose main frame is `frame`.
    pub(super) fn watch(&self, session: &str, frame: &str) {
        self.state.lock().pages.insert(session.into(), Page { frame: frame.into(), ..Page::default() });
    }

    /// What is known of the page of `session`, or `None` once it has crashed or closed.
    pub(super) fn page(&self, session: &str) -> Option<Page> {
        self.state.lock().pages.get(session).cloned()
    }

    /// Takes the messages of the dialogs that the page has opened since the last call.
    pub(super) fn take_dialogs(&self, session: &str) -> Vec<String> {
        self.state.lock().pages.get_mut(session).map(|page| std::mem::take(&mut page.dialogs)).unwrap_or_default()
    }
}

impl State {
    fn message(&mut self, session: &str, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut message = json!({"id": self.last_id, "method": method, "params": params});
        if !session.is_empty() {
            message["sessionId"] = session.into();
        }
        message
    }

    /// Handles a message from Chrome, and returns the message to send in answer, if it needs one.
    fn receive(&mut self, message: Value) -> Option<Value> {
        if let Some(id) = message["id"].as_u64() {
            if let Some(call) = self.waiting.remove(&id) {
                let _ = call.answer.send(message);
            }
            return None;
        }
        let method = message["method"].as_str()?;
        let params = &message["params"];
        let session = params["sessionId"].as_str().or(message["sessionId"].as_str())?;
        let page = self.pages.get_mut(session)?;
        match method {
            "Page.frameStartedLoading" if params["frameId"] == page.frame => page.is_loading = true,
            "Page.frameStoppedLoading" if params["frameId"] == page.frame => page.is_loading = false,
            "Inspector.targetCrashed" | "Target.detachedFromTarget" => {
                self.pages.remove(session);
                self.waiting.retain(|_, call| call.session != session);
            }
            // An open dialog stops its page.
            "Page.javascriptDialogOpening" => {
                if page.dialogs.len() < MAX_DIALOGS {
                    page.dialogs.push(one_line(params["message"].as_str().unwrap_or_default(), 300));
                }
                return Some(self.message(session, "Page.handleJavaScriptDialog", json!({"accept": true})));
            }
            _ => {}
        }
        None
    }
}
