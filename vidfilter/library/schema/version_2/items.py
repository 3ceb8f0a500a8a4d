"""What files hold."""

SQL = """
-- Content whose items are all listed.
CREATE TABLE containers (
    sha256 TEXT PRIMARY KEY,
    archives INTEGER NOT NULL,  -- whether archives in it were opened
    failure TEXT,  -- why some may be missing
    retry INTEGER NOT NULL  -- whether something failed for a reason that may pass
) WITHOUT ROWID;

-- Every item of a container, however deeply it is nested. Its reading goes by its own hash.
CREATE TABLE items (
    container TEXT NOT NULL REFERENCES containers ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    sha256 TEXT,
    failure TEXT,
    is_cover INTEGER NOT NULL,
    PRIMARY KEY (container, position)
) WITHOUT ROWID;
CREATE INDEX items_by_content ON items (sha256);

-- Each path with all the content at it: its own, which has no `item`, and its items'.
CREATE VIEW places AS
    SELECT path, NULL AS item, sha256, failure FROM files
    UNION ALL SELECT path, name, items.sha256, files.failure
    FROM items JOIN files ON files.sha256 = container;
"""
