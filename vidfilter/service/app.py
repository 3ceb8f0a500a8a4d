"""The application: its calls, health and metrics, and one shape for every refusal."""

from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CollectorRegistry, Gauge, ProcessCollector, generate_latest
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from vidfilter.errors import VidfilterError
from vidfilter.fs.log import report_error
from vidfilter.library import Library
from vidfilter.rules import Decision
from vidfilter.scan.scanner import UploadScanner
from vidfilter.service import misskey, moderation, openai, uploads
from vidfilter.service.answers import Answer, Error
from vidfilter.service.intake import Intake
from vidfilter.service.tokens import Tokens, moderator

# Newer FastAPI would pass requests, with their tokens, to any OpenTelemetry that is set up.
_NO_TELEMETRY: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)


def make_app(db: Path, scanner: UploadScanner, tokens: Tokens, max_upload: int) -> FastAPI:
    app = FastAPI(
        title="vidfilter",
        version=version("vidfilter"),
        docs_url=None,  # these two pages load scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
        responses={"4XX": {"model": Error}, 503: {"model": Error}},
        telemetry=_NO_TELEMETRY,
    )
    ProcessCollector(registry=(registry := CollectorRegistry()))
    stored = Gauge("vidfilter_records", "Records in the library", ["decision"], registry=registry)
    intake = Intake(scanner, max_upload, registry)
    app.state.db, app.state.tokens, app.state.intake = db, tokens, intake
    for module in (uploads, openai, misskey, moderation):
        app.include_router(module.router)

    @app.get("/healthz")
    async def health() -> Answer:
        """200 once the workers are warm, and 503 until then."""
        if not scanner.warm_up().done():
            return Answer({"error": {"message": "the workers are starting"}}, 503)
        return Answer({"status": "ok"})

    @app.get("/metrics", dependencies=[Depends(moderator)], response_class=Response)
    def metrics() -> Response:
        """For Prometheus."""
        with Library(db) as library:
            counts = library.count_decisions()
        for decision in get_args(Decision):
            stored.labels(decision).set(counts[decision])
        return Response(generate_latest(registry), media_type="text/plain; version=0.0.4")

    async def refuse(request: Request, error: Exception) -> Answer:
        status, message, headers = 503, "it cannot be done now; the service's log says why", None
        if isinstance(error, HTTPException):
            status, message, headers = error.status_code, error.detail, error.headers
        elif isinstance(error, RequestValidationError | ValidationError):
            first = error.errors()[0]
            status, message = (
                400,
                f"{' '.join(map(str, first['loc'][:2])) or 'body'}: {first['msg']}",
            )
        else:
            report_error(error)
        intake.refused.labels(status).inc()
        return Answer({"error": {"message": message}}, status, headers)

    for kind in (HTTPException, RequestValidationError, ValidationError, VidfilterError):
        app.add_exception_handler(kind, refuse)
    return app
