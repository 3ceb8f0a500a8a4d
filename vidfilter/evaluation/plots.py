"""Plots of an evaluation. Needs matplotlib, from the extra `plots`."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve

from vidfilter.evaluation.cross_validation import Evaluation
from vidfilter.evaluation.report import Record
from vidfilter.fs.outputs import OutputKind, check_output, open_output
from vidfilter.text import printable

_PANELS_ACROSS = 3
_NAMES = ("precision-recall.png", "confusion.png")


def _is_plot(stream: BinaryIO) -> bool:
    head = stream.read(256)
    return head.startswith(b"\x89PNG") and b"tEXtSoftware\0Matplotlib" in head


_PLOT = OutputKind("a plot", _is_plot)


def check_plot_files(folder: Path) -> None:
    for name in _NAMES:
        check_output(folder / name, _PLOT)


def draw_plots(evaluation: Evaluation, records: Sequence[Record], folder: Path) -> list[Path]:
    paths = [folder / name for name in _NAMES]
    figures = _precision_recall(evaluation, records), _confusions(records)
    for path, figure in zip(paths, figures, strict=True):
        with open_output(path, _PLOT) as stream:
            figure.savefig(stream, format="png", dpi=150)
    return paths


def _short_name(name: str) -> str:
    """A model's file name, short enough to fit and not read as mathematics."""
    shown = printable(name)
    return (shown if len(shown) <= 32 else f"...{shown[-29:]}").replace("$", r"\$")


def _precision_recall(evaluation: Evaluation, records: Sequence[Record]) -> Figure:
    figure = Figure(figsize=(9.5, 5), layout="constrained")
    axes = figure.subplots()
    labels = evaluation.keyframes.labels
    for method, record in zip(evaluation.methods, records, strict=True):
        precision, recall, _ = precision_recall_curve(labels, method.scores)
        # The space keeps a name that starts with "_" in the legend.
        legend = f" {_short_name(method.name)} (mean AP {record['frame_ap']:.1%})"
        axes.plot(recall, precision, drawstyle="steps-post", label=legend)
    axes.axhline(labels.mean(), color="grey", linestyle=":", label=" guessing")
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.01), ylim=(0, 1.02))
    axes.set_title(f"{len(labels):,} keyframes, all folds together")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _confusions(records: Sequence[Record]) -> Figure:
    across = min(len(records), _PANELS_ACROSS)
    down = -(-len(records) // across)
    figure = Figure(figsize=(3.6 * across, 3.4 * down + 0.3), layout="constrained")
    figure.suptitle("Videos, by majority vote")
    for index, record in enumerate(records):
        _confusion(figure.add_subplot(down, across, index + 1), record)
    return figure


def _confusion(axes: Axes, record: Record) -> None:
    counts = np.reshape(list(record["confusion"].values()), (2, 2))
    shares = counts / counts.sum(axis=1, keepdims=True)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.55 else "black"
        text = f"{counts[row, column]:,}\n{share:.0%}"
        axes.text(column, row, text, ha="center", va="center", color=colour)
    axes.set_xticks([0, 1], ["flagged", "not flagged"])
    axes.set_yticks([0, 1], ["positive", "negative"], rotation=90, va="center")
    axes.set_title(_short_name(record["name"]))
