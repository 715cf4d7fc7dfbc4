-- The metadata that identifies each version, as JSON. A record is open while it has neither `after`
-- nor `after_stamp`.
ALTER TABLE changes ADD COLUMN before_stamp TEXT;
ALTER TABLE changes ADD COLUMN after_stamp TEXT;
-- For a rename, the new path, and the rename that it reverses.
ALTER TABLE changes ADD COLUMN destination TEXT;
ALTER TABLE changes ADD COLUMN reverts INTEGER;
CREATE INDEX renames ON changes (id) WHERE destination IS NOT NULL;
DROP INDEX open_changes;

-- Every file that a run has taken its policy or a secret from. Later runs protect or hide it.
CREATE TABLE policy_files (
    path      BLOB NOT NULL,
    is_secret INTEGER NOT NULL,
    PRIMARY KEY (path, is_secret)
) STRICT, WITHOUT ROWID;
INSERT INTO policy_files SELECT DISTINCT CAST(policy AS BLOB), 0 FROM runs WHERE policy IS NOT NULL;
