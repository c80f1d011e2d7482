-- The labels of files. Those of a folder hold for all that is in it. Paths are real, and stored as their bytes.
CREATE TABLE file_labels (path BLOB PRIMARY KEY, mark TEXT NOT NULL) STRICT, WITHOUT ROWID;

ALTER TABLE plugin_store ADD COLUMN mark TEXT; -- the labels of the call that wrote the value

-- The turns that may have changed files.
CREATE TABLE journal_turns (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    session    TEXT,
    started_at INTEGER NOT NULL,
    is_undo    INTEGER NOT NULL
) STRICT;

-- The files and folders that a call is changing right now. One that a kill has left is settled at the next start.
CREATE TABLE journal_watches (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    turn   INTEGER NOT NULL,
    folder BLOB NOT NULL, -- the workspace or the granted folder
    path   BLOB NOT NULL,
    mark   TEXT
) STRICT;

-- How each file was when it was last looked at.
CREATE TABLE journal_files (
    path    BLOB PRIMARY KEY,
    stamp   TEXT NOT NULL, -- changes whenever the file does
    state   TEXT NOT NULL, -- JSON
    seen_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE journal_changes (
    turn        INTEGER NOT NULL REFERENCES journal_turns ON DELETE CASCADE,
    path        BLOB NOT NULL,
    folder      BLOB NOT NULL,
    before      TEXT, -- JSON; NULL where there was nothing
    after       TEXT,
    before_mark TEXT,
    is_undone   INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (turn, path)
) STRICT, WITHOUT ROWID;
