"""Files with items, recorded directly."""

import hashlib

from library_fixtures import record, signatures, stock, thumbnail
from vidfilter.fs.files import Stamp
from vidfilter.library.recording import record_file


def hash_of(content):
    return hashlib.sha256(content).hexdigest()


def stock_archive(library, path, members, *, content=None, **scan):
    """Record a file whose items are `members`, a map from name to content and scores."""
    with library.writing() as db:
        archive = stock(library, path, (), content=content, holds_items=True, **scan)
        db.execute("DELETE FROM containers WHERE sha256 = ?", (archive,))
        db.execute("INSERT INTO containers (sha256, archives, retry) VALUES (?, 1, 0)", (archive,))
        for position, (name, (data, scores)) in enumerate(members.items()):
            sha256 = hash_of(data)
            pictures = [thumbnail(sha256)] * len(scores)
            record(library, path, sha256, scores, signatures(len(scores), 0), pictures, **scan)
            row = (archive, position, name, sha256)
            db.execute("INSERT INTO items VALUES (?, ?, ?, ?, NULL, 0)", row)
        record_file(library, path, Stamp.of(path), archive)
        db.execute(  # each item was recorded as if it had been the file
            """DELETE FROM former_files WHERE path = ?
            AND sha256 IN (SELECT sha256 FROM items WHERE container = ?2 UNION SELECT ?2)""",
            (bytes(path), archive),
        )
    return archive
