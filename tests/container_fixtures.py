"""Files with items, recorded directly."""

import hashlib

from library_fixtures import record, signatures, stock, thumbnail
from vidfilter.fs.files import Stamp
from vidfilter.library.places import Item, Opening


def hash_of(content):
    return hashlib.sha256(content).hexdigest()


def stock_archive(library, path, members, *, content=None, **scan):
    """Record a file whose items are `members`, a map from name to content and scores."""
    with library.writing() as db:
        archive = stock(library, path, (), content=content, holds_items=True, **scan)
        items = [Item(name, hash_of(data)) for name, (data, _) in members.items()]
        for item, (_, scores) in zip(items, members.values(), strict=True):
            pictures = [thumbnail(item.sha256)] * len(scores)
            record(library, path, item.sha256, scores, signatures(len(scores), 0), pictures, **scan)
        library.record_items(archive, Opening(archives=True), items)
        library.record_file(path, Stamp.of(path), archive)
        db.execute(  # each item was recorded as if it had been the file
            """DELETE FROM former_files WHERE path = ?1
            AND sha256 IN (SELECT sha256 FROM items WHERE container = ?2 UNION SELECT ?2)""",
            (bytes(path), archive),
        )
    return archive
