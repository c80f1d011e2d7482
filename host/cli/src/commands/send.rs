//! `toolkeep send`: lets a script message the owner, or wake the agent.

use anyhow::Result;
use toolkeep_agent::MAX_INPUT_BYTES;
use toolkeep_app::App;

use crate::terminal::{print_status, prompt};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to send, or - to read it from stdin
    #[arg(required = true)]
    text: Vec<String>,
    /// Start a turn with it, as untrusted content, and send the answer
    #[arg(long)]
    prompt: bool,
}

pub(crate) fn run(app: &App, args: &Args) -> Result<()> {
    let text = prompt::words_or_stdin(&args.text, MAX_INPUT_BYTES)?;
    if args.prompt {
        app.send_prompt(&text)?;
    } else {
        app.send_notice(&text)?;
    }
    if !app.setup().home.has_daemon()? {
        print_status("No daemon is running, so this waits for `toolkeep run`.");
    }
    Ok(())
}
