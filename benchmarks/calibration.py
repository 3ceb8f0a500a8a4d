"""Whether `calibrate` keeps its miss rate on unseen videos, over many draws, on harmless stand-ins.

    python benchmarks/calibration.py DATA [--cache DIR] [--draws N]

Each draw gives verdicts to a library and runs the product's own `calibrate`. The miss rate is that
of the positive files that got no verdict. Needs the embedder (`vidfilter embed`). Exits 1 if a mean
rate is more than two standard errors above its promise.
"""

import argparse
import hashlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from learning_curves import SETS, load

from vidfilter.extractors.embedding import EMBEDDER
from vidfilter.extractors.signature import SIGNATURE, shipped_encoder
from vidfilter.fs.files import Stamp
from vidfilter.library import Library
from vidfilter.operations import learning, spot_check
from vidfilter.operations.calibration import calibrate
from vidfilter.operations.rescoring import rescore
from vidfilter.results import Analysis, KeyframePosition, ReadSettings
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import set_rule
from vidfilter.scorers.starter import Starter
from vidfilter.scorers.svm import SvmModel
from vidfilter.training.conformal import highest_threshold

DESCRIPTIONS = {"basketball": "people playing basketball", "badminton": "a badminton player"}
JUDGED = {0.05: 19, 0.1: 19, 0.2: 14}  # of each class, for each share of misses
FLAGGED_SHARE = 0.6  # of the positive files, by the fixed model
REPEATS, SPOT_CHECK = 6, 150
Starter.review_threshold = SvmModel.review_threshold = 1.0  # so that no default caps the result


class StandIn:
    """A task's files, with the scores of a fixed model: their likeness to a description."""

    def __init__(self, data: Path, task: str, cache: Path) -> None:
        self.embeddings, paths = load(data, task, EMBEDDER, cache)
        self.signatures, _ = load(data, task, shipped_encoder(), cache)
        names, self.files = np.unique(paths, return_inverse=True)
        self.positive = np.char.startswith(names, SETS[task][0])
        cosines = self.embeddings.astype(float) @ EMBEDDER.embed_text(DESCRIPTIONS[task])
        self.scores = (cosines - cosines.min()) / np.ptp(cosines)
        peaks = [self.scores[self.files == file].max() for file in np.flatnonzero(self.positive)]
        self.rule = Rule(float(np.quantile(peaks, 1 - FLAGGED_SHARE)), "any")

    def fill(self, library: Library, repeats: int = 1) -> dict[str, bool]:
        """Record each file `repeats` times, as other content, and say which hashes are positive."""
        truth, model = {}, Starter()
        with library.writing():
            set_rule(library, model, self.rule)
            stored = library.model().id
            for number in range(repeats * len(self.positive)):
                file = number % len(self.positive)
                rows, path = np.flatnonzero(self.files == file), Path(f"/stand-ins/{number}")
                outputs = {
                    model.fingerprint: self.scores[rows],
                    EMBEDDER.key: self.embeddings[rows],
                }
                outputs[SIGNATURE.key] = self.signatures[rows]
                positions = [KeyframePosition(i, i, i + 1, i, i + 0.5) for i in range(len(rows))]
                analysis = Analysis(status="ok", keyframes=positions, outputs=outputs)
                sha256 = hashlib.sha256(bytes(path)).hexdigest()
                library.record_analysis(path, sha256, analysis, ReadSettings(), stored)
                library.record_file(path, Stamp(1, 0, 0, number), sha256)
                truth[sha256] = bool(self.positive[file])
        return truth


def judge(library: Library, truth: dict[str, bool], hashes, *, only: bool = False) -> None:
    verdicts = {one: "explicit" if truth[one] else "safe" for one in hashes}
    library.set_verdicts((dict.fromkeys(truth) if only else {}) | verdicts)


def outcome(library: Library, truth: dict[str, bool], threshold: float, among) -> list[float]:
    """The shares of positive files under a threshold, and of the others at or above it."""
    peaks = {file.sha256: max(file.scores) for file in library.records()}
    return [
        np.mean([peaks[one] < threshold for one in among if truth[one]]),
        np.mean([peaks[one] >= threshold for one in among if not truth[one]]),
    ]


def random_verdicts(library: Library, truth, share: float, encoder: str | None, rng) -> list[float]:
    """The outcome on unseen files and, to compare, the misses if fitted scores had been used."""
    kinds = ([one for one in truth if truth[one] == kind] for kind in (True, False))
    explicit, safe = (rng.permutation(hashes)[: JUDGED[share]].tolist() for hashes in kinds)
    judge(library, truth, explicit + safe, only=True)
    if encoder:
        proposal = learning.learn_from_reviews(library, name="learnt", encoder=encoder, alone=True)
        rescore(library, proposal.model, proposal.rule)
    unseen = truth.keys() - {*explicit, *safe}
    threshold = calibrate(library, share, dry_run=True).review_threshold
    if threshold is None:  # by chance, every verdict is on a flagged file
        return [np.nan] * 3
    fitted = [max(file.scores) for file in library.records() if file.verdict == "explicit"]
    naive = min(highest_threshold(np.array(fitted), share), 0.5 if encoder else 1)
    return [*outcome(library, truth, threshold, unseen), outcome(library, truth, naive, unseen)[0]]


def flagged_and_spot_check(library: Library, truth, share: float, seed: int) -> list[float]:
    """The outcome on all files, and whether the spot check's interval held the true count."""
    flagged = [one.sha256 for one in library.records() if one.label != "clean"]
    judge(library, truth, flagged, only=True)
    library.begin_spot_check([])
    assert calibrate(library, share, dry_run=True).flagged_only
    drawn = spot_check.draw(library, SPOT_CHECK, seed=seed)
    judge(library, truth, [file.sha256 for file in library.records(drawn)])
    left = sum(truth[file.sha256] for file in library.records() if not file.verdict)
    estimate, result = spot_check.estimate(library), calibrate(library, share, dry_run=True)
    held = estimate.low <= left <= estimate.high
    return [*outcome(library, truth, result.review_threshold, truth), held]


def cases(stand_in: StandIn, scratch: Path, draws: int) -> Iterator[tuple[str, float, str, list]]:
    for encoder in (None, EMBEDDER.name, "bossanova"):
        for share in JUDGED:
            rows = []
            with Library(Path(tempfile.mkdtemp(dir=scratch), "library.db"), create=True) as library:
                truth = stand_in.fill(library)
                for seed in range(draws if encoder else 5 * draws):
                    rng = np.random.default_rng(seed)
                    rows.append(random_verdicts(library, truth, share, encoder, rng))
            compared = "; fitted scores would miss {:.1%}" if encoder else ""
            yield f"learnt on {encoder}" if encoder else "fixed", share, compared, rows
    with Library(Path(tempfile.mkdtemp(dir=scratch), "library.db"), create=True) as library:
        truth = stand_in.fill(library, REPEATS)
        rows = [flagged_and_spot_check(library, truth, 0.1, seed) for seed in range(draws)]
    yield "fixed, flagged and a spot check", 0.1, "; the interval held in {:.0%}", rows


def main(data: Path, cache: Path, scratch: Path, draws: int) -> int:
    broken = False
    for task in SETS:
        for name, share, more, rows in cases(StandIn(data, task, cache), scratch, draws):
            misses, reviewed, other = np.array([row for row in rows if not np.isnan(row[0])]).T
            error = misses.std(ddof=1) / np.sqrt(len(misses))
            print(
                f"{task}, {name}, at most {share:.0%}: misses {misses.mean():.1%} ± {error:.1%}"
                f" in {len(misses)} draws, and holds back {reviewed.mean():.0%} of harmless files"
                + more.format(other.mean()),
                flush=True,
            )
            broken |= misses.mean() - 2 * error > share
    return int(broken)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the vectors between runs")
    parser.add_argument("--draws", type=int, default=30, help="and five times as many if fixed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sys.exit(main(options.data, options.cache or folder, folder, options.draws))
