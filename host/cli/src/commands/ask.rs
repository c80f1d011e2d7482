//! `toolkeep ask`: runs one turn, and prints its answer.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde_json::{Value, json};
use toolkeep_agent::{Answer, Ending, Input, MAX_IMAGES, MAX_INPUT_BYTES, SessionId};
use toolkeep_app::{App, Event};
use toolkeep_config::files;
use toolkeep_core::{Image, Origin};
use toolkeep_mcp::client::Need;

use crate::terminal::{ModelText, Terminal, print_json, print_note, print_result, prompt, unless_interrupted};

const MAX_IMAGE_BYTES: u64 = 32 << 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The message. `-` alone reads it from stdin; after other words, it passes stdin on as untrusted content
    #[arg(required = true)]
    text: Vec<String>,
    /// Continue this session, or start one with this name
    #[arg(long, value_name = "ID")]
    session: Option<SessionId>,
    /// Send a picture with it
    #[arg(long, value_name = "FILE")]
    image: Vec<PathBuf>,
    /// Attach a file, such as a PDF or a spreadsheet
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// Print the answer, its session, calls and usage as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(app: &Arc<App>, args: Args) -> Result<()> {
    let result = ask(app, args).await;
    app.prune_daily().await;
    result
}

async fn ask(app: &Arc<App>, args: Args) -> Result<()> {
    ensure!(args.image.len() <= MAX_IMAGES, "a message holds at most {MAX_IMAGES} pictures");
    let mut input = read_message(&args.text)?;
    for path in &args.image {
        input.images.push(read_image(path)?);
        input.labels.add(Origin::Described("a picture".into()));
    }
    let session = args.session.unwrap_or_else(SessionId::fresh);
    for path in &args.file {
        app.attach_file(&session, path, &mut input)?;
    }
    unless_interrupted(app.wait_for_mcp_servers(Need::Lists)).await?;

    // A pipe gets only the answer, and not what the model said on the way or in a failed attempt.
    let model_text =
        if !args.json && std::io::stdout().is_terminal() { ModelText::Streamed } else { ModelText::Hidden };
    let terminal = Terminal::attach(app, model_text);
    let calls = Arc::default();
    if args.json {
        record_calls(app, Arc::clone(&calls));
    }
    let answer = terminal.run_turn(app, &session, input).await;
    let flushed = app.flush_audit_log();
    let answer = answer?;
    if has_unread_input() {
        print_note("the piped text was not read. To pass it on, end the message with `-`");
    }

    if args.json {
        print_json(&to_json(&answer, &session, &calls.lock()))?;
    } else if model_text == ModelText::Hidden && answer.ending != Ending::Cancelled {
        print_result(&answer.text)?;
    }
    ensure!(answer.ending != Ending::Cancelled, "the turn was interrupted");
    flushed
}

/// Text that is piped in beside the owner's words could be anyone's, such as a mail, so it names nothing for the gate,
/// and its links ask.
fn read_message(words: &[String]) -> Result<Input> {
    match words.split_last() {
        Some((last, own)) if last == "-" && !own.is_empty() && !prompt::is_interactive() => {
            let quote = prompt::read_stdin(MAX_INPUT_BYTES)?;
            let labels = Origin::Described("the piped text".into()).into();
            Ok(Input { quote, labels, may_have_composed_links: true, ..Input::from(own.join(" ")) })
        }
        _ => Ok(prompt::words_or_stdin(words, MAX_INPUT_BYTES)?.into()),
    }
}

/// Reading stdin unbidden would hang a script that leaves it open, and would empty that of a loop.
fn has_unread_input() -> bool {
    !prompt::is_interactive() && rustix::io::ioctl_fionread(std::io::stdin()).is_ok_and(|bytes| bytes > 0)
}

fn record_calls(app: &App, calls: Arc<Mutex<Vec<Value>>>) {
    app.subscribe(move |_, event| {
        if let Event::CallEnded(call, outcome) = event {
            calls.lock().push(json!({
                "tool": call.name,
                "arguments": call.arguments,
                "status": outcome.status.as_str(),
                "attachments": outcome.report.paths(),
            }));
        }
    });
}

fn to_json(answer: &Answer, session: &SessionId, calls: &[Value]) -> Value {
    let mut json = json!({
        "text": answer.text,
        "ending": answer.ending,
        "session": session.name(),
        "calls": calls,
        "usage": answer.usage,
    });
    if let Ending::CutOff(reason) = answer.ending {
        json["ending"] = "cut_off".into();
        json["reason"] = json!(reason);
    }
    json
}

fn read_image(path: &Path) -> Result<Image> {
    let bytes = files::read(path, MAX_IMAGE_BYTES)?.with_context(|| format!("there is no file {}", path.display()))?;
    toolkeep_agent::image(&bytes).with_context(|| format!("{} is not a PNG, JPEG, GIF or WebP picture", path.display()))
}
