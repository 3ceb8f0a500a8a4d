"""Lists of (start, end) in order of time, none of which overlap."""

from collections.abc import Iterable, Sequence

Spans = list[tuple[float, float]]


def merged(spans: Iterable[Sequence[float]], gap: float = 0.0) -> Spans:
    """Any spans as such a list, joined across gaps of up to `gap`."""
    result: Spans = []
    for start, end in sorted(map(tuple, spans)):
        if result and start <= result[-1][1] + gap:
            result[-1] = result[-1][0], max(result[-1][1], end)
        elif start < end:
            result.append((start, end))
    return result


def common(spans: Spans, others: Spans) -> Spans:
    result, one, two = [], 0, 0
    while one < len(spans) and two < len(others):
        start, end = max(spans[one][0], others[two][0]), min(spans[one][1], others[two][1])
        if start < end:
            result.append((start, end))
        one, two = (one + 1, two) if spans[one][1] < others[two][1] else (one, two + 1)
    return result


def without(spans: Spans, others: Spans) -> Spans:
    edges = [float("-inf"), *(edge for span in others for edge in span), float("inf")]
    return common(spans, list(zip(edges[::2], edges[1::2], strict=True)))


def length(spans: Spans) -> float:
    return sum(end - start for start, end in spans)
