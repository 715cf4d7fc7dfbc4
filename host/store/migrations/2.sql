-- What a run is asking a person now, so that the console can answer from another process.
CREATE TABLE inquiries (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    run     INTEGER NOT NULL REFERENCES runs,
    inquiry TEXT NOT NULL,
    reply   TEXT
) STRICT;
