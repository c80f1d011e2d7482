-- Tasks and probes.
CREATE TABLE jobs (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    kind       TEXT NOT NULL,              -- reminder, turn, probe or people
    source     TEXT NOT NULL,              -- tool, config or send
    name       TEXT NOT NULL,
    work       TEXT,                       -- JSON; NULL for one from the config, which may hold secrets
    timing     TEXT NOT NULL,              -- JSON: the schedule as wall time, and its zone
    maker      TEXT NOT NULL,              -- JSON: who made it, and where
    state      TEXT NOT NULL DEFAULT '{}', -- JSON: its failures, and what was told of them
    paused     INTEGER NOT NULL DEFAULT 0,
    next_at    INTEGER,                    -- NULL once it has no more runs
    planned_at INTEGER NOT NULL,           -- when that was worked out
    wanted_at  INTEGER,                    -- a run outside the schedule, or another try
    holder     TEXT,                       -- the lock of the process that is running it
    due_at     INTEGER AS (iif(holder IS NULL, coalesce(wanted_at, iif(paused, NULL, next_at)), NULL))
) STRICT;
CREATE INDEX due_jobs ON jobs (kind, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX running_jobs ON jobs (holder) WHERE holder IS NOT NULL;
CREATE INDEX configured_jobs ON jobs (source) WHERE source = 'config';

CREATE TABLE runs (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    job        INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    due_at     INTEGER, -- NULL outside the schedule
    started_at INTEGER NOT NULL,
    micros     INTEGER NOT NULL DEFAULT 0,
    status     TEXT NOT NULL DEFAULT 'running',
    text       TEXT NOT NULL DEFAULT '',
    mark       TEXT,
    UNIQUE (job, due_at) -- a row is the claim on that time
) STRICT;

-- What toolkeep says unasked. Once sent, it is kept for the model's next turn in that chat.
CREATE TABLE notices (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    sent_in TEXT,         -- NULL while it waits for the daemon
    notice  TEXT NOT NULL -- JSON
) STRICT;
CREATE INDEX notices_by_chat ON notices (sent_in);

-- Its one row, once manage_people has switched the book on or off.
CREATE TABLE people_switch (id INTEGER PRIMARY KEY CHECK (id = 1), enabled INTEGER NOT NULL) STRICT;

CREATE TABLE people (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    name         TEXT NOT NULL,
    relationship TEXT NOT NULL,
    notes        TEXT NOT NULL,
    style        TEXT NOT NULL,
    heard_at     INTEGER NOT NULL,          -- the last news of them
    nudged_at    INTEGER NOT NULL DEFAULT 0 -- the last reminder to reconnect
) STRICT;

CREATE TABLE people_facts (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    person    INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    category  TEXT NOT NULL COLLATE NOCASE,
    key       TEXT NOT NULL COLLATE NOCASE,
    value     TEXT NOT NULL,
    confirmed INTEGER NOT NULL,
    reminded  TEXT NOT NULL DEFAULT '', -- of a date: its last reminder, as in "2030-03-04 week"
    UNIQUE (person, category, key)
) STRICT;

CREATE TABLE people_links (
    identity TEXT PRIMARY KEY, -- as in telegram:123
    person   INTEGER NOT NULL REFERENCES people ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

-- A task's session is removed before each of its runs.
CREATE INDEX messages_by_session ON messages (session);
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
