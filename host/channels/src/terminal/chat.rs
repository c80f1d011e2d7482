//! `toolkeep chat`.

use anyhow::Result;
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};
use toolkeep_agent::{Input, SessionId};

use super::{Screen, interruptible, owner, prompt, say, show_outcome, tell, turn};
use crate::commands::{Command, Response};
use crate::{Live, Services};

const HISTORY_LINES: usize = 1000;

/// Talks until the input ends.
pub async fn chat(live: &dyn Live, mut session: SessionId) -> Result<()> {
    let services = live.services();
    let history = services.home.path().join("chat_history");
    let settings = Config::builder().max_history_size(HISTORY_LINES)?.history_ignore_space(true).build();
    let mut editor = DefaultEditor::with_config(settings)?;
    let _ = editor.load_history(&history);
    match services.agent.provider() {
        Ok(_) => tell(&format!("toolkeep, session {session}. /help lists the commands; Ctrl-D leaves.")),
        Err(why) => tell(&format!(
            "note: {why:#}\nTools work without a model: try /call calculate {{\"expression\":\"17*23\"}}"
        )),
    }
    loop {
        let line =
            match tokio::task::block_in_place(|| editor.readline(if prompt::is_interactive() { "> " } else { "" })) {
                Ok(line) if line.trim().is_empty() => continue,
                Ok(line) => line,
                Err(ReadlineError::Eof) => return Ok(()),
                Err(ReadlineError::Interrupted) => {
                    tell("Ctrl-D or /quit leaves.");
                    continue;
                }
                Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                    tell("error: that line is not UTF-8, so it was not sent");
                    continue;
                }
                Err(error) => return Err(error.into()),
            };
        if prompt::is_interactive() && editor.add_history_entry(&line)? {
            // A full disk should cost the history, not the message.
            let _ = editor.append_history(&history);
        }
        let services = &*live.services();
        let done = match Command::parse(&line) {
            Some(command) if matches!(command.name(), "quit" | "exit") => match command.refuse_words('/') {
                Ok(()) => return Ok(()),
                refused => refused,
            },
            Some(command) => run(&command, services, &mut session).await,
            None => {
                let input = Input::from(line);
                turn(services, &session, input, &Screen::new(true), &|_| ()).await.map(drop)
            }
        };
        if let Err(error) = done.and_then(|()| services.gate.flush()) {
            tell(&format!("error: {error:#}"));
        }
    }
}

async fn run(command: &Command<'_>, services: &Services, session: &mut SessionId) -> Result<()> {
    let caller = owner();
    match interruptible(&caller, command.run(services, session, &caller, None)).await?? {
        Response::Text(text) => Ok(say(&text)?),
        Response::Call(outcome) => show_outcome(&outcome),
    }
}
