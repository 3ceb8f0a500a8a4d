"""Downloads from the Hugging Face hub: the only code that uses the network."""

import errno
import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

# The client reads these during its import. Its Xet transfers keep a cache and logs of their own,
# and cannot be stopped from a progress callback.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_XET"] = "1"

import huggingface_hub
from huggingface_hub import errors
from tqdm import tqdm

from vidfilter.errors import ModelError, VidfilterError

_TIMEOUT_S = 30


def latest_files(repository: str) -> tuple[str, dict[str, int]]:
    """A repository's latest revision, and its files with their sizes, 0 where none is given."""
    with _explained(repository):
        info = huggingface_hub.HfApi().model_info(
            repository, files_metadata=True, timeout=_TIMEOUT_S
        )
    return info.sha or "main", {file.rfilename: file.size or 0 for file in info.siblings or ()}


def download(
    repository: str, revision: str, name: str, folder: Path, on_bytes: Callable[[int], None]
) -> None:
    """Fetch one file into `folder`. `on_bytes` gets the size of each piece, and may raise."""

    class Reporter(tqdm):
        def __init__(self, **options: object) -> None:
            super().__init__(disable=True)

        def update(self, n: float | None = 1) -> None:
            on_bytes(int(n or 0))

    with _explained(repository):
        huggingface_hub.hf_hub_download(
            repository, name, revision=revision, local_dir=folder, tqdm_class=Reporter
        )
    shutil.rmtree(folder / ".cache", ignore_errors=True)


@contextmanager
def _explained(repository: str) -> Iterator[None]:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        yield
    except VidfilterError:
        raise
    except Exception as error:  # the client's HTTP library, and so its errors, change by release
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES):
            raise
        raise ModelError(f"the download from {repository} failed: {_cause(error)}") from error


def _cause(error: BaseException) -> str:
    if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, errors.GatedRepoError):
        return "it is gated; accept its terms on huggingface.co, and set HF_TOKEN to your token"
    if isinstance(error, errors.HFValidationError | errors.RepositoryNotFoundError):
        return "the hub has no public model of that name; a private one needs HF_TOKEN"
    if isinstance(error, errors.HfHubHTTPError):
        return f"the hub refused the request (HTTP {error.response.status_code})"
    detail = str(error).partition("\n")[0] or type(error).__name__
    return f"the hub is out of reach, or the connection was cut ({detail})"
