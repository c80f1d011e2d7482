//! Makes a turn's input of a chat's messages: their files fetched, speech transcribed, and strangers' words set apart.

use std::sync::Arc;

use anyhow::{Result, ensure};
use tokio::time::sleep;
use toolkeep_agent::{Input, MAX_IMAGES, SessionId, image, latest_answers};
use toolkeep_channels::markup::Text;
use toolkeep_channels::{Author, Fault, Incoming, Quote, Remote};
use toolkeep_core::Mark;
use toolkeep_core::text::one_line;
use toolkeep_net::Net;
use toolkeep_schedule::clock;

use crate::queue::Waiting;
use crate::{Daemon, Role, backoff, edits, inbox};

const MAX_TRIES: u32 = 4;

/// The sender of `message`, for the model and for the owner.
pub(crate) fn name(message: &Incoming) -> String {
    format!("{} ({})", one_line(&message.sender_name, 60), message.place.service.chat_with(&message.sender))
}

/// `None` if nothing in `all` can be answered, which its sender has then been told.
pub(crate) async fn gather(
    daemon: &Arc<Daemon>,
    session: &SessionId,
    all: &[Waiting],
    role: Role,
) -> Result<Option<Input>> {
    let (first, mut gathered, mut problems) = (&all[0].message, Gathered::default(), Vec::new());
    if role == Role::Guest || !first.is_private() {
        let who = if role == Role::Guest { "a guest user" } else { "the owner" };
        gathered.notes.push(format!(
            "From {}, {who}{}",
            name(first),
            if first.is_private() { "" } else { ", in a group" }
        ));
    }
    let (services, identity) = (daemon.live.services(), first.place.service.chat_with(&first.sender).to_string());
    gathered.notes.extend(toolkeep_people::greet(&services.store, &services.config.people, &identity, clock::now())?);
    if first.is_edit {
        gathered.notes.push(edits::NOTE.into());
    }
    if first.conversation.thread.is_some() && is_first_turn(daemon, session, first)? {
        let channel = daemon.channel(first.place.service)?;
        match with_retries(|| channel.thread_before(first)).await {
            Ok(earlier) => gathered.set_apart(&earlier, "the earlier messages of this thread"),
            Err(fault) => {
                daemon.tell(&first.place, &format!("I cannot read the earlier messages of this thread: {fault}."))?;
                gathered.notes.push("The earlier messages of this thread could not be read; the user knows why".into());
            }
        }
    }
    if let Some(Quote { text, author }) = &first.quote {
        // The bot also shows results and other people's wishes. Only what the model said here is in this context anyway.
        let said = if *author == Author::Bot { latest_answers(&services.store, session)? } else { Vec::new() };
        gathered.input.quotes_the_bot = *author == Author::Bot;
        match *author == Author::Sender || said.iter().any(|answer| Text::markdown(answer).shows(text)) {
            true => gathered.notes.push(format!("In reply to: {}", one_line(text, 2000))),
            false => gathered.set_apart(text, "a quoted message"),
        }
    }
    for Waiting { message, .. } in all {
        gathered.add_words(message, &message.text);
        for file in &message.files {
            if let Err(error) = gathered.add_file(daemon, session, message, file).await {
                problems.push(format!("I did not take {}: {error:#}.", inbox::safe_name(&file.name)));
            }
        }
    }
    let Gathered { mut input, mut notes, mut words, has_files } = gathered;
    let is_empty = words.is_empty() && input.quote.is_empty() && !has_files;
    if is_empty && problems.is_empty() {
        problems.push("I cannot read that kind of message. Send text, a file, a picture or a voice note.".into());
    }
    if !problems.is_empty() {
        daemon.tell(&first.place, &problems.join("\n"))?;
        notes.push("A file that came with this could not be taken; the user knows why".into());
    }
    words.extend(words.is_empty().then(|| "(sent with no words)".into()));
    (input.text, input.note, input.number) = (words.join("\n"), notes.join("\n"), all[all.len() - 1].number);
    Ok((!is_empty).then_some(input))
}

/// Whether nothing has been answered yet in the conversation of `message`. After `/new`, its session has another name.
fn is_first_turn(daemon: &Daemon, session: &SessionId, message: &Incoming) -> Result<bool> {
    let is_first_session = **session.name() == message.conversation.to_string();
    Ok(is_first_session && latest_answers(&daemon.store, session)?.is_empty())
}

#[derive(Default)]
struct Gathered {
    input: Input,
    notes: Vec<String>,
    /// The sender's own.
    words: Vec<String>,
    has_files: bool,
}

impl Gathered {
    fn add_words(&mut self, message: &Incoming, text: &str) {
        if message.is_forwarded {
            self.set_apart(text, "a forwarded message");
        } else if !text.trim().is_empty() {
            self.words.push(text.into());
        }
    }

    fn set_apart(&mut self, text: &str, source: &str) {
        if !text.trim().is_empty() {
            self.input.quote.extend([if self.input.quote.is_empty() { "" } else { "\n" }, text]);
            self.input.mark.get_or_insert_with(|| Mark::new(source));
        }
    }

    async fn add_file(
        &mut self,
        daemon: &Daemon,
        session: &SessionId,
        message: &Incoming,
        file: &Remote,
    ) -> Result<()> {
        let services = daemon.live.services();
        if file.is_speech {
            let (config, name) = (&services.config, inbox::safe_name(&file.name));
            ensure!(
                !config.transcription.model.is_empty(),
                "voice notes need transcription.model in the config. Until that is set, please type your message"
            );
            let (audio, net) = (fetch(daemon, message, file).await?, Net::new(config.trusted_certs(&services.home)));
            let words = toolkeep_llm::transcribe(config, &services.secrets, &net, &name, audio).await?;
            ensure!(!words.is_empty(), "no words were heard in it");
            match file.is_foreign {
                true => self.set_apart(&words, "someone else's voice note"),
                false => self.words.push(words),
            }
            self.notes.push("This was transcribed from a voice note".into());
            return Ok(());
        }
        let content = fetch(daemon, message, file).await?;
        let path = inbox::save(&services, session, message, &file.name, &content)?;
        self.notes.push(format!("The user sent the file {}, of {} bytes", path.display(), content.len()));
        if let Some(image) = image(&content).filter(|_| self.input.images.len() < MAX_IMAGES) {
            self.input.images.push(image);
            self.input.mark.get_or_insert_with(|| Mark::new("a picture in the inbox"));
        }
        if file.is_foreign {
            self.input.mark.get_or_insert_with(|| Mark::new("the name of someone else's file"));
        }
        self.has_files = true;
        Ok(())
    }
}

/// The command that installs the file of `message`, if an owner sent that as a skill.
pub(crate) async fn to_install(
    daemon: &Daemon,
    session: &SessionId,
    message: &Incoming,
    role: Role,
) -> Result<Option<String>> {
    let ([file], Role::Owner) = (&message.files[..], role) else { return Ok(None) };
    let is_skill = [".wasm", ".tool.js", "skill.md"].iter().any(|ending| file.name.to_lowercase().ends_with(ending));
    let is_told = message.command().is_some_and(|command| command.name() == "install" && command.rest().is_empty());
    if !(is_told || is_skill && message.text.trim().is_empty()) {
        return Ok(None);
    }
    let content = fetch(daemon, message, file).await?;
    let path = inbox::save(&daemon.live.services(), session, message, &file.name, &content)?;
    Ok(Some(format!("/install {}", path.display())))
}

async fn fetch(daemon: &Daemon, message: &Incoming, file: &Remote) -> Result<Vec<u8>> {
    let settings = &daemon.config().files;
    ensure!(settings.enabled, "files are switched off (files.enabled)");
    let service = message.place.service;
    let channel = daemon.channel(service)?;
    let own_limit = u64::from(settings.max_file_size_mb) << 20;
    let service_limit = channel.manners(&message.place.chat).download_bytes;
    // The service's limit is named first, since no setting helps past that.
    let check = |bytes: u64| {
        ensure!(bytes <= service_limit, "it is larger than {} MB ({service}'s limit for bots)", service_limit >> 20);
        ensure!(bytes <= own_limit, "it is larger than {} MB (files.max_file_size_mb)", own_limit >> 20);
        Ok(())
    };
    check(file.bytes)?;
    let content = with_retries(|| channel.download(file, own_limit.min(service_limit) as usize + 1)).await?;
    check(content.len() as u64)?;
    Ok(content)
}

async fn with_retries<T, F: Future<Output = Result<T, Fault>>>(request: impl Fn() -> F) -> Result<T, Fault> {
    for tries in 1..MAX_TRIES {
        match request().await {
            Err(Fault::Wait(time)) => sleep(time).await,
            Err(Fault::Passing(_)) => sleep(backoff(tries)).await,
            result => return result,
        }
    }
    request().await
}
