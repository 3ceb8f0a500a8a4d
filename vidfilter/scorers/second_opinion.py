"""The fallback detector's opinion where there is no library, and so nothing is judged safe."""

from collections.abc import Mapping
from typing import Any

from vidfilter.results import SCORE_DECIMALS
from vidfilter.rules import Rule
from vidfilter.scorers.protocol import Scorer, fallback_of


def fallback_doubts(model: Scorer, outputs: Mapping[str, Any]) -> bool:
    """Whether the model's fallback has a positive keyframe in an analysis, or did not score it."""
    fallback = fallback_of(model)
    if fallback is None or not len(outputs.get(model.fingerprint, ())):
        return False
    if fallback.fingerprint not in outputs:
        return True
    peak = round(float(max(outputs[fallback.fingerprint])), SCORE_DECIMALS)
    return bool(Rule(fallback.threshold).is_positive(peak))
