"""SigLIP 2, which gives pictures and texts unit vectors that are close if they mean alike."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from vidfilter.errors import ModelError
from vidfilter.extractors import onnx_runtime, store
from vidfilter.extractors.protocol import VECTOR_TYPE, Extractor
from vidfilter.text import printable

NAME = "siglip2"
REPOSITORY = "google/siglip2-base-patch16-224"
REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
# Size and SHA-256. The shipped graphs refer to their weights by offset in the second file.
MAKERS_FILES = {
    "tokenizer.json": (
        34_363_039,
        "cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322",
    ),
    "model.safetensors": (
        1_500_800_904,
        "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
    ),
}
DOWNLOAD_BYTES = sum(size for size, _ in MAKERS_FILES.values())
INSTALLED_BYTES = DOWNLOAD_BYTES + 130_000_000
_VISION, _VISION_INT8, _TEXT = _GRAPHS = "vision.onnx", "vision_int8.onnx", "text.onnx"
_SIDE, _TOKENS = 224, 64


class Embedder(Extractor):
    """Every method but the constructor needs the model installed."""

    name, version, size = NAME, "1", 768

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads

    def extract(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        """By way of their thumbnails, so that a scan agrees with `vidfilter embed`."""
        from vidfilter.media.conversion import thumbnail

        return self.from_thumbnails(map(thumbnail, pictures))

    def from_thumbnails(self, jpegs: Iterable[bytes]) -> np.ndarray:
        """(N, 768) unit vectors of stored thumbnails."""
        from PIL import Image

        from vidfilter.media.conversion import thumbnail_rgb

        session, vectors = _vision(_folder(), self.threads), []
        for jpeg in jpegs:  # one at a time, since batches are no faster on a CPU
            picture = Image.fromarray(thumbnail_rgb(jpeg))
            squashed = picture.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
            vectors.append(session.run(None, {"input": np.asarray(squashed)})[0])
        return np.array(vectors, VECTOR_TYPE).reshape(-1, self.size)

    def embed_text(self, text: str) -> np.ndarray:
        """The (768,) float32 unit vector of a description, of which 63 tokens are read."""
        tokenizer, session = _text(_folder(), self.threads)
        tokens = tokenizer.encode(printable(" ".join(text.lower().split()))).ids
        return np.asarray(session.run(None, {"input": np.array(tokens, np.int64)})[0][0])


EMBEDDER = Embedder()


def is_installed() -> bool:
    folder = store.models_folder() / NAME
    try:
        whole = all((folder / name).stat().st_size == n for name, (n, _) in MAKERS_FILES.items())
        return whole and all((folder / graph).is_file() for graph in _GRAPHS)
    except OSError:
        return False


def require_installed() -> None:
    if not is_installed():
        raise ModelError(
            f"the embedder is not installed in {store.models_folder()}; run `vidfilter embed`"
        )


def install(source: Path | None = None, on_progress: store.OnProgress | None = None) -> None:
    """Fetch the makers' files from the hub, or copy them from the folder `source`."""
    # Installing replaces the folder, which may be the user's own copy of the makers' repository.
    old = store.models_folder() / NAME
    if others := {path.name for path in old.glob("[!.]*")} - {*MAKERS_FILES, *_GRAPHS}:
        raise ModelError(
            f"{old} holds {min(others)}, which is not the embedder's; move that folder away, "
            "or set VIDFILTER_MODELS to another"
        )
    on_bytes = store.byte_counter(DOWNLOAD_BYTES, on_progress)
    with store.installing(NAME, INSTALLED_BYTES) as folder:
        for name, (_, sha256) in MAKERS_FILES.items():
            if source is None:
                from vidfilter.extractors import hub

                hub.download(REPOSITORY, REVISION, name, folder, on_bytes)
            elif (source / name).is_file():
                store.copy_file(source / name, folder / name, on_bytes)
            else:
                raise ModelError(
                    f"{source} must hold {' and '.join(MAKERS_FILES)} "
                    f"from https://huggingface.co/{REPOSITORY}"
                )
            with (folder / name).open("rb") as stream:
                if hashlib.file_digest(stream, "sha256").hexdigest() != sha256:
                    origin = source / name if source else f"the downloaded {name}"
                    raise ModelError(f"{origin} is damaged, or is not from {REPOSITORY}")
        for graph in _GRAPHS:
            shipped = files("vidfilter_models").joinpath(f"{NAME}_{graph}")
            (folder / graph).write_bytes(shipped.read_bytes())
        onnx_runtime.fold_constants(folder / _VISION_INT8)


def _folder() -> Path:
    require_installed()
    return store.models_folder() / NAME


def _open(graph: Path, **options: Any) -> Any:
    try:
        return onnx_runtime.open_session(graph, **options)
    except ImportError:
        raise
    except Exception as error:  # the runtime's errors share no other base
        raise ModelError(
            f"cannot load {graph}; run `vidfilter models remove {NAME}`, then `vidfilter embed`"
            f" ({error})"
        ) from error


@cache
def _vision(folder: Path, threads: int) -> Any:
    if onnx_runtime.gpu_providers():
        session = _open(folder / _VISION, threads=threads, gpu=True)
        if onnx_runtime.is_on_gpu(session):
            return session
    return _open(folder / _VISION_INT8, threads=threads)


@cache
def _text(folder: Path, threads: int) -> tuple[Any, Any]:
    """On the CPU the runtime maps the weights, so it reads only the token table's rows in use."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8"))
    tokenizer.enable_truncation(_TOKENS)
    tokenizer.enable_padding(length=_TOKENS, pad_id=0, pad_token="<pad>")
    return tokenizer, _open(folder / _TEXT, threads=threads)
