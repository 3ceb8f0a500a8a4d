"""Table 6: BossaNova's three improvements, switched on and off."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product

import numpy as np
from scene15_kernels import Kernel, at_unit_length, bossa_parts, dot_products, gaussian, variant
from scene15_protocol import Outcome, Splits
from scipy import stats

from vidfilter.features import FrameEncoder

FACTORS = ("weight", "soft", "norm")
# The table's rows, in its order, as the improvements that are on.
ROWS = [(), ("weight",), ("soft",), ("norm",), ("weight", "norm"), ("weight", "soft")]
ROWS += [("soft", "norm"), FACTORS]
COMPARED_WITH = {2: [1], 3: [1], 4: [1], 5: [1, 4], 6: [1, 4], 7: [1, 4], 8: [1, 7]}
COUNT_WEIGHTS = (1e-3, 1.0, 3.0)


def ablation(encoder: FrameEncoder, images: Sequence[np.ndarray], splits: Splits) -> Iterator[dict]:
    """A record for each of the eight rows, then one for each source of variation."""
    outcomes: dict[tuple[str, ...], Outcome] = {}
    for soft, norm in product((False, True), repeat=2):
        pooling = variant(encoder, encoder="bossanova", weighted=False, soft=soft, power_norm=norm)
        histograms, counts = dot_products(pooling, images, bossa_parts(encoder.settings))
        kernels = {s: reweighted(histograms, counts, s, unit_length=norm) for s in COUNT_WEIGHTS}
        others = ("soft",) * soft + ("norm",) * norm
        outcomes[others] = splits.score(kernels[1.0])
        outcomes["weight", *others] = splits.score_best(kernels)
    accuracies = {row: outcomes[row].accuracies for row in ROWS}
    for number, row in enumerate(ROWS, 1):
        intervals = {
            f"{number}-{other}": paired_interval(accuracies[row] - accuracies[ROWS[other - 1]])
            for other in COMPARED_WITH.get(number, [])
        }
        yield outcomes[row].record(f"{number} {'+'.join(row) or 'none'}") | {"intervals": intervals}
    for source, share in shares_of_variation(accuracies).items():
        yield {"source": source, "share": share}


def reweighted(histograms: np.ndarray, counts: np.ndarray, s: float, unit_length: bool) -> Kernel:
    """The kernel for count weight `s`, from the two parts' dot products at s = 1."""
    dots = histograms + s**2 * counts
    return gaussian(at_unit_length(dots) if unit_length else dots)


def paired_interval(differences: np.ndarray) -> list[float]:
    """Student's 95% interval for the mean."""
    margin = stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences)
    return [differences.mean() - margin, differences.mean() + margin]


def shares_of_variation(accuracies: Mapping[tuple[str, ...], np.ndarray]) -> dict[str, float]:
    """A two-level factorial analysis of variance, in which the splits are the replications."""
    table = np.array(list(accuracies.values()))
    means = table.mean(axis=1)
    squares = {}
    for source in (chosen for size in (1, 2, 3) for chosen in combinations(FACTORS, size)):
        signs = [(-1) ** len(set(source) - set(row)) for row in accuracies]
        squares[" x ".join(source)] = table.size * np.mean(signs * means) ** 2
    squares["splits"] = np.sum((table - means[:, None]) ** 2)
    total = sum(squares.values()) or 1
    return {source: value / total for source, value in squares.items()}
