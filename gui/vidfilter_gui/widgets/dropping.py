"""Files that are dropped on a widget."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from PyQt5.QtCore import QMimeData, Qt


def local_paths(data: QMimeData) -> list[Path]:
    """Decoded from the URLs' bytes, since a name need not be UTF-8."""
    urls = [url for url in data.urls() if url.isLocalFile()]
    if os.name == "nt":
        return [Path(url.toLocalFile()) for url in urls]
    return [
        Path(os.fsdecode(unquote_to_bytes(urlsplit(url.toEncoded().data()).path))) for url in urls
    ]


def accept_copy(event: Any) -> None:
    """Never a move, after which the source would delete the files."""
    if event.possibleActions() & Qt.DropAction.CopyAction:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
