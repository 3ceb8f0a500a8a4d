"""Libraries filled directly, for tests that need results but no decoding."""

import hashlib
from contextlib import suppress

import numpy as np

from vidfilter.extractors.signature import SIGNATURE_LENGTH
from vidfilter.fs.files import Stamp
from vidfilter.library import lookup, recording
from vidfilter.results import SIGNATURE_TYPE, Analysis, Keyframe, Reading, VideoResult
from vidfilter.rules import Rule
from vidfilter.scan.model_choice import make_current
from vidfilter.scorers.starter import Starter

FLAGGED, REVIEW, CLEAN = (0.9, 0.8), (0.9, 0.1), (0.1, 0.1)
STARTER = Starter()


def signatures(count, seed, *, explicit=False):
    """Unit vectors of two kinds that are easy to tell apart."""
    vectors = np.random.default_rng(seed).random((count, SIGNATURE_LENGTH))
    vectors[:, : SIGNATURE_LENGTH // 2] *= 3 if explicit else 1
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(SIGNATURE_TYPE)


def thumbnail(sha256):
    return f"picture of {sha256[::-1]}".encode()


def stock(library, path, scores=FLAGGED, *, content=None, vectors=None, span=2.0, **scan):
    """Write a file and record it as if scanned, with `model` and `rule`. Return its hash."""
    model, rule = scan.get("model", STARTER), scan.get("rule", Rule(0.4))
    if not path.is_symlink():
        with suppress(FileExistsError):
            path.parent.mkdir(parents=True)
        path.write_bytes(content or b"video " + hashlib.md5(bytes(path)).digest())
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    if vectors is None:
        vectors = signatures(len(scores), int(sha256[:8], 16))
    keyframes = [
        Keyframe(i, i * span, (i + 1) * span, i, (i + 0.5) * span, score)
        for i, score in enumerate(scores)
    ]
    status = "ok" if keyframes else "no_video"
    result = VideoResult(
        path=path, sha256=sha256, status=status, model=model.name, rule=rule, keyframes=keyframes
    )
    analysis = Analysis(result, [v.tobytes() for v in vectors], [thumbnail(sha256)] * len(scores))
    recording.record_analysis(library, analysis, Reading(), make_current(library, model))
    recording.record_file(library, path, Stamp.of(path), sha256)
    return sha256


def by_path(library, field):
    return {result.path: getattr(result, field) for result in lookup.all_results(library)}


def contents(folder):
    """The bytes of every file under a folder, by relative path."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
