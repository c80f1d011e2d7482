//! Deletes a session, with all that came of it but facts.

use anyhow::{Context, Result};
use rusqlite::{Connection, params};
use toolkeep_agent::{forget_session, try_lock_session};
use toolkeep_core::text::counted;
use toolkeep_journal::Journal;
use toolkeep_memory::sessions::{self, ERASED, SessionInfo};
use toolkeep_setup::Setup;

use crate::erasure::{Deleted, Erased, removable_jobs};
use crate::files::{OwnFile, erase_from_chat_history};
use crate::remains::Remains;
use crate::rewrite::Rewrite;
use crate::subject::without_lines;

/// Selects the session that `?1` names, and those of its sub-agents.
const FAMILY: &str = "(id = ?1 OR parent = ?1)";

/// The deletion of one session, before it is carried out. Its methods block.
pub struct SessionDeletion {
    setup: Setup,
    session: SessionInfo,
    deleted: Deleted,
}

impl SessionDeletion {
    /// With `keeps_tasks`, the tasks and probes that were made in the session go on.
    pub fn of(setup: &Setup, session: SessionInfo, keeps_tasks: bool) -> Result<Self> {
        let mut jobs = removable_jobs(setup)?;
        jobs.retain(|job| !keeps_tasks && job.maker.session.as_ref() == Some(&session.id));

        let query = format!(
            "SELECT coalesce(group_concat(extra ->> 'note'), '') FROM messages
             WHERE role = 'tool' AND session IN (SELECT id FROM sessions WHERE {FAMILY})"
        );
        let notes: String = setup.store.read(|db| db.query_one(&query, [&session.id], |row| row.get(0)))?;
        let mut files = OwnFile::attachments(&setup.home);
        files.retain(|file| notes.contains(&*file.path().to_string_lossy()));
        files.extend(OwnFile::sent_to(setup, FAMILY, [&session.id])?);
        Ok(Self { setup: setup.clone(), session, deleted: Deleted { jobs, files } })
    }

    /// What goes, to follow "delete".
    pub fn in_words(&self) -> String {
        let mut words =
            format!("the session {} with its {}", self.session.id, counted(self.session.messages as usize, "message"));
        words.extend(self.deleted.in_words().map(|deletions| format!(", {deletions}")));
        words
    }

    /// The titles of the tasks and probes that go.
    pub fn job_titles(&self) -> Vec<String> {
        self.deleted.jobs.iter().map(|job| job.title()).collect()
    }

    /// Deletes it, and then rewrites the database so that no copy stays in its files.
    pub fn carry_out(&self) -> Result<Erased> {
        let Setup { home, config, store, .. } = &self.setup;
        let id = &self.session.id;
        let lock = try_lock_session(home, id)?;
        let _lock =
            lock.with_context(|| format!("a turn is under way in {id}, so nothing was deleted; stop it, or wait"))?;

        self.deleted.remove(&self.setup)?;
        let said = sessions::transcript(store, id)?;
        erase_from_chat_history(home, |line| {
            said.iter().any(|said| said.text.trim() == line.replace("\\\\", "\\").trim())
        })?;
        Journal::new(home, config, store).forget_turns_of(id)?;
        let rewrite = Rewrite::begin(&self.setup)?;
        let quoting = store.write_synced(|db| {
            let blank = format!(
                "UPDATE audit SET arguments = '{{}}', touched = NULL, error = iif(error IS NULL, NULL, ?2)
                 WHERE session IN (SELECT id FROM sessions WHERE {FAMILY})"
            );
            db.execute(&blank, params![id, ERASED])?;
            db.execute("DELETE FROM approvals WHERE session = ?", [id])?;
            db.execute("DELETE FROM notices WHERE sent_in IN (SELECT id FROM chats WHERE session = ?)", [id])?;
            db.execute("UPDATE jobs SET maker = json_remove(maker, '$.words') WHERE maker ->> 'session' = ?", [id])?;
            forget_session(db, id)?;
            erase_quotations(db, id)
        })?;

        let mut remains = Remains::default();
        remains
            .places
            .push("the facts that were saved from it (`toolkeep memory list`), and files that it wrote".into());
        remains.add("the answers of the sessions that had quoted it:", quoting);
        remains.add_backups(&self.setup);
        Erased::after_rewriting(rewrite, format!("Deleted {}", self.in_words()), remains)
    }
}

/// A search in another session may have quoted this one. Each such line of its result ends with the session's name.
/// Returns those sessions.
fn erase_quotations(db: &Connection, session: &str) -> rusqlite::Result<Vec<String>> {
    let source = sessions::as_source(session);
    let mut query = db.prepare("SELECT id, session, text FROM messages WHERE role = 'tool' AND instr(text, ?)")?;
    let results: Vec<(i64, String, String)> =
        query.query_map([&source], |row| row.try_into())?.collect::<Result<_, _>>()?;
    for (id, other, text) in &results {
        let kept = without_lines(text, |line| line.contains(&source));
        db.execute("UPDATE messages SET text = ? WHERE id = ?", params![format!("{kept}\n{ERASED}").trim(), id])?;
        db.execute("UPDATE sessions SET erasures = erasures + 1 WHERE id = ?", [other])?;
    }
    Ok(results.into_iter().map(|(_, other, _)| other).collect())
}
