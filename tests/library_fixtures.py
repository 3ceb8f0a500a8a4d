"""Libraries filled directly, for tests that need results but no decoding."""

import hashlib
from contextlib import suppress

import numpy as np

from vidfilter.extractors.embedding import EMBEDDER
from vidfilter.extractors.protocol import VECTOR_TYPE
from vidfilter.extractors.signature import SIGNATURE
from vidfilter.fs.files import Stamp
from vidfilter.library.verdicts import Change
from vidfilter.results import Analysis, KeyframePosition, ReadSettings
from vidfilter.scan.library_rule import rule_for, set_rule
from vidfilter.scorers.starter import Starter

FLAGGED, REVIEW, CLEAN = (0.9, 0.8), (0.9, 0.1), (0.1, 0.1)
STARTER = Starter()


def signatures(count, seed, *, explicit=False):
    """Unit vectors of two kinds that are easy to tell apart."""
    vectors = np.random.default_rng(seed).random((count, SIGNATURE.size))
    vectors[:, : SIGNATURE.size // 2] *= 3 if explicit else 1
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(VECTOR_TYPE)


def thumbnail(sha256):
    return f"picture of {sha256[::-1]}".encode()


def stock(library, path, scores=FLAGGED, *, content=None, vectors=None, span=2.0, **scan):
    """Write a file and record it as if scanned, with `model` and `rule`. Return its hash."""
    if not path.is_symlink():
        with suppress(FileExistsError):
            path.parent.mkdir(parents=True)
        path.write_bytes(content or b"video " + hashlib.md5(bytes(path)).digest())
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    if vectors is None:
        vectors = signatures(len(scores), int(sha256[:8], 16))
    pictures = [thumbnail(sha256)] * len(scores)
    record(library, path, sha256, scores, vectors, pictures, span=span, **scan)
    return sha256


def record(library, path, sha256, scores, vectors, thumbnails, *, span=2.0, is_file=True, **fields):
    """Record content at a path. `fields` are an Analysis's, or `model`, `rule` and `stamp`.

    The model and any rule become the library's.
    """
    model, rule = fields.pop("model", STARTER), fields.pop("rule", None)
    stamp = fields.pop("stamp", None) or Stamp.of(path)
    analysis = Analysis(
        **{"status": "ok" if len(scores) else "no_video", **fields},
        duration_s=span * len(scores),
        frames=len(scores),
        keyframes=[
            KeyframePosition(i, i * span, (i + 1) * span, i, (i + 0.5) * span)
            for i in range(len(scores))
        ],
        thumbnails=thumbnails,
        outputs={model.fingerprint: scores, SIGNATURE.key: np.asarray(vectors, VECTOR_TYPE)},
    )
    set_rule(library, model, rule or rule_for(library, model))
    with library.writing():
        library.record_analysis(path, sha256, analysis, ReadSettings(), library.model().id)
        if is_file:
            library.record_file(path, stamp, sha256)


def embed(library, sha256, *, explicit):
    """Give a recorded video made-up embeddings, of two kinds that are easy to tell apart."""
    keyframes = library.keyframe_ids(library.find_reading(sha256, ReadSettings(), None).id)
    vectors = np.random.default_rng(int(sha256[:8], 16)).normal(size=(len(keyframes), 768))
    vectors[:, :100] += 3 * explicit
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    library.record_vectors(EMBEDDER.key, keyframes, vectors)


def judge_keyframe(library, sha256, keyframe, verdict, **who):
    return library.give([Change(sha256, verdict, keyframe.time_s)], **who)


def by_path(library, field):
    return {result.path: getattr(result, field) for result in library.records(keyframes=True)}


def contents(folder):
    """The bytes of every file under a folder, by relative path."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
