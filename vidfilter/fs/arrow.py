"""Loading PyArrow, which is an extra, and writing rows with it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, BinaryIO

from vidfilter.errors import PassingError, install_advice
from vidfilter.text import printable

_GROUP_ROWS = 20_000
_NOT_UTF8 = re.compile("[\ud800-\udfff]")


def require_pyarrow() -> Any:
    """The package, with its module `parquet`."""
    try:
        import pyarrow.parquet
    except ImportError:
        advice = install_advice("datasets")
        raise PassingError(f"Parquet needs the extra datasets; {advice}") from None
    return pyarrow


def write_parquet(stream: BinaryIO, types: Mapping[str, str], rows: Iterator[Sequence[Any]]) -> int:
    """`types` has Arrow's name for each column's. Returns the number of rows."""
    arrow, count = require_pyarrow(), 0
    with arrow.parquet.ParquetWriter(stream, arrow.schema(types.items())) as writer:
        while group := list(islice(rows, _GROUP_ROWS)):
            columns = [list(map(_encodable, column)) for column in zip(*group, strict=True)]
            writer.write_table(arrow.table(columns, schema=writer.schema))
            count += len(group)
    return count


def as_one_value(value: object) -> object:
    """In a table, metadata is JSON."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value


def _encodable(value: object) -> object:
    """A name may hold bytes that are not UTF-8."""
    value = as_one_value(value)
    is_odd = isinstance(value, str) and not value.isascii() and _NOT_UTF8.search(value)
    return printable(str(value)) if is_odd else value
