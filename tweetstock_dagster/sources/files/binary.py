"""Parquet and Excel workbooks."""

import io
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.files import grid, limits, streams
from tweetstock_dagster.sources.files.streams import Content
from tweetstock_dagster.sources.files.table import PIECE_ROWS, Column, NotData, Piece

if TYPE_CHECKING:
    import pyarrow as pa

ZIP = (b"PK\x03\x04", b"PK\x05\x06")
WORKBOOKS = (*ZIP, b"\xd0\xcf\x11\xe0")
_NOT_TEXT = (pl.Binary, pl.Duration)


@dataclass(frozen=True)
class _Batches:
    """The layout of Arrow batches that have one schema."""

    schema: pa.Schema

    def columns(self, pieces: Sequence[pa.RecordBatch]) -> Iterator[Column]:
        import pyarrow as pa

        frame = pl.DataFrame(pa.concat_batches(pieces))
        return map(Column, {c.name: c for column in frame for c in _as_text(column)}.values())


@lru_cache(maxsize=16)
def _layout(schema: pa.Schema) -> _Batches:
    """Tried on no rows, so that a type which Polars lacks is the fault of its own file."""
    (layout := _Batches(schema)).columns([_no_rows(schema)])
    return layout


def _no_rows(schema: pa.Schema) -> pa.RecordBatch:
    """Not from Python lists, for which Arrow would import pandas."""
    import pyarrow as pa

    return pa.RecordBatch.from_struct_array(pa.nulls(0, pa.struct(schema)))


def parquet(content: Content) -> Iterator[Piece]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    whole, done = streams.seekable(content), 0
    try:
        source = pa.BufferReader(whole) if isinstance(whole, bytes) else whole
        with pq.ParquetFile(source, pre_buffer=False) as file:
            rows = file.metadata.num_rows
            batches = file.iter_batches(PIECE_ROWS, use_threads=rows > 1000)
            for batch in batches if rows else [_no_rows(file.schema_arrow)]:
                batch.validate(full=True)
                lines = range(done + 1, done + len(batch) + 1)
                yield Piece(_layout(batch.schema.remove_metadata()), "Parquet", batch, lines)
                done += len(batch)
    except (pa.ArrowException, pl.exceptions.PolarsError) as error:
        raise UserError(f"It is not readable Parquet ({error}). Export it again.") from None


def _as_text(column: pl.Series) -> Iterator[pl.Series]:
    """A struct becomes a column for each field, and a list becomes words, as in JSON."""
    dtype = column.dtype
    if isinstance(dtype, pl.Struct):
        for field in column.struct.unnest():
            yield from _as_text(field.alias(f"{column.name}.{field.name}"))
    elif isinstance(dtype, pl.List | pl.Array):
        if isinstance(dtype.inner, pl.Struct):
            lists = column.cast(pl.List(dtype.inner)).list
            for key in dtype.inner.to_schema():
                values = lists.eval(pl.element().struct.field(key))
                yield from _as_text(values.alias(f"{column.name}.{key}"))
        elif not dtype.inner.is_nested() and dtype.inner not in _NOT_TEXT:
            yield column.cast(pl.List(pl.String)).list.join(" ")
    elif dtype == pl.Time:
        yield column.dt.to_string("%T")
    elif dtype not in _NOT_TEXT:
        yield column.cast(pl.String)


def workbook(content: Content, mapped: Mapping[str, str]) -> Iterator[Piece]:
    """Every sheet that holds posts, prices or labels; failing that, the likeliest one."""
    sheets = _sheets(streams.seekable(content))
    headers = {
        name: grid.find_header(cells.head(grid.TOP_ROWS).rows(), mapped)
        for name, cells in sheets.items()
    }
    if not any(header.names for header in headers.values()):
        raise NotData("It is empty. Export it again.")
    wanted = [name for name, header in headers.items() if header.recognised]
    for name in wanted or [max(headers, key=lambda name: headers[name].merit)]:
        rows = enumerate(map(list, sheets[name].iter_rows()), 1)
        layout = grid.Grid(tuple(headers[name].names))
        for piece in layout.pieces(islice(rows, headers[name].end, None), "xlsx"):
            yield piece._replace(sheet=name if len(wanted) > 1 else None)


def _sheets(whole: Content) -> dict[str, pl.DataFrame]:
    import fastexcel

    if streams.head(whole, 4) in ZIP:
        with zipfile.ZipFile(io.BytesIO(whole) if isinstance(whole, bytes) else whole) as parts:
            if sum(part.file_size for part in parts.infolist()) > limits.UNPACKED_BYTES:
                raise UserError(
                    f"The workbook unpacks to more than the limit of "
                    f"{limits.UNPACKED_BYTES // limits.MIB:,} MiB. Save it as CSV."
                )
    try:
        book = fastexcel.read_excel(whole if isinstance(whole, bytes) else whole.read_bytes())
        return {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            .to_polars()
            .fill_null("")
            for name in book.sheet_names
        }
    except fastexcel.FastExcelError:
        raise NotData("It is not a readable workbook. Save it as xlsx or CSV.") from None
