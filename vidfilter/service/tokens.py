"""The two tokens: where they come from, and which calls each may make."""

import os
import re
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple

from fastapi import Depends, HTTPException, Request
from fastapi.security import APIKeyQuery, HTTPAuthorizationCredentials, HTTPBearer

from vidfilter.errors import VidfilterError
from vidfilter.fs.private import create_private_file, make_private

NAMES = ("VIDFILTER_UPLOAD_TOKEN", "VIDFILTER_MODERATOR_TOKEN")
_LINE = re.compile(r"^\s*(?:export\s+)?(\w+)[ \t]*=(.*?)(?:[ \t]#.*)?$", re.MULTILINE)
_TOKEN = re.compile(r"[\w.~+/=-]+", re.ASCII)  # what a header may hold, and a shell leaves alone
_Header = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
_Query = Annotated[str | None, Depends(APIKeyQuery(name="token", auto_error=False))]


class Tokens(NamedTuple):
    upload: str
    moderator: str
    file: Path | None = None  # unless the environment gave both


def load_tokens(library: Path) -> Tokens:
    """From the environment, else from a file beside the library, which gains any that it lacks."""
    tokens, file = {name: os.environ.get(name, "").strip() for name in NAMES}, None
    if missing := [name for name in NAMES if not tokens[name]]:
        file = Path(f"{library}-tokens")
        with suppress(FileExistsError):
            create_private_file(file)
        make_private(file)
        text = file.read_text(encoding="utf-8-sig", errors="replace")
        stored = {name: value.strip().strip("\"'") for name, value in _LINE.findall(text)}
        tokens |= {name: stored.get(name) or secrets.token_hex(24) for name in missing}
        if lines := [f"{name}={tokens[name]}\n" for name in missing if not stored.get(name)]:
            with file.open("a", encoding="utf-8") as stream:
                stream.writelines(["\n" * (text[-1:] not in ("", "\n")), *lines])
    for name, token in tokens.items():
        if name in missing and not _TOKEN.fullmatch(token):
            raise VidfilterError(f"{name} in {file} may hold only letters, digits and -._~+/=")
        if not (token.isascii() and token.isprintable()):
            raise VidfilterError(f"{name} must be plain ASCII, or no client could send it")
    if tokens[NAMES[0]] == tokens[NAMES[1]]:
        raise VidfilterError(f"{' and '.join(NAMES)} must differ, or an uploader could moderate")
    return Tokens(tokens[NAMES[0]], tokens[NAMES[1]], file)


def _is(given: str | None, token: str) -> bool:
    return secrets.compare_digest((given or "").encode(), token.encode())


async def uploader(request: Request, header: _Header) -> None:
    tokens, given = request.app.state.tokens, header.credentials if header else None
    if not (_is(given, tokens.upload) or _is(given, tokens.moderator)):
        advice = "send a valid token, as in the header Authorization: Bearer TOKEN"
        raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})


async def uploader_by_url(request: Request, header: _Header, query: _Query) -> None:
    """Never the moderator's token, since URLs end up in other programs' logs."""
    if not _is(query, request.app.state.tokens.upload):
        await uploader(request, header)


async def moderator(request: Request, header: _Header) -> None:
    await uploader(request, header)
    if not (header and _is(header.credentials, request.app.state.tokens.moderator)):
        raise HTTPException(403, "this call needs the moderator's token")
