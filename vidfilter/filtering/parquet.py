"""A Parquet shard, which keeps its schema, metadata, row groups and compression."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, BinaryIO

from vidfilter.errors import PassingError, UnreadableError, VidfilterError
from vidfilter.filtering.judge import Judge, Part, Sample
from vidfilter.fs.arrow import require_pyarrow
from vidfilter.fs.extensions import names_media
from vidfilter.media.containers.item import as_damage
from vidfilter.media.containers.parquet import NOT_STORED, Table, Value
from vidfilter.media.source import Source
from vidfilter.scan.given import Placeless

_KEYS = ("key", "__key__")  # img2dataset's, and that of a converted WebDataset
_GROUP_BYTES = 8 << 20  # a larger row group is divided, or memory would grow with it


def filter_parquet(
    source: Source,
    output: BinaryIO,
    judge: Judge,
    *,
    name: str,
    column: str | None,
    spares: Callable[[dict[str, Any]], bool] | None,
    is_list: bool,
) -> None:
    """A list describes samples that lie elsewhere, and keeps only the rows that `spares` passes."""
    with as_damage():
        table = Table(source, column)
        schema = table.file.schema_arrow
        is_list = is_list or bool(spares and _lists_files(table))
    if column and not is_list and column not in schema.names:
        raise VidfilterError(f"{name} has no column {column}, only {', '.join(schema.names)}")
    kept, mask = list[Any](), list[bool]()
    with _writer(output, table.file) as writer:

        def flush() -> None:
            if sum(map(len, kept)):
                writer.write_table(require_pyarrow().Table.from_batches(kept, schema))
            kept.clear()

        for sample, stays in judge.answers(_samples(table, judge, is_list)):
            if not sample.payload:
                continue
            batch, ends_group = sample.payload
            mask.append(stays)
            if len(mask) == len(batch):
                if is_list and spares:
                    mask = [a and spares(b) for a, b in zip(mask, batch.to_pylist(), strict=True)]
                kept.append(batch if all(mask) else _chosen(batch, mask))
                mask = []
                if ends_group or sum(one.nbytes for one in kept) > _GROUP_BYTES:
                    flush()
        flush()
    has_bytes = any(re.search("binary", str(field.type)) for field in schema)
    if not (is_list or has_bytes or any(row.is_media for row in judge.rows.values())):
        raise UnreadableError("no column holds pictures or videos as bytes")


def _lists_files(table: Table) -> bool:
    """By its first rows, which hold no picture and name a file, or are img2dataset's."""
    for batch in islice(table.batches(0), 1) if table.file.metadata.num_rows else ():
        if not any(one.is_picture for row in table.values(batch).values() for one in row):
            texts = (str(value) for row in batch.to_pylist() for value in row.values())
            names_file = any(names_media(text) and "://" not in text for text in texts)
            return names_file or {"key", "status"} <= {*batch.schema.names}
    return False


def _chosen(batch: Any, mask: list[bool]) -> Any:
    """Arrow's `filter` lacks some types."""
    rows = [batch.slice(row, 1) for row, stays in enumerate(mask) if stays]
    return require_pyarrow().concat_batches(rows or [batch.slice(0, 0)])


def _samples(table: Table, judge: Judge, is_extra: bool) -> Iterator[Sample]:
    about, number = table.file.metadata, 0
    for group in range(about.num_row_groups):
        end = number + about.row_group(group).num_rows
        try:
            with as_damage():
                for batch in table.batches(group):
                    values, payload = table.values(batch), (batch, number + len(batch) >= end)
                    named = (batch[key].to_pylist() for key in _KEYS if key in batch.schema.names)
                    for row, key in enumerate(next(named, range(number, number + len(batch)))):
                        parts = _parts(values[row], is_extra)
                        fraction = (number + 1) / about.num_rows
                        yield Sample(str(key), number, parts, fraction, payload, is_extra)
                        number += 1
        except PassingError:
            raise
        except UnreadableError as error:
            judge.damage = f"{error}; the rest of row group {group} is left out"
            for lost in range(number, end):
                yield Sample(str(lost), lost, [Part("", str(error), True)], lost / about.num_rows)
            number = end


def _parts(values: list[Value], is_extra: bool) -> list[Part]:
    parts = [
        Part(one.name, NOT_STORED if one.data is None else Placeless([one.data]), one.is_picture)
        for one in values
        if one.data is not None or not is_extra
    ]
    # Bytes were meant to be a picture if the row has no other, even if they are an error page.
    meant = (one.name for one in values if not (one.is_text or is_extra))
    return parts + [Part(name, "it is no picture or video", False) for name in meant]


def _writer(output: BinaryIO, like: Any) -> Any:
    about = like.metadata
    groups = map(about.row_group, range(min(about.num_row_groups, 1)))
    columns = [group.column(at) for group in groups for at in range(about.num_columns)]
    codecs = {
        one.path_in_schema: one.compression.replace("UNCOMPRESSED", "NONE") for one in columns
    }
    writer = require_pyarrow().parquet.ParquetWriter(
        output,
        like.schema_arrow,
        compression=codecs or "snappy",
        use_deprecated_int96_timestamps=any(one.physical_type == "INT96" for one in columns),
        use_compliant_nested_type=False,  # the names of lists' elements stay as they were read
        store_schema=False,  # it is among the source's metadata, if that had it
        write_batch_size=32,  # values, which a page holds at least
    )
    if about.metadata:
        writer.add_key_value_metadata(about.metadata)
    return writer
