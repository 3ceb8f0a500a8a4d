"""Results with real thumbnails, and a reader of reports."""

import hashlib
import os
from base64 import b64decode
from html.parser import HTMLParser

import numpy as np

from library_fixtures import FLAGGED, record, signatures
from vidfilter.media.conversion import thumbnail, thumbnail_rgb

# Squares of 8 pixels, which any blur must wipe out.
CHECKS = np.kron(np.indices((22, 40)).sum(axis=0)[..., None] % 2, np.full((8, 8, 3), 255))
JPEG = thumbnail(CHECKS.astype(np.uint8))


def scanned(library, path, scores=FLAGGED, *, content=None, jpeg=JPEG, **fields):
    """Write a file and record it as if scanned. Return its hash."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content or os.fsencode(path))
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    jpegs = [jpeg] * len(scores) if jpeg else []
    record(library, path, sha256, scores, signatures(len(scores), 0), jpegs, **fields)
    return sha256


class Page(HTMLParser):
    """`text` holds the words inside each element that has an id, and all of them under None."""

    def __init__(self, path):
        super().__init__()
        self.source = path.read_text(encoding="utf-8")
        self.tags, self._open, self._words = [], [("", None)], {}
        self.feed(self.source)
        self.text = {id: " ".join("".join(words).split()) for id, words in self._words.items()}

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag in ("td", "th", "dd", "br"):
            self.handle_data(" ")
        if tag not in ("meta", "link", "img", "br"):
            self._open.append((tag, dict(attributes).get("id")))

    def handle_endtag(self, tag):
        assert self._open.pop()[0] == tag

    def handle_data(self, data):
        for id in {id for _, id in self._open}:
            self._words.setdefault(id, []).append(data)

    @property
    def pictures(self):
        sources = (attributes["src"] for tag, attributes in self.tags if tag == "img")
        return [thumbnail_rgb(b64decode(source.partition(",")[2])) for source in sources]
