"""What stands in the place of a path for an upload, an object at a URL, and an absent exhibit.

The path of a file is absolute, so it is never taken for one of these.
"""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

from vidfilter.errors import VidfilterError

_UPLOAD = re.compile(r"upload:[0-9a-f]{64}")
_EXHIBIT = "exhibit:"
_NO_ID = "(no id)"  # no id is written so, since brackets are escaped
_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+]+):(?://|[/\\])(.*)", re.DOTALL)
_CREDENTIALS = re.compile(r"\w+:/+[^/]*:[^@]*@|https?:/+([^/]*@|.*\?)", re.IGNORECASE)
# A key may have these between its slashes, and a path may not. Each gets a "%" before it.
_ODD_NAME = re.compile(r"%*\.{0,2}")
_BACKSLASH = "\uf05c"  # in a name on Windows, as Cygwin writes it


def why_elsewhere(path: str | os.PathLike[str]) -> str | None:
    """Why it is no file on a disk, unless it is one."""
    if is_upload(path):
        return "it is an upload, whose file is not kept"
    if os.fspath(path).startswith(_EXHIBIT):
        return "another exhibit has taken its place; scan it again with --exhibit"
    return "it lies at a URL, which only `scan` and `filter` read" if is_url(path) else None


def absent_exhibit(name: str, *file: str) -> Path:
    return Path(f"{_EXHIBIT}{name}", *file)


def upload_path(sha256: str, id: str | None) -> Path:
    """As in `upload:<sha256>/<id>`. The id is escaped, so that it is one name whatever it holds."""
    name = re.sub(r"^\.", "%2E", quote(id, safe=" @:+=,", errors="replace")) if id else _NO_ID
    return Path(f"upload:{sha256}/{name}")


def is_upload(path: str | os.PathLike[str]) -> bool:
    return bool(_UPLOAD.match(os.fspath(path)))


def upload_id(path: str | Path) -> str | None:
    if not is_upload(path) or (name := Path(path).name) == _NO_ID:
        return None
    return unquote(name)


def is_url(path: str | os.PathLike[str]) -> bool:
    return bool(_URL.match(os.fspath(path)))


def place_of(text: str) -> Path:
    """The path for what a user has typed, as in `s3:/bucket/key` for a URL."""
    if not (url := _URL.match(text)):
        return Path(text)
    scheme, rest = url[1].lower(), url[2]
    if "://" not in text and os.path.lexists(f"{url[1]}:"):  # a folder whose name ends in a colon
        return Path(text).absolute()
    if scheme in ("file", "local"):
        return Path(re.sub(r"^/(?=[a-zA-Z]:)", "", rest) if "://" in text else f"/{rest}")
    if _CREDENTIALS.match(text):
        raise VidfilterError(
            f"this {scheme} URL may hold a password or a signature, which would be recorded;"
            " give credentials in the environment, or in fsspec's configuration"
        )
    return under(Path(f"{scheme}:"), rest.rstrip("/")) if "://" in text else Path(text)


def under(folder: Path, key: str) -> Path:
    """The path for a key in a folder, out of which no key leads."""
    names = ("%" * bool(_ODD_NAME.fullmatch(name)) + name for name in key.split("/"))
    return Path("/".join([str(folder), *(name.replace(os.sep, _BACKSLASH) for name in names)]))


def path_text(path: str | Path) -> str:
    """As records show it: a URL is written in the usual way."""
    if not (url := _URL.match(text := str(path))):
        return text
    names = (name[bool(_ODD_NAME.fullmatch(name)) :] for name in Path(text).parts[1:])
    return f"{url[1]}://" + "/".join(names).replace(_BACKSLASH, os.sep)
