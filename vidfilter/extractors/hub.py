"""Downloads from the Hugging Face hub: the only code that uses the network."""

import logging
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import BinaryIO, TypeVar

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # the client reads it during its import

import huggingface_hub
from huggingface_hub import constants, errors
from huggingface_hub.utils import build_hf_headers

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import ModelError, VidfilterError

_TIMEOUT_S = 30
# Each wait is twice the last: 7 s in all, or 2 minutes once there is something to lose.
_RETRIES, _RETRIES_WHEN_BEGUN = 3, 7

T = TypeVar("T")


def latest_files(repository: str) -> tuple[str, dict[str, int]]:
    """A repository's latest revision, and its files with their sizes, 0 where none is given."""
    ask = partial(huggingface_hub.HfApi().model_info, files_metadata=True, timeout=_TIMEOUT_S)
    info = _retried(repository, partial(ask, repository))
    return info.sha or "main", {file.rfilename: file.size or 0 for file in info.siblings or ()}


def download(
    repository: str, revision: str, name: str, folder: Path, on_bytes: Callable[[int], None]
) -> None:
    """Fetch one file into `folder`. `on_bytes` gets each change in its size, and may raise.

    The client's own download gives up at a 503, and its newer releases then delete what they had.
    """
    url = huggingface_hub.hf_hub_url(repository, name, revision=revision)
    (folder / name).parent.mkdir(exist_ok=True)
    with (folder / name).open("wb") as stream:
        _retried(repository, partial(_fetch_rest, url, stream, on_bytes), stream.tell)


def _fetch_rest(url: str, stream: BinaryIO, on_bytes: Callable[[int], None]) -> None:
    headers = build_hf_headers() | {"Accept-Encoding": "identity"}
    if done := stream.tell():
        headers["Range"] = f"bytes={done}-"
    session, timeout = huggingface_hub.get_session(), constants.HF_HUB_DOWNLOAD_TIMEOUT
    with session.stream("GET", url, headers=headers, timeout=timeout) as response:
        huggingface_hub.hf_raise_for_status(response)
        if response.status_code != 206:  # the whole file, from a server that cannot resume
            stream.truncate(stream.seek(0))
            on_bytes(-done)
        for piece in response.iter_bytes():
            on_bytes(stream.write(piece))


def _retried(repository: str, attempt: Callable[[], T], done: Callable[[], int] = int) -> T:
    """An attempt that gets further than any before it starts the count of retries again."""
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    retries = furthest = 0
    while True:
        try:
            return attempt()
        except Exception as error:  # the client's HTTP library, and so its errors, vary by release
            if isinstance(error, VidfilterError) or getattr(error, "errno", None):
                raise  # a stop, or the disk
            if done() > furthest:
                retries, furthest = 0, done()
            if not _may_pass(error) or retries == (_RETRIES_WHEN_BEGUN if furthest else _RETRIES):
                message = f"the download from {repository} failed: {_cause(error)}"
                raise ModelError(message) from error
        for _ in range(2**retries):
            checkpoint()
            time.sleep(1)
        retries += 1


def _may_pass(error: Exception) -> bool:
    if isinstance(error, errors.HfHubHTTPError):
        return error.response.status_code in (408, 429) or error.response.status_code >= 500
    return not isinstance(error, errors.HFValidationError | errors.OfflineModeIsEnabled)


def _cause(error: BaseException) -> str:
    if isinstance(error, errors.GatedRepoError):
        return "it is gated; accept its terms on huggingface.co, and set HF_TOKEN to your token"
    if isinstance(error, errors.HFValidationError | errors.RepositoryNotFoundError):
        return "the hub has no public model of that name; a private one needs HF_TOKEN"
    if isinstance(error, errors.HfHubHTTPError):
        return f"the hub refused the request (HTTP {error.response.status_code})"
    detail = str(error).partition("\n")[0] or type(error).__name__
    return f"the hub is out of reach, or the connection was cut ({detail})"
