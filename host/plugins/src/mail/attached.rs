//! Tells the owner and the gate what a message's attachments really are. Their names are the plugin's choice.

use std::path::{Path, PathBuf};

use anyhow::Result;
use toolkeep_core::text::{one_line, squeeze};
use toolkeep_mail::Attached;

use crate::host::CallHost;

const MAX_NAME_CHARS: usize = 200;
const MAX_QUOTED_CHARS: usize = 200;

/// One attachment, for each of those who judge it.
pub(super) struct Described {
    /// What the owner is shown.
    pub(super) shown: String,
    /// What must stand in the owner's message for it to go unasked.
    pub(super) to_be_named: String,
}

impl CallHost {
    pub(super) fn describe_attachment(&self, attached: &Attached) -> Result<Described> {
        let name_and_size = format!("{} ({} bytes)", one_line(&attached.name, MAX_NAME_CHARS), attached.size);
        let redactor = self.base.installed.setup().secrets.redactor()?;
        let content = match &attached.beginning {
            Some(text) => format!("It begins: {}", one_line(&redactor.redact(text), MAX_QUOTED_CHARS)),
            None => "It is not plain text".into(),
        };
        let Some(path) = self.source_of(attached) else {
            let made = format!("{name_and_size}, which the skill has made");
            return Ok(Described { shown: format!("{made}. {content}"), to_be_named: made });
        };

        let mut shown = format!("{name_and_size}, from {}", path.display());
        let labels = self.context.gate.journal().labels_of(&path)?;
        if labels.is_marked() {
            shown += &format!(", written after untrusted content from {labels}");
        }
        // A file can be called after a date, which needs no naming, or after any word of the owner's message.
        let to_be_named = if has_file_ending(&path) { attached.name.clone() } else { name_and_size };
        Ok(Described { shown: format!("{shown}. {content}"), to_be_named })
    }

    /// The file that the call has opened, and that has the attachment's name and content.
    fn source_of(&self, attached: &Attached) -> Option<PathBuf> {
        self.reads.opened().into_iter().find(|path| {
            let has_name = path.file_name().is_some_and(|name| squeeze(&name.to_string_lossy()) == attached.name);
            let may_fit = || path.metadata().is_ok_and(|file| file.is_file() && file.len() <= attached.size as u64);
            has_name && may_fit() && std::fs::read(path).is_ok_and(|bytes| attached.holds(&bytes))
        })
    }
}

fn has_file_ending(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.to_string_lossy().starts_with(char::is_alphabetic))
}
