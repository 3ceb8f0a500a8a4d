"""What the calls answer, and its types for /openapi.json."""

import json
from typing import Any, get_type_hints

from fastapi.responses import JSONResponse
from pydantic import BaseModel, create_model

from vidfilter.results import RECORD_FIELDS, Keyframe, VideoResult

KEYFRAME_FIELDS = ("shot", "start_s", "end_s", "time_s", "score", "verdict", "item", "votes")


class Answer(JSONResponse):
    def render(self, content: Any) -> bytes:
        """In ASCII, as exports are, since a scanned file's name may hold a lone surrogate."""
        return json.dumps(content).encode()


def _model(name: str, of: type, fields: tuple[str, ...], **others: Any) -> Any:
    """With the types that a class gives these fields and properties."""
    properties = {key: one.fget for key, one in vars(of).items() if isinstance(one, property)}
    types = get_type_hints(of) | {
        key: get_type_hints(getter)["return"] for key, getter in properties.items()
    }
    chosen = {field: others.get(field) or types[field] for field in fields} | others
    definitions: Any = {field: (kind, ...) for field, kind in chosen.items()}
    return create_model(name, **definitions)


Record: Any = _model(
    "Record", VideoResult, RECORD_FIELDS, path=str, keyframes=int, items=int, list=str | None
)
Frame: Any = _model("Keyframe", Keyframe, KEYFRAME_FIELDS, sha256=str | None, url=str)
Content = create_model(
    "Content", __base__=Record, keyframes=(list[Frame], ...), ids=(list[str], ...)
)


class Page(BaseModel):
    """To get the following page, or later changes, pass `next` as `since`."""

    records: list[Record]
    next: str


class Judged(BaseModel):
    """`left_out` says why an item was not judged, and `ended_bans` whose bans this has lifted."""

    records: list[Record]
    ids: list[str]
    left_out: dict[str, str]
    ended_bans: list[str | None]


class Problem(BaseModel):
    message: str


class Error(BaseModel):
    """In the shape that OpenAI's clients read."""

    error: Problem


def takes(media_type: str, schema: dict[str, Any], *, required: bool = True) -> dict[str, Any]:
    """Describes a body that a call reads itself: FastAPI would read it whole, before the token."""
    definitions = schema.pop("$defs", {})

    def inlined(part: Any) -> Any:
        if isinstance(part, dict) and "$ref" in part:
            return inlined(definitions[part["$ref"].rpartition("/")[2]])
        if isinstance(part, dict):
            return {key: inlined(value) for key, value in part.items()}
        return list(map(inlined, part)) if isinstance(part, list) else part

    content = {media_type: {"schema": inlined(schema)}}
    return {"requestBody": {"required": required, "content": content}}
