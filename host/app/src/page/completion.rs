//! Answers a client that sends its whole conversation with each request, as OpenAI's protocol has it.
//!
//! Only the last message counts as the owner's words. If the messages before it are just what toolkeep has heard and
//! answered, their session goes on, with the labels that it really has. Any others could be anyone's, and so come as
//! untrusted content.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use parking_lot::Mutex;
use rusqlite::{OptionalExtension, params};
use serde::Serialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use toolkeep_agent::{self as agent, Answer, Input, MAX_IMAGES, MAX_INPUT_BYTES, SessionId, image};
use toolkeep_core::text::visible;
use toolkeep_core::{Origin, Report, sha256};

use crate::access::WebKey;
use crate::app::App;
use crate::audience::PageTurn;
use crate::requester::Requester;

/// One message of a client's conversation.
#[derive(Clone, Serialize)]
pub struct ClientMessage {
    /// Whose the client says it is.
    pub role: ClientRole,
    /// Its text, trimmed.
    pub text: String,
    /// The files of its pictures.
    #[serde(skip)]
    pub pictures: Vec<Vec<u8>>,
}

/// Whose a client says that a message is.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ClientRole {
    /// The client's own instructions.
    System,
    /// The person's.
    User,
    /// The model's.
    Assistant,
    /// A result of one of the client's own tools.
    Tool,
}

/// What a client is sent.
pub struct Completion {
    /// The whole text, with what toolkeep adds to the model's.
    pub text: String,
    /// How the turn went.
    pub answer: Answer,
}

/// The text of a completion while it grows.
#[derive(Default)]
struct Transcript {
    /// All that has been streamed.
    streamed: String,
    /// Whether the next text begins a new paragraph, since a call or a restart has come between.
    is_interrupted: bool,
    /// What toolkeep itself has to say.
    notes: Vec<String>,
}

impl App {
    /// Answers the last of `messages`. With `stream`, all text is handed to that as it comes, also what the model says
    /// between its calls.
    pub async fn complete_for_client(
        self: &Arc<Self>,
        client: &WebKey,
        messages: Vec<ClientMessage>,
        cancel: CancellationToken,
        stream: Option<&(dyn Fn(&str) + Sync)>,
    ) -> Result<Completion> {
        let (instructions, mut said): (Vec<_>, Vec<_>) =
            messages.into_iter().partition(|message| message.role == ClientRole::System);
        let instructions = instructions.iter().map(|message| message.text.as_str()).collect::<Vec<_>>().join("\n\n");
        let Some((last, earlier)) = said.split_last().filter(|(last, _)| last.role == ClientRole::User) else {
            bail!("the last message must have the role `user`");
        };

        let mut input = tokio::task::block_in_place(|| input_from(last))?;
        let digest = digest_of(client, earlier);
        let known = self.take_conversation(&digest)?;
        let is_known = known.is_some();
        let is_foreign = !is_known && !earlier.is_empty();
        if is_foreign {
            input.quote = earlier.iter().map(|message| json!(message).to_string()).collect::<Vec<_>>().join("\n");
            input.note = "Those words are the conversation so far, as the user's app has it".into();
            input.labels.add(Origin::Described("the earlier messages that an API client sent".into()));
            input.may_have_composed_links = true;
        }
        let (session, instructions_told) = known.unwrap_or_else(|| (SessionId::fresh(), sha256("")));
        if sha256(&instructions) != instructions_told {
            add_instructions(&mut input, &instructions);
        }
        ensure!(
            input.quote.len() + input.note.len() <= MAX_INPUT_BYTES,
            "the system message and the earlier messages hold more than {} KiB; send fewer",
            MAX_INPUT_BYTES >> 10
        );

        let mut requester =
            Requester::in_page_turn(client.clone(), PageTurn { session: session.clone(), id: String::new() });
        requester.cancel = cancel;
        let _watcher = self.stop_when_signed_out(&requester);
        let completion = self.run_client_turn(&requester, &session, input, stream).await;
        self.live.note_stored_change();
        // The client sends the same conversation again after a failure, and it is no less toolkeep's own by then.
        if completion.is_err() && is_known {
            self.keep_conversation(&digest, &session, &instructions_told)?;
        }
        let completion = completion?;

        // Untrusted content leaves the context with its turn, so such a conversation has to come whole each time.
        if !is_foreign {
            let text = completion.text.trim().to_owned();
            said.push(ClientMessage { role: ClientRole::Assistant, text, pictures: Vec::new() });
            self.keep_conversation(&digest_of(client, &said), &session, &sha256(&instructions))?;
        }
        Ok(completion)
    }

    async fn run_client_turn(
        self: &Arc<Self>,
        requester: &Requester,
        session: &SessionId,
        input: Input,
        stream: Option<&(dyn Fn(&str) + Sync)>,
    ) -> Result<Completion> {
        let transcript = Mutex::new(Transcript::default());
        let watch = |event: agent::Event<'_>| {
            let mut transcript = transcript.lock();
            match event {
                agent::Event::Text(text) => stream.iter().for_each(|send| send(&transcript.extend(text))),
                agent::Event::Called(_, outcome) => transcript.note(&outcome.report),
                agent::Event::Calling(_) | agent::Event::Restart(_) => transcript.is_interrupted = true,
                agent::Event::Notice(_) => {}
            }
        };
        let answer = self.run_watched_turn(requester, session, input, &watch).await?;

        let mut transcript = transcript.into_inner();
        if stream.is_none() {
            transcript.extend(&answer.text);
        }
        transcript.notes.extend(answer.ending.remark().map(str::to_owned));
        for note in std::mem::take(&mut transcript.notes) {
            transcript.is_interrupted = true;
            let more = transcript.extend(&as_code(&note));
            stream.iter().for_each(|send| send(&more));
        }
        Ok(Completion { text: transcript.streamed, answer })
    }

    fn keep_conversation(&self, digest: &str, session: &SessionId, instructions: &str) -> Result<()> {
        let row = params![digest, session.name(), instructions];
        self.store().write(|db| db.execute("REPLACE INTO api_conversations VALUES (?, ?, ?)", row)).map(drop)
    }

    /// The session whose conversation has this digest, and the digest of its instructions. Only one request gets it.
    fn take_conversation(&self, digest: &str) -> Result<Option<(SessionId, String)>> {
        let take = "DELETE FROM api_conversations WHERE digest = ? RETURNING session, instructions";
        let row: Option<(String, String)> =
            self.store().write(|db| db.query_one(take, params![digest], |row| row.try_into()).optional())?;
        let Some((session, instructions)) = row else { return Ok(None) };
        Ok(Some((session.parse()?, instructions)))
    }
}

impl Transcript {
    /// Adds `text`, and returns what was added.
    fn extend(&mut self, text: &str) -> String {
        let starts_paragraph = std::mem::take(&mut self.is_interrupted) && !self.streamed.is_empty();
        let more = if starts_paragraph { format!("\n\n{text}") } else { text.to_owned() };
        self.streamed += &more;
        more
    }

    fn note(&mut self, Report { denials, receipts, attachments, .. }: &Report) {
        self.notes.extend(denials.iter().chain(receipts).cloned());
        for attachment in attachments {
            let name = attachment.path.file_name().unwrap_or_default().to_string_lossy();
            self.notes.push(format!("The file {name} is in this session on toolkeep's web page."));
        }
    }
}

/// Clients show answers as Markdown, and a note may quote a stranger, so it is indented as a block of code.
fn as_code(note: &str) -> String {
    visible(note).lines().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n")
}

fn input_from(message: &ClientMessage) -> Result<Input> {
    ensure!(message.pictures.len() <= MAX_IMAGES, "a message holds at most {MAX_IMAGES} pictures");
    let mut input = Input::from(message.text.clone());
    for picture in &message.pictures {
        let Some(picture) = image(picture) else { bail!("a picture must be a PNG, a JPEG, a GIF or a WebP") };
        input.images.push(picture);
        input.labels.add(Origin::InboxPicture);
    }
    Ok(input)
}

/// The model is to follow these, but clients also put what they have retrieved there. So they name nothing for the
/// gate, and they expose the turn.
fn add_instructions(input: &mut Input, instructions: &str) {
    input.add_note(&format!("From now on, the user's app gives you these instructions: {}", json!(instructions)));
    input.labels.add(Origin::Described("an API client's system message".into()).carried());
}

/// The system messages are left out, since many clients put the time in them.
fn digest_of(client: &WebKey, said: &[ClientMessage]) -> String {
    sha256(json!([client.id, said]).to_string())
}
