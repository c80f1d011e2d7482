-- What a labelled file is known by under another path: its identity on the disk, or its content.
CREATE TABLE file_traces (
    trace TEXT PRIMARY KEY,
    mark  TEXT NOT NULL,
    since INTEGER NOT NULL -- when the labelled file was changed, in milliseconds
) STRICT, WITHOUT ROWID;
