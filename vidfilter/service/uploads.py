"""The calls that take a file as their body."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request

from vidfilter.service.answers import Answer, Record, takes
from vidfilter.service.intake import TheIntake
from vidfilter.service.tokens import uploader, uploader_by_url

router = APIRouter()
_FILE = takes("application/octet-stream", {"type": "string", "format": "binary"}, required=False)
_Id = Annotated[str, Query(max_length=1024, description="Your name for it, which is only text")]


async def _record(request: Request, intake: TheIntake, id: str) -> dict[str, object]:
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(415, "send the file itself as the body, as curl --data-binary does")
    with intake.admitted(intake.max_upload) as grow:
        return (await intake.scan(await intake.receive(request, grow, id))).to_dict()


@router.post(
    "/v1/scan", dependencies=[Depends(uploader)], response_model=Record, openapi_extra=_FILE
)
async def scan(request: Request, intake: TheIntake, id: _Id = "") -> Answer:
    """Scan a file, and give its record. Publish it only if its `decision` is `allow`."""
    return Answer(await _record(request, intake, id))


@router.post(
    "/v1/gate",
    dependencies=[Depends(uploader_by_url)],
    response_model=Record,
    responses={403: {"model": Record, "description": "Its decision is not `allow`"}},
    openapi_extra=_FILE,
)
async def gate(request: Request, intake: TheIntake, id: _Id = "") -> Answer:
    """The same, for pict-rs and other callers that read only the status."""
    record = await _record(request, intake, id)
    return Answer(record, 200 if record["decision"] == "allow" else 403)
