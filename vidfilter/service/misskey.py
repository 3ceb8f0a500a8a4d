"""The call that answers as Misskey's sensitive-detector does.

Misskey takes an error, a timeout or too few results for "not sensitive". So this answers 200 in
time whatever happens, and holds each picture that it does not know to be allowed.
"""

import asyncio
from contextlib import ExitStack, suppress

from fastapi import APIRouter, Depends, HTTPException, Request
from python_multipart.multipart import MultipartParser, parse_options_header

from vidfilter.fs.log import report_error
from vidfilter.service.answers import Answer, takes
from vidfilter.service.intake import Intake, TheIntake, chunks
from vidfilter.service.tokens import uploader

router = APIRouter(dependencies=[Depends(uploader)])
_CLASSES = ("Drawing", "Hentai", "Neutral", "Porn", "Sexy")
_ANSWER_WITHIN_S = 30  # half of Misskey's default timeout
_MOST_BYTES, _MOST_PICTURES = 16 << 20, 64  # it sends four, of 299 pixels a side
_MOST_PARTS = 10_000
_FORM = takes("multipart/form-data", {"description": "A picture in each part"}, required=False)
_scanning: set[asyncio.Task[bool]] = set()  # the loop does not keep a task that is late


async def _parts(request: Request, intake: Intake, deadline: float) -> list[bytearray | None]:
    """None for each that there is no room for. All are counted, since each needs a result."""
    parts: list[bytearray | None] = []
    room, ended = 0, list[bool]()

    def begin() -> None:
        if len(parts) == _MOST_PARTS:
            raise ValueError
        parts.append(bytearray() if room > 0 and len(parts) < _MOST_PICTURES else None)

    def add(data: bytes, start: int, end: int) -> None:
        nonlocal room
        if (part := parts[-1]) is not None:
            part += data[start:end]
            room -= end - start
            if room < 0 or len(part) > intake.max_upload:
                parts[-1], room = None, room + len(part)

    with ExitStack() as place, suppress(HTTPException, TimeoutError, ValueError):
        with suppress(HTTPException):
            place.enter_context(intake.admitted(_MOST_BYTES))
            room = _MOST_BYTES
        parser = MultipartParser(
            parse_options_header(request.headers.get("content-type"))[1].get(b"boundary", b"-"),
            {"on_part_begin": begin, "on_part_data": add, "on_end": lambda: ended.append(True)},
        )
        async with asyncio.timeout_at(deadline):
            async for chunk in chunks(request, lambda size: None):
                parser.write(chunk)
    return parts if ended and parts else [None] * max(len(parts), _MOST_PICTURES)


async def _is_allowed(intake: Intake, picture: bytearray | None) -> bool:
    try:
        if picture is None:
            raise HTTPException(413)
        with intake.admitted(_MOST_BYTES):
            upload = await intake.upload(iter([bytes(picture)]))
            return (await intake.scan(upload)).decision == "allow"
    except Exception as error:
        intake.refused.labels("held for Misskey").inc()
        if not isinstance(error, HTTPException):
            report_error(error)
        return False


@router.post("/v1/detect-images", openapi_extra=_FORM)
async def detect_images(request: Request, intake: TheIntake) -> Answer:
    """For each part, a `Neutral` of 1 if it is allowed, and else a `Porn` of 1."""
    loop = asyncio.get_running_loop()
    deadline = loop.time() + _ANSWER_WITHIN_S
    parts = await _parts(request, intake, deadline)
    tasks = [loop.create_task(_is_allowed(intake, part)) for part in parts[:_MOST_PICTURES]]
    for task in tasks:
        _scanning.add(task)
        task.add_done_callback(_scanning.discard)
    await asyncio.wait(tasks, timeout=deadline - loop.time())
    results = [_result("Neutral" if task.done() and task.result() else "Porn") for task in tasks]
    results += [_result("Porn")] * (len(parts) - len(tasks))
    return Answer({"success": True, "result": {"results": results}})


def _result(likeliest: str) -> dict[str, object]:
    classes = sorted(_CLASSES, key=likeliest.__ne__)
    predictions = [{"className": one, "probability": float(one == likeliest)} for one in classes]
    return {"success": True, "predictions": predictions}
