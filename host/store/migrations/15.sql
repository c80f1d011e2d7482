-- What opens the web page and its API.
CREATE TABLE web_keys (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    kind       TEXT NOT NULL,        -- code, browser or token
    digest     TEXT NOT NULL UNIQUE, -- of its secret
    name       TEXT NOT NULL,
    maker      TEXT,                 -- the owner whose chat it came from; NULL: the owner, at the terminal
    created_at INTEGER NOT NULL,
    used_at    INTEGER
) STRICT;

-- What the page shows of a session beside its messages: files, toolkeep's own words, and what was sent to it.
CREATE TABLE page_items (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,
    turn    TEXT,             -- the id of the message that it came of
    key     TEXT UNIQUE,      -- that id again, for the message itself. It finds a second delivery
    follows INTEGER NOT NULL, -- the session's last message at the time, or 0
    place   INTEGER NOT NULL, -- among the items that follow that message, from 1
    at      INTEGER NOT NULL,
    kind    TEXT NOT NULL,
    text    TEXT NOT NULL,
    path    TEXT,             -- of a file, within the inbox
    bytes   INTEGER,
    sender  INTEGER,          -- of a message: the id in web_keys of the browser or the token
    starts  INTEGER NOT NULL DEFAULT 0 -- how often its turn has been started
) STRICT;
CREATE INDEX page_items_by_session ON page_items (session, follows, place);
CREATE INDEX open_page_messages ON page_items (kind) WHERE kind IN ('waiting', 'begun');

-- The session that goes on when a client of /v1/chat/completions sends back the conversation that has this digest.
CREATE TABLE api_conversations (
    digest       TEXT PRIMARY KEY,
    session      TEXT NOT NULL UNIQUE,
    instructions TEXT NOT NULL -- the digest of the system messages that the session has been told
) STRICT, WITHOUT ROWID;

CREATE TRIGGER session_removed AFTER DELETE ON sessions BEGIN
    DELETE FROM page_items WHERE session = old.id;
    DELETE FROM api_conversations WHERE session = old.id;
END;
