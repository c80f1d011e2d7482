-- The URLs that a conversation has met, and who wrote each first.
CREATE TABLE known_urls (
    session TEXT NOT NULL,
    key     TEXT NOT NULL, -- the same for all its spellings
    url     TEXT NOT NULL,
    source  TEXT NOT NULL, -- model, content or owner
    seen_at INTEGER NOT NULL,
    PRIMARY KEY (session, key)
) STRICT, WITHOUT ROWID;

-- The page that each session's tab shows, to go back to once the browser has closed.
CREATE TABLE browser_pages (session TEXT PRIMARY KEY, url TEXT NOT NULL) STRICT, WITHOUT ROWID;
