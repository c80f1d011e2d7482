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

-- A task follows the owner's zone unless it names one. Tasks did not record whether they had, so one that is in another
-- zone than the contact book's job, which always has the owner's, is taken to have named it.
UPDATE jobs SET work = json_set(work, '$.task.timezone', timing ->> 'zone')
WHERE source = 'tool' AND kind IN ('reminder', 'turn')
    AND timing ->> 'zone' != (SELECT timing ->> 'zone' FROM jobs WHERE kind = 'people');

-- A row for each request, so that a report can start within a day and knows which requests lack a price.
ALTER TABLE usage RENAME TO daily_usage;
CREATE TABLE usage (
    day           TEXT NOT NULL,              -- in the owner's time zone
    at            INTEGER NOT NULL DEFAULT 0, -- 0 where only the day is known
    session       TEXT NOT NULL,
    model         TEXT NOT NULL,
    requests      INTEGER NOT NULL,
    input_tokens  INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost          REAL NOT NULL,              -- as the provider reported it, or 0
    PRIMARY KEY (day, at, session, model)
) STRICT, WITHOUT ROWID;
INSERT INTO usage
SELECT day, 0, session, model, requests, input_tokens, cached_tokens, output_tokens, cost FROM daily_usage;
DROP TABLE daily_usage;

-- The task that each session ran for. It outlasts the task.
CREATE TABLE usage_tasks (
    session TEXT PRIMARY KEY,
    task    INTEGER,      -- NULL for a script's prompt
    name    TEXT NOT NULL -- empty where it is not known
) STRICT, WITHOUT ROWID;
INSERT INTO usage_tasks
SELECT DISTINCT session, CAST(substr(session, 6) AS INTEGER), coalesce(jobs.name, '')
FROM usage LEFT JOIN jobs ON jobs.id = CAST(substr(session, 6) AS INTEGER) WHERE session GLOB 'task:[0-9]*';
