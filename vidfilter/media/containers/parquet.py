"""The values in a Parquet file that may be pictures or videos."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from vidfilter.fs.arrow import require_pyarrow
from vidfilter.media.carving.carver import may_hold
from vidfilter.media.containers.item import Allowance, Item, refused
from vidfilter.media.formats import PICTURE, VIDEO, format_by_signature
from vidfilter.media.source import Source

NOT_STORED = "its bytes are not stored in the table"
_BATCH_BYTES, _MOST_ROWS, _BUFFER_BYTES = 4 << 20, 256, 1 << 20
_LEAST_TEXT = 512  # a shorter one holds no picture in Base64
_ROW_BYTES = 8  # what a row counts towards the limit, though it may be stored in no byte at all


class Value(NamedTuple):
    """`data` is None where bytes were to be stored, and are not."""

    name: str
    data: bytes | None
    is_picture: bool = False  # by its column, whatever it holds
    is_text: bool = False


class Table:
    """With a `column`, only that has values, and all of them are to be pictures."""

    def __init__(self, source: Source, column: str | None = None) -> None:
        self.file = require_pyarrow().parquet.ParquetFile(
            source.file(buffered=False),
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
        )
        self._column = column
        self._of_pictures = {column}

    def batches(self, group: int) -> Iterator[Any]:
        """A row group, in pieces, since it may be larger than memory."""
        about = self.file.metadata.row_group(group)
        rows = _BATCH_BYTES * about.num_rows // max(about.total_byte_size, 1)
        return self.file.iter_batches(min(max(rows, 1), _MOST_ROWS), [group], use_threads=False)

    def values(self, batch: Any) -> dict[int, list[Value]]:
        """By row of the batch."""
        found = defaultdict(list)
        for field, column in zip(batch.schema, batch.columns, strict=True):
            name, kind = field.name, str(field.type)
            if name != self._column and (self._column or not re.search("binary|string", kind)):
                continue
            is_named, is_bytes = name == self._column, bool(re.match(r"\w*binary", kind))
            rows = [
                [Value(name, None)]
                if one is None and (is_bytes or is_named)
                else list(_values(name, one, 0 if is_named else _LEAST_TEXT))
                for one in column.to_pylist()
            ]
            if name not in self._of_pictures and _are_pictures(rows):
                self._of_pictures.add(name)
            is_of_pictures = name in self._of_pictures
            for row, values in enumerate(rows):
                for one in values:
                    is_picture = is_of_pictures and one.data is not None and not one.is_text
                    found[row].append(one._replace(is_picture=one.is_picture or is_picture))
        return found


def _values(name: str, value: object, least_text: int) -> Iterator[Value]:
    if isinstance(value, bytes):
        yield Value(name, value)
    elif isinstance(value, str) and len(value) >= least_text:
        yield Value(name, value.encode(), is_picture=not least_text, is_text=True)
    elif isinstance(value, dict) and value.keys() == {"bytes", "path"}:  # Hugging Face's media
        yield Value(name, value["bytes"], is_picture=True)
    elif isinstance(value, dict | list | tuple):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _values(f"{name}/{key}", inner, _LEAST_TEXT)


def _are_pictures(rows: list[list[Value]]) -> bool:
    """By an eighth of them, and only by signatures that the carver trusts in any bytes, since
    a hash or an embedding may begin like a picture by chance."""
    stored = [one.data for row in rows for one in row if one.data and not one.is_text]
    formats = map(format_by_signature, stored)
    pictures = sum(one.reader in (PICTURE, VIDEO) and bool(one.carving) for one in formats)
    return 8 * pictures >= len(stored) > 0


def items(source: Source, allowance: Allowance) -> Iterator[Item]:
    table, first = Table(source), 0
    allowance = allowance.less(0, _ROW_BYTES * table.file.metadata.num_rows)
    for group in range(table.file.num_row_groups):
        for batch in table.batches(group):
            source.on_progress()
            allowance = allowance.less(0, batch.nbytes)
            for row, values in sorted(table.values(batch).items()):
                for column, data, is_picture, _ in values:
                    name = f"row {first + row}/{column}"
                    if data and may_hold(data):
                        yield Item(name, [data], role="structure")
                    elif is_picture:
                        yield refused(name, "it is no picture or video" if data else NOT_STORED)
            first += batch.num_rows
