-- Times are milliseconds since 1970, in UTC.

CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    user       TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    parent     TEXT,                      -- for a sub-agent: the session that its person is in
    mark       TEXT,                      -- the first untrusted source that it read
    model      TEXT,                      -- set by /model
    last_taken INTEGER NOT NULL DEFAULT 0, -- the last of `incoming` that its messages hold
    started    TEXT NOT NULL DEFAULT '[]', -- JSON: the calls of that turn which have begun to run
    summary    TEXT NOT NULL DEFAULT '',  -- stands for the messages that are no longer live
    facts_told INTEGER NOT NULL DEFAULT 0 -- the last fact that its messages mention
) STRICT, WITHOUT ROWID;

CREATE TABLE messages (
    id         INTEGER PRIMARY KEY,
    session    TEXT NOT NULL REFERENCES sessions,
    created_at INTEGER NOT NULL,
    role       TEXT NOT NULL,
    live       INTEGER NOT NULL DEFAULT 1, -- whether it is still in the model's context
    shown      INTEGER,                    -- how many characters of it the model sees; NULL: all
    extra      TEXT NOT NULL,              -- JSON: calls, note, mark and so on
    text       TEXT NOT NULL
) STRICT;
CREATE INDEX live_messages ON messages (session, id) WHERE live;

-- A changed fact is a new row, so ids tell which facts are new to a session.
CREATE TABLE facts (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    user       TEXT NOT NULL,
    category   TEXT NOT NULL COLLATE NOCASE,
    key        TEXT NOT NULL COLLATE NOCASE,
    value      TEXT NOT NULL,
    mark       TEXT, -- the untrusted source, until the owner confirms the fact
    created_at INTEGER NOT NULL,
    UNIQUE (user, category, key)
) STRICT;

-- Trigrams find words in scripts that are written without spaces.
CREATE VIRTUAL TABLE facts_index USING fts5 (
    category, key, value, content = facts, content_rowid = id, tokenize = 'trigram remove_diacritics 1'
);
CREATE TRIGGER fact_added AFTER INSERT ON facts BEGIN
    INSERT INTO facts_index (rowid, category, key, value) VALUES (new.id, new.category, new.key, new.value);
END;
CREATE TRIGGER fact_removed AFTER DELETE ON facts BEGIN
    INSERT INTO facts_index (facts_index, rowid, category, key, value)
    VALUES ('delete', old.id, old.category, old.key, old.value);
END;

-- Filled when a search needs it, so that a turn does not pay for indexing.
CREATE VIRTUAL TABLE messages_index USING fts5 (
    text, content = '', contentless_delete = 1, tokenize = 'trigram remove_diacritics 1'
);

CREATE TABLE audit (
    id         INTEGER PRIMARY KEY,
    started_at INTEGER NOT NULL,
    micros     INTEGER,       -- NULL while the status is 'started'
    tool       TEXT NOT NULL,
    origin     TEXT NOT NULL,
    user       TEXT NOT NULL,
    session    TEXT,
    mark       TEXT,
    approval   TEXT,          -- NULL where none was needed
    status     TEXT NOT NULL,
    error      TEXT,
    touched    TEXT,          -- JSON: hosts, folders, denials
    arguments  TEXT NOT NULL
) STRICT;

-- What the owner answered "always" to.
CREATE TABLE approvals (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    tool       TEXT NOT NULL,
    rule       TEXT NOT NULL,
    session    TEXT NOT NULL, -- empty for one that lasts
    created_at INTEGER NOT NULL,
    UNIQUE (tool, rule, session)
) STRICT;

-- The folders in which something was changed unasked.
CREATE TABLE written_folders (
    path    TEXT PRIMARY KEY,
    mark    TEXT,                      -- the latest untrusted source that changed it
    cleared TEXT NOT NULL DEFAULT '[]' -- JSON: the rules that the owner has let run there since
) STRICT, WITHOUT ROWID;

CREATE TABLE usage (
    day           TEXT NOT NULL, -- in the owner's time zone
    session       TEXT NOT NULL,
    model         TEXT NOT NULL,
    requests      INTEGER NOT NULL,
    input_tokens  INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost          REAL NOT NULL,
    PRIMARY KEY (day, session, model)
) STRICT, WITHOUT ROWID;

CREATE TABLE context_windows (
    provider  TEXT NOT NULL,
    model     TEXT NOT NULL,
    tokens    INTEGER, -- NULL: the provider was asked and did not say
    learnt_at INTEGER NOT NULL,
    PRIMARY KEY (provider, model)
) STRICT, WITHOUT ROWID;

CREATE TABLE plugin_store (
    skill TEXT NOT NULL,
    key   TEXT NOT NULL,
    bytes INTEGER NOT NULL, -- what it costs the skill's quota
    value BLOB NOT NULL,
    PRIMARY KEY (skill, key)
) STRICT;

-- Running totals, so that a write need not add up a whole store.
CREATE TABLE plugin_store_sizes (skill TEXT PRIMARY KEY, bytes INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE TRIGGER value_added AFTER INSERT ON plugin_store BEGIN
    INSERT INTO plugin_store_sizes VALUES (new.skill, new.bytes) ON CONFLICT DO UPDATE SET bytes = bytes + new.bytes;
END;
CREATE TRIGGER value_changed AFTER UPDATE ON plugin_store BEGIN
    UPDATE plugin_store_sizes SET bytes = bytes + new.bytes - old.bytes WHERE skill = new.skill;
END;
CREATE TRIGGER value_removed AFTER DELETE ON plugin_store BEGIN
    UPDATE plugin_store_sizes SET bytes = bytes - old.bytes WHERE skill = old.skill;
END;

-- Messages from chat services. A chat is named as in telegram:123, with its topic or thread if it has one.
CREATE TABLE incoming (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    key         TEXT NOT NULL UNIQUE,       -- finds a second delivery
    received_at INTEGER NOT NULL,
    chat        TEXT NOT NULL,
    sender      TEXT NOT NULL,
    attempts    INTEGER NOT NULL DEFAULT 0, -- how often work on it has begun
    message     TEXT                        -- JSON; NULL once it is answered
) STRICT;
CREATE INDEX waiting_messages ON incoming (chat, id, sender) WHERE message IS NOT NULL;

CREATE TABLE outbox (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    chat    TEXT NOT NULL, -- without its topic or thread
    letter  TEXT NOT NULL, -- JSON
    content BLOB NOT NULL  -- of a file
) STRICT;
CREATE INDEX letters ON outbox (chat, id);

CREATE TABLE chats (id TEXT PRIMARY KEY, session TEXT NOT NULL, has_guests INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- The message that shows a turn under way.
CREATE TABLE drafts (place TEXT PRIMARY KEY, message TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- The secret or setting that a chat's next message is taken for.
CREATE TABLE awaited (chat TEXT PRIMARY KEY, question TEXT NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE pairing (
    service    TEXT PRIMARY KEY,
    code       TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    guesses    INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
