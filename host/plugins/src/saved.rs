//! Keeps the files that a plugin saves for `read_file`, such as a mail's attachments. They go into the inbox, and leave it
//! by its rules or with their session.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::params;
use toolkeep_config::files::{create_private_dir, ensure_room, real_path};
use toolkeep_core::{Origin, sha256};
use toolkeep_sandbox::Grants;
use toolkeep_setup::Setup;

use crate::host::CallHost;
use crate::installed::Installed;

/// The folder of the inbox that holds these files.
pub const SAVED_FOLDER: &str = "saved-by-skills";
const DIGEST_CHARS: usize = 16;

/// What a skill that is not trusted gets of these files. Holding the inbox must not give it the owner's mail.
pub struct SavedFiles {
    /// The real path of their folder, which is closed to it.
    pub closed: PathBuf,
    /// The folders in there that its call names, and that it may read.
    pub named: Vec<PathBuf>,
}

impl SavedFiles {
    /// `call` is a tool's arguments or a command line.
    pub fn for_call(setup: &Setup, call: &str) -> Self {
        let closed = real_path(&setup.inbox()).join(SAVED_FOLDER);
        let digests = call.split(SAVED_FOLDER).skip(1).filter_map(|rest| rest.get(1..=DIGEST_CHARS));
        let is_digest = |text: &&str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let named = digests.filter(is_digest).map(|digest| closed.join(digest)).collect();
        Self { closed, named }
    }
}

impl Installed {
    /// Keeps a plugin that is not trusted from the saved files which `args` do not name.
    pub(crate) fn close_saved_files(&self, args: &str, grants: &mut Grants) {
        if !self.is_trusted() {
            let SavedFiles { closed, named } = SavedFiles::for_call(self.setup(), args);
            grants.close_folder(closed, named);
        }
    }
}

impl CallHost {
    /// Saves a file with the labels of the call. Its folder follows from its content and its session, so saving it again
    /// makes no copy, and deleting one session takes nothing from another.
    pub(crate) fn save_in_inbox(&self, file_name: &str, data: &[u8]) -> Result<PathBuf> {
        let setup = self.base.installed.setup();
        let session = self.context.principal().session().map(|session| &**session);
        let digest = sha256(format!("{session:?} {}", sha256(data)));
        let folder = Path::new(SAVED_FOLDER).join(&digest[..DIGEST_CHARS]);
        let within = folder.join(file_name);
        let inbox = real_path(&setup.inbox());
        create_private_dir(&inbox.join(folder))?;
        ensure_room(&inbox)?;
        let path = inbox.join(&within);
        std::fs::write(&path, data)?;

        // The next sweep of the inbox fills in the times.
        let insert = "REPLACE INTO inbox_files (path, session, arrived_at, changed_at) VALUES (?, ?, 0, 0)";
        setup.store.write(|db| db.execute(insert, params![within.to_string_lossy(), session]))?;

        // A sender who is named after this call has saved the file is not among its labels, but the plugin always is.
        let mut labels = self.context.labels_for_storing();
        labels.add(Origin::Plugin(self.base.name.clone()));
        self.context.gate.journal().add_labels(&path, &labels)?;
        Ok(path)
    }
}
