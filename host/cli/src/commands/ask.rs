use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde_json::json;
use toolkeep_agent::{Ending, Event, Input, MAX_IMAGES, MAX_INPUT_BYTES, SessionId};
use toolkeep_channels::Services;
use toolkeep_channels::terminal::{self, Screen, prompt, say};
use toolkeep_config::files;
use toolkeep_core::Image;
use toolkeep_mcp::client::{Need, Servers};

const MAX_IMAGE_BYTES: u64 = 32 << 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The message; `-` reads it from stdin
    #[arg(required = true)]
    text: Vec<String>,
    /// Continue this session, or start one with this name
    #[arg(long, value_name = "ID")]
    session: Option<SessionId>,
    /// Send a picture with it
    #[arg(long, value_name = "FILE")]
    image: Vec<PathBuf>,
    /// Print the answer, its session, calls and usage as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(services: &Services, servers: &Servers, args: Args) -> Result<()> {
    ensure!(args.image.len() <= MAX_IMAGES, "a message holds at most {MAX_IMAGES} pictures");
    let text = text_of(&args.text)?;
    let input = Input { images: args.image.iter().map(|path| image(path)).collect::<Result<_>>()?, ..text.into() };
    let session = args.session.unwrap_or_else(SessionId::fresh);
    super::unless_interrupted(servers.wait_for(Need::Lists)).await?;

    // A pipe gets only the answer, and not what the model said on the way or in a failed attempt.
    let streams = !args.json && std::io::stdout().is_terminal();
    let calls = Mutex::new(Vec::new());
    let note_call = |event: Event<'_>| {
        if let (Event::Called(call, outcome), true) = (event, args.json) {
            let (status, attachments) = (outcome.status.as_str(), outcome.report.paths());
            calls.lock().push(
                json!({"tool": call.name, "arguments": call.arguments, "status": status, "attachments": attachments}),
            );
        }
    };
    let answer = terminal::turn(services, &session, input, &Screen::new(streams), &note_call).await;
    let flushed = services.gate.flush();
    let answer = answer?;
    if args.json {
        let calls = calls.into_inner();
        let mut json = json!({"text": answer.text, "ending": answer.ending, "session": session.name(), "calls": calls, "usage": answer.usage});
        if let Ending::CutOff(reason) = answer.ending {
            json["ending"] = "cut_off".into();
            json["reason"] = json!(reason);
        }
        super::say_json(&json)?;
    } else if !streams && answer.ending != Ending::Cancelled {
        say(&answer.text)?;
    }
    ensure!(answer.ending != Ending::Cancelled, "the turn was interrupted");
    flushed
}

pub(super) fn text_of(words: &[String]) -> Result<String> {
    if words == ["-"] { prompt::read_stdin(MAX_INPUT_BYTES) } else { Ok(words.join(" ")) }
}

fn image(path: &Path) -> Result<Image> {
    let bytes = files::read(path, MAX_IMAGE_BYTES)?.with_context(|| format!("there is no file {}", path.display()))?;
    toolkeep_agent::image(&bytes).with_context(|| format!("{} is not a PNG, JPEG, GIF or WebP picture", path.display()))
}
