"""CSV and TSV. A bad row costs only itself, and every row keeps its line number."""

import csv
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from tweetstock_dagster.sources.files import grid, limits
from tweetstock_dagster.sources.files.table import BadRow, NotData, Table, printable
from tweetstock_dagster.sources.files.text import UNDECODED, Text, is_undecoded
from tweetstock_dagster.sources.options import Options

SEPARATORS = {"\t": "TSV", ",": "CSV", ";": "semicolon CSV", "|": "pipe CSV"}
csv.field_size_limit(limits.LINE_BYTES - 1)


def read(text: Text, options: Options) -> Iterator[Table]:
    lines = text.lines()
    top = list(islice(lines, grid.TOP_ROWS + 1))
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
    rows = _rows(chain(top[end:], lines), end, separator, names)
    for frame in grid.frames(rows, [printable(name) for name in names]):
        yield Table(frame, text.named(SEPARATORS[separator]))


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
        reason = f"the line is over the limit of {limits.LINE_BYTES // limits.MIB} MiB"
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
