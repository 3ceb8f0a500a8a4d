"""Which of a classifier's labels count as positive."""

import difflib
import re
from collections.abc import Sequence

from vidfilter.errors import ModelError

_POSITIVE = re.compile(r"nsfw|porn\w*|explicit|hentai|nude|nudity|xxx")
_NEGATIONS = {"no", "non", "not", "free", "safe", "sfw", "without"}


def choose_positive(
    labels: Sequence[str], wanted: Sequence[str], activation: str
) -> tuple[int, ...]:
    """The indices of the `wanted` labels or, if none is, of those named like nsfw."""
    chosen = {index for name in wanted for index in _named(labels, name)}
    chosen = chosen or {index for index, label in enumerate(labels) if _sounds_explicit(label)}
    if not chosen:
        raise ModelError(
            f"the model's labels are {_listed(labels)}. None is named like nsfw, porn or "
            "explicit, so say which count with --positive-label"
        )
    if len(chosen) == len(labels) > 1 and not activation.endswith("sigmoid"):
        raise ModelError(
            f"every label would be positive ({_listed(labels)}), and so would every picture; "
            "choose fewer with --positive-label"
        )
    return tuple(sorted(chosen))


def _sounds_explicit(label: str) -> bool:
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", label).lower())
    return any(map(_POSITIVE.fullmatch, words)) and not _NEGATIONS.intersection(words)


def _named(labels: Sequence[str], name: str) -> list[int]:
    """By the closest kind of match: exact, in any case, or as one of ImageNet's synonyms."""
    plain = name.strip().casefold()
    found = (
        [i for i, label in enumerate(labels) if label == name]
        or [i for i, label in enumerate(labels) if label.casefold() == plain]
        or [i for i, label in enumerate(labels) if plain in label.casefold().split(", ")]
    )
    if not found:
        close = difflib.get_close_matches(plain, [label.split(", ")[0] for label in labels])
        hint = f"Did you mean {' or '.join(close)}?" if close else "Choose from those."
        raise ModelError(
            f"the model's labels are {_listed(labels)}. --positive-label {name} is none of "
            f"them. {hint}"
        )
    return found


def _listed(labels: Sequence[str]) -> str:
    return ", ".join(label.split(", ")[0] for label in labels)
