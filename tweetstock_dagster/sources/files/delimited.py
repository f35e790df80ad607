"""CSV and TSV. A bad row costs only itself, and every row keeps its line number."""

import csv
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice

from tweetstock_dagster.sources.files import grid, limits
from tweetstock_dagster.sources.files.table import BadRow, NotData, Piece, printable
from tweetstock_dagster.sources.files.text import UNDECODED, Text, is_undecoded

SEPARATORS = {"\t": "TSV", ",": "CSV", ";": "semicolon CSV", "|": "pipe CSV"}
csv.field_size_limit(limits.LINE_BYTES - 1)


def read(text: Text, mapped: Mapping[str, str]) -> Iterator[Piece]:
    lines = chain.from_iterable(text.lines())
    top = list(islice(lines, grid.TOP_ROWS + 1))
    separator, header = _first_lines_header(top[0] if top else "", tuple(mapped.items()))
    if not header.recognised or grid.may_be_upper(header):
        separator, header = _header(top, mapped)
    elif not header.is_sure:
        header = grid.find_header([_split(line, separator) for line in top], mapped)
    _, names, end = header
    if not names:
        raise NotData("It is empty. Export it again.")
    rows = _rows(chain(top[end:], lines), end, separator, names)
    for piece in grid.Grid(tuple(map(printable, names))).pieces(rows, SEPARATORS[separator]):
        yield piece._replace(container=text.named(piece.container))


def _header(top: Sequence[str], mapped: Mapping[str, str]) -> tuple[str, grid.Header]:
    """The separator under which the first lines have the likeliest header, and that header."""
    present = [mark for mark in SEPARATORS if any(mark in line for line in top)]
    headers = {
        separator: grid.find_header([_split(line, separator) for line in top], mapped)
        # Tabs come first, because a file of one column is best left unsplit.
        for separator in dict.fromkeys(["\t", *present])
    }
    return max(headers.items(), key=lambda each: each[1].merit)


@lru_cache(maxsize=16)
def _first_lines_header(line: str, mapped: tuple[tuple[str, str], ...]) -> tuple[str, grid.Header]:
    """Most files have a first line that settles it alone, and share it with their neighbours."""
    return _header([line], dict(mapped))


def _split(line: str, separator: str) -> list[str]:
    """One line's cells, forgiving stray quotes."""
    with suppress(csv.Error):
        return next(csv.reader([line[: limits.MIB]], delimiter=separator, skipinitialspace=True))
    return []


def _rows(
    lines: Iterator[str], skipped: int, separator: str, names: Sequence[str]
) -> Iterator[tuple[int, list[str]] | BadRow]:
    """A quote that is never closed swallows the lines after it, so those are read again."""
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    number, fewest = skipped + 1, len(names)
    while True:
        with suppress(csv.Error):
            for cells in csv.reader(
                feed(), delimiter=separator, skipinitialspace=True, strict=True
            ):
                if not grid.fits(cells, names) or len(taken[-1]) >= limits.LINE_BYTES:
                    break
                source = "".join(taken)
                if len(cells) < fewest and any(cells):
                    if not source.endswith("\n") and any(names[len(cells) :]):
                        break  # The file was cut off here, perhaps within a number.
                    fewest = len(cells)
                yield _decoded(number, cells, source)
                number += len(taken)
                taken.clear()
        if not taken:
            return
        line, *swallowed = taken
        again.extendleft(reversed(swallowed))
        taken.clear()
        yield _alone(number, line, separator, names)
        number += 1


def _alone(
    number: int, line: str, separator: str, names: Sequence[str]
) -> tuple[int, list[str]] | BadRow:
    """A line that is not strict CSV. Tab-separated files often quote nothing."""
    cells = line.rstrip("\n").split("\t") if separator == "\t" else _split(line, separator)
    if len(line) >= limits.LINE_BYTES:
        reason = limits.LINE_TOO_LONG
    elif separator != "\t" and line.count('"') % 2:
        reason = "a quote is not closed"
    elif not grid.fits(cells, names) or (any(names[len(cells) :]) and line[-1] != "\n"):
        reason = f"the row does not have the header's {len(names)} fields"
    else:
        return _decoded(number, cells, line)
    return BadRow(number, reason, printable(line))


def _decoded(number: int, cells: list[str], source: str) -> tuple[int, list[str]] | BadRow:
    if source.isascii() or not is_undecoded(source):
        return number, cells
    return BadRow(number, UNDECODED, printable(source))
