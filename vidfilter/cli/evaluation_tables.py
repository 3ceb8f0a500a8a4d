"""The records of `vidfilter evaluate`, for people to read."""

import sys
from collections.abc import Iterable, Sequence

from rich.table import Table

from vidfilter.cli.common import console
from vidfilter.evaluation.report import Record
from vidfilter.text import counted, printable

_WRONG_SHOWN = 10


def print_tables(records: Sequence[Record]) -> None:
    first = records[0]
    print(
        f"{counted(first['videos'], 'video')}, {counted(first['keyframes'], 'keyframe')},"
        f" {len(first['frame_ap_by_fold'])} folds. Per cent, as mean +/- standard deviation.\n"
    )
    _table(
        ("", "Frame AP", "Video accuracy"),
        (
            (record["name"], _mean(record, "frame_ap"), _mean(record, "video_accuracy"))
            for record in records
        ),
    )
    if len(records) > 1:
        print("\nDifferences, paired by fold, with 95% confidence intervals:\n")
        _table(
            ("", "Frame AP", "Video accuracy"),
            (
                (
                    f"{record['name']} - {pair['against']}",
                    _interval(pair["frame_ap"]),
                    _interval(pair["video_accuracy"]),
                )
                for index, record in enumerate(records)
                for pair in record["differences"][:index]
            ),
        )
    _print_held(records)
    for record in records:
        _print_details(record)
    sys.stdout.flush()


def _print_held(records: Sequence[Record]) -> None:
    rows = [(record["name"], f"{record['review_threshold']:g}", record) for record in records]
    if together := records[-1]["together"]:  # finished models come last
        rows.append((" + ".join(together["models"]), "each its own", together))
    print("\nVideos held by their keyframes. A scan also looks between those, and holds more:\n")
    _table(
        ("", "Review threshold", "Positive", "Negative"),
        (
            (name, level, _percent(held["held_recall"]), _percent(held["held_false_alarm_rate"]))
            for name, level, held in rows
        ),
    )


def _print_details(record: Record) -> None:
    print(f"\n== {printable(record['name'])}, at threshold {record['threshold']:g}\n")
    found, missed, false_alarms, passed = (f"{count:,}" for count in record["confusion"].values())
    _table(
        ("Videos", "Flagged", "Not flagged"),
        [("positive", found, missed), ("negative", false_alarms, passed)],
    )
    columns = {
        "Recall": "recall",
        "False\nalarms": "false_alarm_rate",
        "Precision if\n1% positive": "precision_at_1_percent",
        "At worst": "precision_at_1_percent_low",
        "Recall,\nany vote": "any_recall",
        "False alarms,\nany vote": "any_false_alarm_rate",
    }
    print()
    _table(
        ("Threshold", *columns),
        (
            (f"{rates['threshold']:g}", *(_percent(rates[key]) for key in columns.values()))
            for rates in record["by_threshold"]
        ),
    )
    wrong = record["wrong"]
    print(f"\nIt got {counted(len(wrong), 'video')} wrong{':' if wrong else '.'}")
    for video in wrong[:_WRONG_SHOWN]:
        mistake = "missed" if video["positive"] else "false alarm"
        print(f"  {mistake:11}  {video['score']:.2f}  {printable(video['path'])}")
    if len(wrong) > _WRONG_SHOWN:
        print(f"  and {len(wrong) - _WRONG_SHOWN:,} more; --format jsonl lists them all")


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=None, pad_edge=False)
    table.add_column(headings[0], overflow="fold")
    for heading in headings[1:]:
        table.add_column(heading, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*map(printable, row))
    console().print(table)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def _mean(record: Record, key: str) -> str:
    return f"{_percent(record[key])} +/- {_percent(record[f'{key}_std']):>4}"


def _interval(difference: Record) -> str:
    mean, low, high = (f"{100 * difference[key]:+.1f}" for key in ("mean", "low", "high"))
    return f"{mean} ({low} to {high})"
