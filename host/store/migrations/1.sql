CREATE TABLE runs (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    kind      TEXT NOT NULL CHECK (kind IN ('run', 'chat', 'exec', 'undo')),
    package   TEXT NOT NULL,
    source    TEXT NOT NULL,
    workspace TEXT NOT NULL,
    policy    TEXT,             -- the file that --policy named
    request   TEXT NOT NULL,
    settings  TEXT NOT NULL,    -- what else resuming needs, as JSON
    started   INTEGER NOT NULL, -- microseconds since 1970, as every time here
    ended     INTEGER,
    outcome   TEXT,
    status    TEXT,             -- its mission's
    cancel    INTEGER NOT NULL DEFAULT 0, -- set for the process that owns it to see
    archived  INTEGER,
    pruned    INTEGER           -- when its changes and their originals were given up
) STRICT;

-- A mission is what its events add up to: its board, its mail and its wake-ups.
CREATE TABLE events (
    id    INTEGER PRIMARY KEY,
    run   INTEGER NOT NULL REFERENCES runs,
    at    INTEGER NOT NULL,
    event TEXT NOT NULL
) STRICT;
CREATE INDEX events_of_run ON events (run);

CREATE TABLE transcripts (
    id     INTEGER PRIMARY KEY,
    run    INTEGER NOT NULL REFERENCES runs,
    member TEXT NOT NULL,
    entry  TEXT NOT NULL
) STRICT;
CREATE INDEX transcripts_of_run ON transcripts (run, member);

-- A chat has several. Each is the root of the audit rows that follow it.
CREATE TABLE requests (
    id   INTEGER PRIMARY KEY,
    run  INTEGER NOT NULL REFERENCES runs,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX requests_of_run ON requests (run);

CREATE TABLE audit (
    id      INTEGER PRIMARY KEY,
    run     INTEGER NOT NULL REFERENCES runs,
    request INTEGER REFERENCES requests,
    at      INTEGER NOT NULL,
    member  TEXT NOT NULL,
    event   TEXT NOT NULL
) STRICT;
CREATE INDEX audit_of_run ON audit (run);

-- The journal: what each of the user's files was before a run changed it, and how the run left it.
CREATE TABLE changes (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    run    INTEGER NOT NULL REFERENCES runs,
    root   BLOB NOT NULL,
    path   TEXT NOT NULL,
    before TEXT NOT NULL,
    after  TEXT
) STRICT;
CREATE INDEX changes_of_run ON changes (run);
CREATE INDEX open_changes ON changes (path) WHERE after IS NULL;
