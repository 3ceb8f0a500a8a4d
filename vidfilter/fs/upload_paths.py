"""What stands in the place of a path for an upload, whose file is not kept."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

NOT_KEPT = "it is an upload, whose file is not kept"
_UPLOAD = re.compile(r"upload:[0-9a-f]{64}")
_NO_ID = "(no id)"  # no id is written so, since brackets are escaped


def upload_path(sha256: str, id: str | None) -> Path:
    """As in `upload:<sha256>/<id>`. The id is escaped, so that it is one name whatever it holds."""
    name = re.sub(r"^\.", "%2E", quote(id, safe=" @:+=,", errors="replace")) if id else _NO_ID
    return Path(f"upload:{sha256}/{name}")


def is_upload(path: str | os.PathLike[str]) -> bool:
    """The path of a file is absolute, so it is never taken for one."""
    return bool(_UPLOAD.match(os.fspath(path)))


def upload_id(path: str | Path) -> str | None:
    if not is_upload(path) or (name := Path(path).name) == _NO_ID:
        return None
    return unquote(name)
