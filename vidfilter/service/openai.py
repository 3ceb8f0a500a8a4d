"""The call that answers as OpenAI's moderation does."""

import asyncio
import base64
import uuid
from typing import Literal

import anyio.to_thread
from fastapi import APIRouter, Depends, HTTPException, Request
from pydantic import BaseModel, Field, ValidationError

from vidfilter.scan.given import Upload
from vidfilter.service.answers import Answer, takes
from vidfilter.service.intake import TheIntake, require_within
from vidfilter.service.tokens import uploader

router = APIRouter(dependencies=[Depends(uploader)])
_CATEGORIES = (
    *("harassment", "harassment/threatening", "hate", "hate/threatening", "illicit"),
    *("illicit/violent", "self-harm", "self-harm/instructions", "self-harm/intent", "sexual"),
    *("sexual/minors", "violence", "violence/graphic"),
)
_MOST_BYTES, _MOST_PICTURES, _ENVELOPE_BYTES = 48 << 20, 16, 1 << 12
_DATA_URL = r"^data:[^,]*;base64,(?:X{4}|\r?\n)*(?:X{2}==|X{3}=)?(?:\r?\n)?$"
_DECODING = anyio.CapacityLimiter(1)  # it takes several times a body's size


class _Url(BaseModel):
    url: str = Field(pattern=_DATA_URL.replace("X", "[A-Za-z0-9+/]"))


class _Picture(BaseModel):
    type: Literal["image_url"]
    image_url: _Url


class _Question(BaseModel):
    input: list[_Picture] = Field(min_length=1, max_length=_MOST_PICTURES)


def _pictures(body: Upload, most_bytes: int) -> list[Upload]:
    try:
        with body.locator.open() as source:
            question = _Question.model_validate_json(source.read_at(0, source.size))
    except ValidationError:
        raise HTTPException(
            400,
            f"input must list 1 to {_MOST_PICTURES} parts of the type image_url, each with a data:"
            " URL in Base64; vidfilter examines no text, and fetches nothing",
        ) from None
    finally:
        body.discard()
    pictures = [base64.b64decode(one.image_url.url.partition(",")[2]) for one in question.input]
    require_within(max(map(len, pictures)), most_bytes)
    return [Upload([picture]) for picture in pictures]


@router.post(
    "/v1/moderations", openapi_extra=takes("application/json", _Question.model_json_schema())
)
async def moderations(request: Request, intake: TheIntake) -> Answer:
    """One result for all the pictures, as OpenAI gives. It is flagged unless each is allowed."""
    with intake.admitted(min(_MOST_BYTES, 2 * intake.max_upload + _ENVELOPE_BYTES)) as grow:
        body = await intake.receive(request, grow)
        uploads = await anyio.to_thread.run_sync(
            _pictures, body, intake.max_upload, limiter=_DECODING
        )
        records = await asyncio.gather(*map(intake.scan, uploads))
    flagged = any(record.decision != "allow" for record in records)
    # Callers that read the score and not the flag must come to the same answer.
    peaks = [record.peak or 0.0 for record in records if record.reason == "score"]
    score = 1.0 if flagged else max(peaks, default=0.0)
    result = {
        "flagged": flagged,
        "categories": dict.fromkeys(_CATEGORIES, False) | {"sexual": flagged},
        "category_scores": dict.fromkeys(_CATEGORIES, 0.0) | {"sexual": score},
        "category_applied_input_types": {
            category: ["image"] * (category == "sexual") for category in _CATEGORIES
        },
    }
    return Answer({"id": f"modr-{uuid.uuid4().hex}", "model": "vidfilter", "results": [result]})
