//! Makes a turn's input from a chat's message. Its files are fetched, its speech is transcribed, and what others
//! wrote is set apart as untrusted content.

use anyhow::Result;
use toolkeep_agent::{Input, latest_answers};
use toolkeep_channels::markup::Text;
use toolkeep_channels::{Author, IncomingMessage, Quote, RemoteFile, with_retries};
use toolkeep_core::Origin;
use toolkeep_core::text::{one_line, push_line};
use toolkeep_schedule::clock;

use super::files::Downloader;
use crate::audience::Audience;
use crate::commands::CommandLine;
use crate::events::Event;
use crate::inbox::{safe_name, tell_of_file};
use crate::roles::Role;

const EDIT_NOTE: &str = "The user edited a message, and this is its new text. It corrects what they wrote before: \
                         act on the difference, and do not repeat what is done and still right";

/// Returns the input with which `later` joins the turn that is answering `first`, if it may. `number` is its place in
/// the queue. Only plain words of the same person join, so that every other message gets its own turn and rights.
pub fn follow_up_input(first: &IncomingMessage, later: &IncomingMessage, number: i64) -> Option<Input> {
    let is_plain = later.files.is_empty() && later.quote.is_none() && !later.is_forwarded;
    // A line such as `/skill NAME` is no command, but is only read at the start of a turn.
    let starts_like_a_command = later.text.starts_with('/') || CommandLine::of(later).is_some();
    if !is_plain || later.sender != first.sender || later.text.trim().is_empty() || starts_like_a_command {
        return None;
    }
    let note = if later.is_edit { EDIT_NOTE.into() } else { String::new() };
    Some(Input { text: later.text.clone(), note, number, ..Input::default() })
}

pub(super) struct InputBuilder<'a> {
    downloader: Downloader<'a>,
    input: Input,
    /// What the sender wrote or said themselves.
    words: Vec<String>,
    has_files: bool,
}

impl<'a> InputBuilder<'a> {
    pub(super) fn new(downloader: Downloader<'a>) -> Self {
        Self { downloader, input: Input::default(), words: Vec::new(), has_files: false }
    }

    /// Returns `None` if nothing in the message can be answered, which its sender has then been told.
    pub(super) async fn build(mut self, parts: &[IncomingMessage], number: i64) -> Result<Option<Input>> {
        let first = &parts[0];
        self.introduce_sender()?;
        if first.is_edit {
            self.input.add_note(EDIT_NOTE);
        }
        if first.conversation.thread.is_some() && self.is_first_turn()? {
            self.add_earlier_thread(first).await?;
        }
        if let Some(quote) = &first.quote {
            self.add_quote(quote)?;
        }
        let mut problems = Vec::new();
        for part in parts {
            self.add_text(part);
            for file in &part.files {
                if let Err(error) = self.add_file(file).await {
                    problems.push(format!("I did not take {}: {error:#}.", safe_name(&file.name)));
                }
            }
        }

        if !problems.is_empty() {
            self.tell_sender(&problems.join("\n"));
            self.input.add_note("A file that came with this could not be taken; the user knows why");
        }
        if self.words.is_empty() && self.input.quote.is_empty() && !self.has_files {
            if problems.is_empty() {
                self.tell_sender("I cannot read that kind of message. Send text, a file, a picture or a voice note.");
            }
            return Ok(None);
        }
        let text = if self.words.is_empty() { "(sent with no words)".into() } else { self.words.join("\n") };
        Ok(Some(Input { text, number, ..self.input }))
    }

    /// Tells the model who writes, unless that is the owner in private, and what the contact book knows of them.
    fn introduce_sender(&mut self) -> Result<()> {
        let Downloader { app, sender, .. } = self.downloader;
        if sender.role == Role::Guest || sender.is_in_group() {
            let role = if sender.role == Role::Guest { "a guest user" } else { "the owner" };
            let place = if sender.is_in_group() { ", in a group" } else { "" };
            self.input.add_note(&format!("From {}, {role}{place}", sender.display_name));
        }
        let identity = sender.identity.to_string();
        if let Some((note, labels)) =
            toolkeep_people::greet(app.store(), &app.config().people, &identity, clock::now())?
        {
            self.input.add_note(&note);
            self.input.labels.join(&labels);
        }
        Ok(())
    }

    /// Whether nothing has been answered in this conversation yet. After `/new`, its session has another name.
    fn is_first_turn(&self) -> Result<bool> {
        let Downloader { app, sender, session, .. } = self.downloader;
        let is_first_session = **session.name() == sender.conversation.to_string();
        Ok(is_first_session && latest_answers(app.store(), session)?.is_empty())
    }

    async fn add_earlier_thread(&mut self, message: &IncomingMessage) -> Result<()> {
        let channel = self.downloader.channels.get(&message.address.channel)?;
        match with_retries(|| channel.thread_before(message)).await {
            Ok(earlier) => self.set_apart(&earlier, Origin::Thread),
            Err(error) => {
                self.tell_sender(&format!("I cannot read the earlier messages of this thread: {error}."));
                self.input.add_note("The earlier messages of this thread could not be read; the user knows why");
            }
        }
        Ok(())
    }

    fn add_quote(&mut self, Quote { text, author }: &Quote) -> Result<()> {
        let is_trusted = match author {
            Author::Sender => true,
            // The bot also shows results and other people's wishes. Only the model's answers are in its context anyway.
            Author::Bot => {
                let answers = latest_answers(self.downloader.app.store(), self.downloader.session)?;
                answers.iter().any(|answer| Text::markdown(answer).shows(text))
            }
            Author::Other => false,
        };
        self.input.may_have_composed_links = *author == Author::Bot;
        if is_trusted {
            self.input.add_note(&format!("In reply to: {}", one_line(text, 2000)));
        } else {
            self.set_apart(text, Origin::Quoted);
        }
        Ok(())
    }

    fn add_text(&mut self, message: &IncomingMessage) {
        if message.is_forwarded {
            self.set_apart(&message.text, Origin::Forwarded);
        } else if !message.text.trim().is_empty() {
            self.words.push(message.text.clone());
        }
    }

    async fn add_file(&mut self, file: &RemoteFile) -> Result<()> {
        if file.is_speech {
            return self.add_voice_note(file).await;
        }
        let saved = self.downloader.save_to_inbox(file).await?;
        tell_of_file(&mut self.input, &saved.path, &saved.content);
        if file.is_foreign {
            self.input.labels.add(Origin::FileName);
        }
        self.has_files = true;
        Ok(())
    }

    async fn add_voice_note(&mut self, file: &RemoteFile) -> Result<()> {
        let words = self.downloader.transcribe(file).await?;
        if file.is_foreign {
            self.set_apart(&words, Origin::VoiceNote);
        } else {
            self.words.push(words);
        }
        self.input.add_note("This was transcribed from a voice note");
        Ok(())
    }

    /// Adds `text` as untrusted content from `origin`.
    fn set_apart(&mut self, text: &str, origin: Origin) {
        if text.trim().is_empty() {
            return;
        }
        push_line(&mut self.input.quote, text);
        self.input.labels.add(origin);
    }

    fn tell_sender(&self, text: &str) {
        let Downloader { app, sender, .. } = self.downloader;
        app.events.emit(&Audience::Chat(sender.route()), Event::Message(text));
    }
}
