//! Puts back what a turn has changed in files, and words the result.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use toolkeep_agent::SessionId;
use toolkeep_config::files::real_path;
use toolkeep_core::text::one_line;
use toolkeep_gate::Change;
use toolkeep_journal::{ChangeKind, ChangedFile, IfChangedSince, KEPT_DAYS, TurnChanges, Undone};
use toolkeep_schedule::clock;

use crate::app::App;
use crate::requester::Requester;

const MAX_TURNS_LISTED: u32 = 20;
const MAX_FILES_NAMED: usize = 10;
const MAX_FILES_LISTED: usize = 100;
const MAX_PATH_CHARS: usize = 200;

/// Which turn to undo.
#[derive(Clone, Copy)]
pub enum UndoTarget<'a> {
    /// The one with this number.
    Turn(i64),
    /// The latest that changed files.
    Latest,
    /// The latest of this session that changed files.
    LatestIn(&'a SessionId),
}

/// What came of an undo, in words.
pub struct UndoReport {
    /// What was put back, and what was left.
    pub text: String,
    /// Whether everything was put back.
    pub is_complete: bool,
}

/// What a turn has changed in files, as far as that can still be undone.
#[derive(Serialize, JsonSchema)]
pub struct FileChanges {
    /// The number under which it can be undone.
    pub id: i64,
    /// Its session.
    pub session: Option<String>,
    /// When it first changed a file.
    pub started_at: i64,
    /// Whether it was itself an undo.
    pub is_undo: bool,
    /// How many paths it has changed.
    pub count: usize,
    /// The first 100 of them.
    pub files: Vec<FileChange>,
}

/// One path that a turn has changed.
#[derive(Serialize, JsonSchema)]
pub struct FileChange {
    /// The path, which is relative if it lies in the workspace.
    pub path: String,
    /// `created`, `changed` or `deleted`.
    pub change: &'static str,
}

impl App {
    /// The latest `limit` turns that can be undone, from below the number `before`. This blocks.
    pub fn file_changes(&self, before: Option<i64>, limit: u32) -> Result<Vec<FileChanges>> {
        let turns = self.services().gate.journal().turns(before, limit)?;
        Ok(turns.into_iter().map(|turn| self.listed(turn)).collect())
    }

    /// What can still be undone of the turn `id`, if anything. This blocks.
    pub fn file_changes_of(&self, id: i64) -> Result<Option<FileChanges>> {
        Ok(self.services().gate.journal().turn(id)?.map(|turn| self.listed(turn)))
    }

    /// Undoes the turn `id`, through the gate.
    pub async fn undo_turn(&self, requester: &Requester, id: i64, if_changed: IfChangedSince) -> Result<Undone> {
        let journal = self.services().gate.journal().clone();
        let undo =
            move || journal.undo(id, if_changed)?.with_context(|| format!("turn {id} has no change left to undo"));
        let record = json!({"turn": id, "force": if_changed == IfChangedSince::Replace});
        let work = async { tokio::task::spawn_blocking(undo).await? };
        self.change(requester, "undo", record, Change::WidensRights("only the owner undoes a turn".into()), work).await
    }

    fn listed(&self, TurnChanges { id, session, started_at, is_undo, files }: TurnChanges) -> FileChanges {
        let workspace = real_path(&self.setup().home.workspace());
        let entry = |file: &ChangedFile| FileChange {
            path: shown_path(&workspace, &file.path),
            change: verb_for(file, ["created", "changed", "deleted"]),
        };
        let listed = files.iter().take(MAX_FILES_LISTED).map(entry).collect();
        FileChanges { id, session, started_at, is_undo, count: files.len(), files: listed }
    }

    /// A line for each of the latest turns that can be undone. This blocks.
    pub fn list_undoable(&self) -> Result<String> {
        let mut lines = Vec::new();
        for turn in self.services().gate.journal().turns(None, MAX_TURNS_LISTED)? {
            let files = self.file_list(&turn.files, ["made", "changed", "deleted"]).join(", ");
            let place = if turn.is_undo { "an undo".into() } else { turn.session.clone().unwrap_or("a call".into()) };
            lines.push(format!("{:>3}  {}, {}: {files}", turn.id, self.time_of(&turn)?, one_line(&place, 60)));
        }
        Ok(if lines.is_empty() {
            format!("No file has been changed in the last {KEPT_DAYS} days.")
        } else {
            lines.join("\n")
        })
    }

    /// Undoes a turn. `command` is how the owner asks for an undo where they are, as in `/undo`. This blocks.
    pub fn undo(&self, target: UndoTarget<'_>, if_changed: IfChangedSince, command: &str) -> Result<UndoReport> {
        let services = self.services();
        let journal = services.gate.journal();
        let list = format!("`{command} list` shows what can be undone");
        let id = match target {
            UndoTarget::Turn(id) => id,
            UndoTarget::Latest => journal.latest_turn(None)?.with_context(|| {
                format!("no turn has changed a file in the last {KEPT_DAYS} days, or all are undone")
            })?,
            UndoTarget::LatestIn(session) => journal
                .latest_turn(Some(session.name()))?
                .with_context(|| format!("this session has no change to a file left to undo; {list}"))?,
        };
        let undone = journal.undo(id, if_changed)?;
        let Undone { turn, left, redo } =
            undone.with_context(|| format!("turn {id} has no change left to undo; {list}"))?;

        let mut lines = Vec::new();
        if !turn.files.is_empty() {
            lines.push(format!("Undid turn {id}, of {}:", self.time_of(&turn)?));
            lines.extend(
                self.file_list(&turn.files, ["removed", "put back", "put back"]).iter().map(|file| format!("  {file}")),
            );
            lines.push(format!("`{command} {redo}` reverses this."));
        }
        for (path, why) in left.iter().take(MAX_FILES_NAMED) {
            lines.push(format!("Left {} as it is: {why}.", self.shown_path(path)));
        }
        if left.len() > MAX_FILES_NAMED {
            lines.push(format!("Left {} more.", left.len() - MAX_FILES_NAMED));
        }
        if !left.is_empty() && if_changed == IfChangedSince::Leave {
            lines.push(format!("`{command} {id} force` also replaces what has changed since."));
        }
        Ok(UndoReport { text: lines.join("\n"), is_complete: left.is_empty() })
    }

    /// The first of `files`, each after the verb for one that was created, changed or deleted.
    fn file_list(&self, files: &[ChangedFile], verbs: [&str; 3]) -> Vec<String> {
        let mut entries = Vec::new();
        for file in files.iter().take(MAX_FILES_NAMED) {
            entries.push(format!("{} {}", verb_for(file, verbs), self.shown_path(&file.path)));
        }
        if files.len() > MAX_FILES_NAMED {
            entries.push(format!("and {} more", files.len() - MAX_FILES_NAMED));
        }
        entries
    }

    fn shown_path(&self, path: &Path) -> String {
        shown_path(&real_path(&self.setup().home.workspace()), path)
    }

    fn time_of(&self, turn: &TurnChanges) -> Result<String> {
        Ok(clock::tell(turn.started_at, &self.config().time_zone()?))
    }
}

fn verb_for<'a>(file: &ChangedFile, [created, changed, deleted]: [&'a str; 3]) -> &'a str {
    match file.kind() {
        ChangeKind::Created => created,
        ChangeKind::Changed => changed,
        ChangeKind::Deleted => deleted,
    }
}

fn shown_path(workspace: &Path, path: &Path) -> String {
    one_line(&path.strip_prefix(workspace).unwrap_or(path).to_string_lossy(), MAX_PATH_CHARS)
}

/// What the words after `undo` ask for.
pub enum UndoRequest {
    /// The list of turns.
    List,
    /// An undo of this turn, or of the latest.
    Undo(Option<i64>, IfChangedSince),
}

impl UndoRequest {
    /// Reads `list`, or a turn's number and `force` in any order. Dashes before a word are ignored.
    pub fn parse<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let mut turn = None;
        let mut if_changed = IfChangedSince::Leave;
        for word in words {
            match word.trim_start_matches(['-', '—']).to_lowercase().as_str() {
                "list" => return Ok(Self::List),
                "force" => if_changed = IfChangedSince::Replace,
                _ => {
                    let number = word.trim_start_matches('#').parse().ok();
                    ensure!(
                        number.is_some() && turn.is_none(),
                        "undo takes one turn's number, `force` or `list`, and not \"{}\"",
                        one_line(word, 40)
                    );
                    turn = number;
                }
            }
        }
        Ok(Self::Undo(turn, if_changed))
    }
}
