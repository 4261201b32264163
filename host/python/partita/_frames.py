"""Streams a frame to the command as Arrow IPC."""

from itertools import chain, islice
from typing import IO, Any

from ._columns import only_columns

try:
    import pyarrow as pa  # type: ignore[import-untyped]
except ImportError as missing:
    raise ImportError("a frame needs pyarrow: pip install 'partita[arrow]'") from missing

# The command holds a record batch whole, so a larger one goes in slices of about this size.
SLICE_BYTES = 2 << 20
FIRST_SLICE_ROWS = 256
POLARS_SLICE_BYTES = 8 << 20


def open_frame(frame: Any) -> pa.RecordBatchReader:
    frame = only_columns(frame)
    if not hasattr(frame, "iter_slices") or frame.n_chunks() < 2:
        return pa.RecordBatchReader.from_stream(frame)
    # Polars would first copy all its chunks into one.
    rows = max(1, POLARS_SLICE_BYTES * len(frame) // max(1, frame.estimated_size()))
    parts = map(pa.RecordBatchReader.from_stream, frame.iter_slices(rows))
    return pa.RecordBatchReader.from_batches(pa.table(frame.head(0)).schema, chain.from_iterable(parts))


def send(batches: pa.RecordBatchReader, pipe: IO[bytes]) -> None:
    """After an exception the stream has no end, so the command cannot take a part for the whole."""
    first = list(islice(batches, 2))
    schema, rows = batches.schema, sum(map(len, first))
    # A small frame goes as it is, since the first cast takes longer than its whole run.
    if len(first) > 1 or sum(batch.get_total_buffer_size() for batch in first) > SLICE_BYTES:
        schema, rows = pa.schema(map(without_views, schema), schema.metadata), FIRST_SLICE_ROWS
    writer = pa.ipc.new_stream(pipe, schema)
    for batch in chain(first, batches):
        while len(batch):
            part, batch = batch.slice(0, rows), batch.slice(rows)
            part = part if schema == part.schema else part.cast(schema)
            writer.write_batch(part)
            if len(part) == rows:
                rows = max(1, min(8 * rows, SLICE_BYTES * rows // pa.ipc.get_record_batch_size(part)))
    writer.close()


def without_views(field: pa.Field) -> pa.Field:
    """A slice of views would carry the text of all the rows around it."""
    own = field.type
    if pa.types.is_string_view(own):
        return field.with_type(pa.large_string())
    if pa.types.is_binary_view(own):
        return field.with_type(pa.large_binary())
    if pa.types.is_struct(own):
        return field.with_type(pa.struct(list(map(without_views, own))))
    if pa.types.is_map(own):
        return field.with_type(pa.map_(without_views(own.key_field), without_views(own.item_field)))
    if pa.types.is_fixed_size_list(own):
        return field.with_type(pa.list_(without_views(own.value_field), own.list_size))
    if pa.types.is_list(own):
        return field.with_type(pa.list_(without_views(own.value_field)))
    if pa.types.is_large_list(own):
        return field.with_type(pa.large_list(without_views(own.value_field)))
    return field
