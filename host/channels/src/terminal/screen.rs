//! Results go to stdout, and everything else to stderr. Nothing that a model or a tool wrote reaches
//! a terminal with its control characters.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Result, bail};
use toolkeep_agent::Event;
use toolkeep_core::text::{one_line, printable};
use toolkeep_core::{Outcome, Report, Status};

const PREVIEW_CHARS: usize = 200;

/// Prints a result, ending its line. A pipe gets it exactly as it is.
pub fn say(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    let text = if stdout.is_terminal() { printable(text) } else { text.into() };
    write!(stdout, "{text}{}", if text.ends_with('\n') { "" } else { "\n" })
}

/// Prints a line of progress or advice.
pub fn tell(text: &str) {
    let _ = io::stderr().write_all(format!("{}\n", printable(text.trim_end())).as_bytes());
}

/// Prints the result of a call that the owner made, or fails with its error.
pub fn show_outcome(outcome: &Outcome) -> Result<()> {
    show_report(&outcome.report);
    if outcome.status != Status::Ok {
        bail!("{}", outcome.text);
    }
    say(&outcome.text)?;
    outcome.report.paths().iter().try_for_each(|path| Ok(say(&format!("Attachment: {}", path.display()))?))
}

fn show_report(report: &Report) {
    report.denials.iter().for_each(|denial| tell(&denial.replace('\n', "\\n")));
}

/// Shows a turn as it happens.
pub struct Screen {
    streams: bool,
    mid_line: AtomicBool,
}

impl Screen {
    /// With `streams`, the model's text goes to stdout as it comes.
    pub fn new(streams: bool) -> Self {
        Self { streams, mid_line: AtomicBool::new(false) }
    }

    pub(super) fn show(&self, event: Event<'_>) {
        let line = match event {
            Event::Text(text) => return self.stream(text),
            Event::Restart(text) | Event::Notice(text) => format!("note: {text}"),
            Event::Calling(call) => {
                format!("→ {} {}", one_line(&call.name, 64), one_line(&call.arguments, PREVIEW_CHARS))
            }
            Event::Called(call, outcome) => {
                // An error ends with its remedy, so it is given more room.
                let (sign, room) =
                    if outcome.status == Status::Ok { ('←', PREVIEW_CHARS) } else { ('✗', 4 * PREVIEW_CHARS) };
                format!("{sign} {}: {}", one_line(&call.name, 64), one_line(&outcome.text, room))
            }
        };
        self.end_line();
        tell(&line);
        if let Event::Called(_, Outcome { report, .. }) = event {
            show_report(report);
            report.paths().iter().for_each(|path| tell(&format!("Attachment: {}", path.display())));
        }
    }

    fn stream(&self, text: &str) {
        if self.streams && !text.is_empty() {
            let mut stdout = io::stdout().lock();
            let _ = stdout.write_all(printable(text).as_bytes()).and_then(|()| stdout.flush());
            self.mid_line.store(!text.ends_with('\n'), Relaxed);
        }
    }

    pub(super) fn end_line(&self) {
        if self.mid_line.load(Relaxed) {
            self.stream("\n");
        }
    }
}
