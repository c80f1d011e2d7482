//! Attaches a file from this machine to a message, just as if it had been sent in a chat.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use toolkeep_agent::{Input, MAX_IMAGES, SessionId, image};
use toolkeep_config::files;
use toolkeep_core::Origin;
use toolkeep_setup::Setup;

use super::save::save;
use super::sweep::TERMINAL;
use crate::app::App;

/// The readers of documents take no more.
const MAX_BYTES: u64 = 64 << 20;

impl App {
    /// Copies the file at `path` into the inbox, where any later turn reads it unasked, and tells `input` of it.
    pub fn attach_file(&self, session: &SessionId, path: &Path, input: &mut Input) -> Result<()> {
        let shown = path.display();
        ensure!(!path.is_dir(), "{shown} is a folder; `toolkeep skill grant files --read` opens one to the file tools");
        let content = files::read(path, MAX_BYTES)?.with_context(|| format!("there is no file {shown}"))?;
        let saved = save_for_owner(&self.setup(), session, &path.to_string_lossy(), &content)?;
        tell_of_file(input, &saved, &content);
        Ok(())
    }
}

/// Saves a file of the owner's that came through no chat service, and returns its path.
pub(crate) fn save_for_owner(setup: &Setup, session: &SessionId, name: &str, content: &[u8]) -> Result<PathBuf> {
    save(setup, session, &TERMINAL.chat("0"), name, content)
}

/// Tells `input` of the file that is `saved` in the inbox, and shows it to the model if it is a picture.
pub(crate) fn tell_of_file(input: &mut Input, saved: &Path, content: &[u8]) {
    input.add_note(&format!("The user sent the file {}, of {} bytes", saved.display(), content.len()));
    if input.images.len() < MAX_IMAGES
        && let Some(image) = image(content)
    {
        input.images.push(image);
        input.labels.add(Origin::InboxPicture);
    }
}
