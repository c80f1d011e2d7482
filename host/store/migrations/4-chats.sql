-- What an edit of a message is compared with. These are NULL for a message that never joined the queue.
ALTER TABLE incoming ADD COLUMN message_id TEXT; -- its id in its chat
ALTER TABLE incoming ADD COLUMN album TEXT;
ALTER TABLE incoming ADD COLUMN digest TEXT;     -- of its text and files

-- Chats that have another id now, as a group has once it is a supergroup.
CREATE TABLE moved_chats (old TEXT PRIMARY KEY, new TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- Messages that a service has refused, until the owner has been told.
CREATE TABLE undelivered (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    chat      TEXT NOT NULL,
    failed_at INTEGER NOT NULL,
    reason    TEXT NOT NULL,
    excerpt   TEXT NOT NULL
) STRICT;

CREATE TABLE inbox_files (
    path       TEXT PRIMARY KEY, -- within the inbox
    session    TEXT,             -- NULL unless it came with a message
    arrived_at INTEGER NOT NULL,
    changed_at INTEGER NOT NULL  -- its ctime in nanoseconds, which tells it from a later file of that name
) STRICT, WITHOUT ROWID;
