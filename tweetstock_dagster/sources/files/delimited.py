"""CSV and TSV. A bad row costs only itself, and every row keeps its line number."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from tweetstock_dagster.sources.files import grid, limits, streams
from tweetstock_dagster.sources.files.streams import Content
from tweetstock_dagster.sources.files.table import BadRow, NotData, Table, printable
from tweetstock_dagster.sources.options import Options

SEPARATORS = {"\t": "TSV", ",": "CSV", ";": "semicolon CSV", "|": "pipe CSV"}
_UNDECODED = re.compile("[\udc80-\udcff]")
csv.field_size_limit(limits.LINE_BYTES - 1)


def read(content: Content, options: Options) -> Iterator[Table]:
    head = streams.head(content, 8 * limits.MIB)
    encoding = options.encoding or _encoding(head)
    if head[:200].decode(encoding, "replace").count("\0") > 2:
        raise NotData("It is not text, JSON, xlsx or Parquet. Export it as one of those.")
    with streams.opened(content) as stream:
        lines = streams.lines(io.TextIOWrapper(stream, encoding, "surrogateescape"))
        top = [next(lines, "").removeprefix("\ufeff"), *islice(lines, grid.TOP_ROWS)]
        present = [mark for mark in SEPARATORS if any(mark in line for line in top)]
        headers = {
            separator: grid.find_header([_split(line, separator) for line in top], options)
            # Tabs come first, because a file of one column is best left unsplit.
            for separator in dict.fromkeys(["\t", *present])
        }
        separator = max(headers, key=lambda separator: headers[separator].merit)
        _, names, end = headers[separator]
        if not names:
            raise NotData("It is empty. Export it again.")
        container = SEPARATORS[separator] + ("" if "utf" in encoding else f" in {encoding}")
        rows = _rows(chain(top[end:], lines), end, separator, names, encoding)
        for frame in grid.frames(rows, [printable(name) for name in names]):
            yield Table(frame, container)


def _encoding(head: bytes) -> str:
    """Judged at the first bytes outside ASCII, so that one damaged row does not garble the rest."""
    if head.isascii():
        return "utf-8"
    from bs4 import UnicodeDammit

    sample = next(re.finditer(rb"[\x80-\xff]+[\x00-\x7f]{0,2}", head))[0] + b"  "
    return UnicodeDammit(sample, user_encodings=["utf-8", "cp1252"]).original_encoding or "utf-8"


def _split(line: str, separator: str) -> list[str]:
    """One line's cells, forgiving stray quotes."""
    with suppress(csv.Error):
        return next(csv.reader([line[: limits.MIB]], delimiter=separator, skipinitialspace=True))
    return []


def _rows(
    lines: Iterator[str], skipped: int, separator: str, names: Sequence[str], encoding: str
) -> Iterator[tuple[int, list[str]] | BadRow]:
    """A quote that is never closed swallows the lines after it, so those are read again."""
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    number = skipped + 1
    while True:
        with suppress(csv.Error):
            for cells in csv.reader(
                feed(), delimiter=separator, skipinitialspace=True, strict=True
            ):
                if not grid.fits(cells, names) and any(map(str.strip, cells)):
                    break
                yield _decoded(number, cells, "".join(taken), encoding)
                number += len(taken)
                taken.clear()
        if not taken:
            return
        line, *swallowed = taken
        again.extendleft(reversed(swallowed))
        taken.clear()
        yield _alone(number, line, separator, names, encoding)
        number += 1


def _alone(
    number: int, line: str, separator: str, names: Sequence[str], encoding: str
) -> tuple[int, list[str]] | BadRow:
    """A line that is not strict CSV. Tab-separated files often quote nothing."""
    cells = line.rstrip("\n").split("\t") if separator == "\t" else _split(line, separator)
    if len(line) >= limits.LINE_BYTES:
        reason = f"the line is over the limit of {limits.LINE_BYTES // limits.MIB} MiB"
    elif separator != "\t" and line.count('"') % 2:
        reason = "a quote is not closed"
    elif not grid.fits(cells, names):
        reason = f"the row does not have the header's {len(names)} fields"
    else:
        return _decoded(number, cells, line, encoding)
    return BadRow(number, reason, printable(line))


def _decoded(
    number: int, cells: list[str], text: str, encoding: str
) -> tuple[int, list[str]] | BadRow:
    if text.isascii() or not _UNDECODED.search(text):
        return number, cells
    return BadRow(number, f"the row is not {encoding}; --encoding names another", printable(text))
