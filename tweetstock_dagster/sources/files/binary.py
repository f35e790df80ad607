"""Parquet and Excel workbooks."""

import io
import zipfile
from collections.abc import Iterator
from itertools import islice

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.files import grid, limits, streams
from tweetstock_dagster.sources.files.streams import Content
from tweetstock_dagster.sources.files.table import PIECE_ROWS, NotData, Table, frame
from tweetstock_dagster.sources.options import Options

ZIP = (b"PK\x03\x04", b"PK\x05\x06")
WORKBOOKS = (*ZIP, b"\xd0\xcf\x11\xe0")


def parquet(content: Content) -> Iterator[Table]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    whole, done = streams.seekable(content), 0
    try:
        with pq.ParquetFile(pa.BufferReader(whole) if isinstance(whole, bytes) else whole) as file:
            empty = [file.schema_arrow.empty_table()]
            for batch in file.iter_batches(PIECE_ROWS) if file.metadata.num_rows else empty:
                columns = {c.name: c for column in pl.DataFrame(batch) for c in _as_text(column)}
                lines = pl.int_range(done + 1, done + len(batch) + 1, eager=True)
                yield Table(frame(columns, lines, []), "Parquet")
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
        if not dtype.inner.is_nested():
            yield column.cast(pl.List(pl.String)).list.join(" ")
    elif dtype == pl.Time:
        yield column.dt.to_string("%T")
    elif dtype not in (pl.Binary, pl.Duration):
        yield column.cast(pl.String)


def workbook(content: Content, options: Options) -> Iterator[Table]:
    """Every sheet that holds posts, prices or labels; failing that, the likeliest one."""
    sheets = _sheets(streams.seekable(content))
    headers = {
        name: grid.find_header(cells.head(grid.TOP_ROWS).rows(), options)
        for name, cells in sheets.items()
    }
    if not any(header.names for header in headers.values()):
        raise NotData("It is empty. Export it again.")
    wanted = [name for name, header in headers.items() if header.recognised]
    for name in wanted or [max(headers, key=lambda name: headers[name].merit)]:
        rows = enumerate(map(list, sheets[name].iter_rows()), 1)
        for piece in grid.frames(islice(rows, headers[name].end, None), headers[name].names):
            yield Table(piece, "xlsx", name if len(wanted) > 1 else None)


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
