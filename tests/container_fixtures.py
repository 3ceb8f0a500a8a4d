"""Files with items, recorded directly."""

import hashlib

from library_fixtures import record, signatures, stock, thumbnail
from vidfilter.library.containers import Item, Opening


def hash_of(content):
    return hashlib.sha256(content).hexdigest()


def stock_archive(library, path, members, *, content=None, **scan):
    """Record a file whose items are `members`, a map from name to content and scores.

    A member may instead be the members of an inner archive, or why it gave no bytes.
    """
    archive = stock(library, path, (), content=content, holds_items=True, **scan)
    _record_members(library, path, archive, members, scan)
    return archive


def _record_members(library, path, archive, members, scan):
    items = []
    for name, member in members.items():
        if isinstance(member, str):
            items.append(Item(name, None, member))
            continue
        is_archive = isinstance(member, dict)
        data, scores = (repr(member).encode(), ()) if is_archive else member
        items.append(Item(name, sha256 := hash_of(data), size=len(data)))
        stored = scores, signatures(len(scores), 0), [thumbnail(sha256)] * len(scores)
        record(library, path, sha256, *stored, is_file=False, holds_items=is_archive, **scan)
        inner = _record_members(library, path, sha256, member, scan) if is_archive else ()
        items += [item._replace(name=f"{name}/{item.name}") for item in inner]
    library.record_items(archive, Opening(True), items)
    return items
