//! Opens an address in the owner's own browser.

use std::process::Stdio;

use tokio::process::{Child, Command};

/// Does nothing on a machine with no screen. The address has been printed, so a browser that fails costs nothing.
pub(crate) fn open_in_browser(url: &str) -> Option<Child> {
    browser_command()?.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

/// The command that opens an address: `BROWSER`, or the desktop's own.
fn browser_command() -> Option<Command> {
    let variable = |name| std::env::var(name).ok().filter(|value: &String| !value.is_empty());
    if let Some(line) = variable("BROWSER") {
        let mut words = shlex::split(&line)?.into_iter().filter(|word| word != "%s");
        let mut command = Command::new(words.next()?);
        command.args(words);
        return Some(command);
    }
    if cfg!(target_os = "macos") {
        return variable("SSH_CONNECTION").is_none().then(|| Command::new("open"));
    }
    variable("DISPLAY").or_else(|| variable("WAYLAND_DISPLAY")).map(|_| Command::new("xdg-open"))
}
