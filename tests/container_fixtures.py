"""Files with items, recorded directly."""

import hashlib

from library_fixtures import record, signatures, stock, thumbnail
from vidfilter.library.places import Item, Opening


def hash_of(content):
    return hashlib.sha256(content).hexdigest()


def stock_archive(library, path, members, *, content=None, **scan):
    """Record a file whose items are `members`, a map from name to content and scores."""
    archive = stock(library, path, (), content=content, holds_items=True, **scan)
    items = [Item(name, hash_of(data), size=len(data)) for name, (data, _) in members.items()]
    for item, (_, scores) in zip(items, members.values(), strict=True):
        vectors, pictures = signatures(len(scores), 0), [thumbnail(item.sha256)] * len(scores)
        record(library, path, item.sha256, scores, vectors, pictures, is_file=False, **scan)
    library.record_items(archive, Opening(archives=True), items)
    return archive
