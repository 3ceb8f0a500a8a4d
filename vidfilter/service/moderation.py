"""The calls from which a site builds its review page."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import anyio.to_thread
import cv2
import fastapi
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from vidfilter.fs.elsewhere import upload_id
from vidfilter.library import Library
from vidfilter.media.blur import UNASKED_STRENGTH, blur
from vidfilter.media.conversion import thumbnail, thumbnail_rgb
from vidfilter.operations.verdicts import judge_records, record_for
from vidfilter.results import VideoResult
from vidfilter.service.answers import KEYFRAME_FIELDS, Answer, Content, Judged, Page, takes
from vidfilter.service.intake import chunks, require_within
from vidfilter.service.tokens import moderator
from vidfilter.text import timestamp

router = APIRouter(dependencies=[Depends(moderator)])
_Sha256 = Annotated[str, fastapi.Path(pattern="^[0-9a-fA-F]{64}$")]
_Decisions = Annotated[str, Field(pattern="^((block|review|allow),?)*$")]
_MOST_VERDICT_BYTES = 1 << 16


class _Verdict(BaseModel):
    model_config = ConfigDict(extra="forbid")  # or a misspelt `by` would be lost
    verdict: Literal["explicit", "safe", "none"] | None
    by: str | None = Field(None, max_length=200)
    note: str | None = Field(None, max_length=4000)


def _is_no_number(since: str) -> str:
    """Pydantic would take 2026 or 20260301 for a Unix time."""
    if since and not re.match(r"\d{4}-", since):
        raise ValueError("write it as 2026-03-01 or 2026-03-01T14:30:00Z")
    return since


def _known(library: Library, sha256: str) -> VideoResult:
    """At a place that holds it as a file, if any does, since a failure is kept with the place."""
    if not library.knows_content(sha256 := sha256.lower()):
        raise HTTPException(404, "the library has no content with this hash")
    place = next(iter(library.places_of(sha256, 1)), None)
    return record_for(library, Path(place.path if place and not place.item else sha256), sha256)


@router.get("/v1/records", response_model=Page)
def records(
    request: Request,
    decision: Annotated[list[_Decisions], Query(default_factory=list)],
    since: Annotated[datetime | date | Literal[""], BeforeValidator(_is_no_number)] = "",
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
) -> Answer:
    """In the order in which they last changed. `decision=review` gives the review queue."""
    after = ""
    if since:
        time = datetime.fromisoformat(since.isoformat())
        after = timestamp(time.replace(tzinfo=time.tzinfo or UTC))
    decisions: Any = set(re.findall("block|review|allow", " ".join(decision)))
    with Library(request.app.state.db) as library, library.reading():
        page = [
            record.to_dict()
            for record in library.records(library.page_of_changes(after, decisions, limit))
        ]
    return Answer({"records": page, "next": page[-1]["changed_at"] if page else after})


def _keyframes(record: VideoResult) -> Iterator[dict[str, object]]:
    for part in record.parts:
        for index, keyframe in enumerate(part.keyframes):
            url = f"/v1/records/{part.content}/keyframes/{index}.jpg"
            fields = {name: getattr(keyframe, name) for name in KEYFRAME_FIELDS}
            yield fields | {"sha256": part.content, "url": url}


@router.get("/v1/records/{sha256}", response_model=Content)
def record(request: Request, sha256: _Sha256) -> Answer:
    """With its keyframes, and the `ids` of the uploads that are or hold it."""
    with Library(request.app.state.db) as library, library.reading():
        found = library.with_keyframes(_known(library, sha256))
        ids = dict.fromkeys(upload_id(place.path) for place in library.places_of(sha256.lower()))
    more = {"keyframes": list(_keyframes(found)), "ids": list(filter(None, ids))}
    return Answer(found.to_dict() | more)


@router.get(
    "/v1/records/{sha256}/keyframes/{n}.jpg",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
def keyframe(
    request: Request,
    sha256: _Sha256,
    n: Annotated[int, fastapi.Path(ge=0, lt=1 << 31)],
    clear: bool = False,
) -> Response:
    """The picture of a keyframe, counted from 0. It is blurred unless `clear` is given."""
    with Library(request.app.state.db) as library, library.reading():
        jpeg = library.thumbnail(sha256.lower(), n)
        for part in () if jpeg else _known(library, sha256).parts:  # those of its items follow
            if 0 <= n < len(part.scores):
                jpeg = library.thumbnail(part.content or "", n)
            n -= len(part.scores)
    if not jpeg:
        raise HTTPException(404, "the library has no picture of such a keyframe")
    if not clear:
        rgb = thumbnail_rgb(jpeg)
        jpeg = thumbnail(cv2.resize(blur(rgb, UNASKED_STRENGTH), rgb.shape[1::-1]))
    return Response(jpeg, headers={"Cache-Control": "no-store"}, media_type="image/jpeg")


@router.put(
    "/v1/verdicts/{sha256}",
    response_model=Judged,
    openapi_extra=takes("application/json", _Verdict.model_json_schema()),
)
async def verdict(request: Request, sha256: _Sha256) -> Answer:
    """Judge content, as `vidfilter verdict` does, and give every record that changes by it."""
    body = chunks(request, lambda size: require_within(size, _MOST_VERDICT_BYTES))
    given = _Verdict.model_validate_json(b"".join([chunk async for chunk in body]))
    return await anyio.to_thread.run_sync(_judge, request.app.state.db, sha256, given)


def _judge(db: Path, sha256: str, given: _Verdict) -> Answer:
    verdict = None if given.verdict == "none" else given.verdict
    by = (given.by or "").strip() or "moderator"  # and not the service's own login name
    with Library(db) as library:
        with library.writing_durably():
            before, named = library.latest_change(), [(_known(library, sha256), True)]
            done = judge_records(library, named, verdict, by, given.note)
            library.refresh()
            paths = library.changed_since(before)
        changed = [record.to_dict() for record in library.records(paths)]
    answer = {
        "records": changed,
        "ids": list(dict.fromkeys(record["id"] for record in changed if record["id"])),
        "left_out": done.left_out,
        "ended_bans": list(dict.fromkeys(ban.by for ban in done.overturned.values())),
    }
    return Answer(answer)
