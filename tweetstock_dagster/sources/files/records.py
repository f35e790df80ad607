"""JSON and JSON lines, as tables whose columns are dotted key paths."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec
import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.files import limits, nesting, streams, tweets
from tweetstock_dagster.sources.files.nesting import Record
from tweetstock_dagster.sources.files.table import (
    CONTENT_CHARACTERS,
    BadRow,
    Table,
    frame,
    printable,
)
from tweetstock_dagster.sources.files.text import UNDECODED, Text, is_undecoded
from tweetstock_dagster.sources.options import Options

# A document under a comment or a code fence, which is to be refused as JSON and not as CSV.
_PASTED = r"(//|```).*\n\s*[\[{]\s*\n"
# Twitter's archives assign their JSON to a variable.
_ASSIGNMENT = re.compile(r"(window\.YTD|Grailbird\.data)(\.\w+)+ =\s+(?=[\[{])")
_JSON = re.compile(r'\s*(\[\s*[{\[\]]|\{\s*["}])|(.*\n){1,3}\{"|' + _PASTED)
_DOCUMENT = re.compile(r"\s*(\[|\{\s*\n(?!\{)|\{.*[\[{,]\s*\n(?!\{)|\{.*\[\s*\n)|" + _PASTED)
_BETWEEN_OBJECTS = re.compile(r"[\s,;\]]*(\[[\s\]]*)?")
_TOO_DEEP = "the JSON is nested beyond the limit of about 1,000 levels"
_BLOCK_BYTES = 16 * limits.MIB
_PIECE_RECORDS = 10_000
Numbered = tuple[int, Record]


def is_json(start: str) -> bool:
    return bool(_JSON.match(start) or _ASSIGNMENT.match(start))


def read(text: Text, start: str, options: Options, every_column: bool) -> Iterator[Table]:
    """`start` is the beginning of the file's text."""
    wanted = None if every_column else nesting.wanted_paths(options.columns.values())
    if _DOCUMENT.match(start) or _ASSIGNMENT.match(start):
        found = _document(text.parts())
        yield Table(_frame(islice(found, _PIECE_RECORDS), wanted), text.named("JSON"))
        while piece := list(islice(found, _PIECE_RECORDS)):
            yield Table(_frame(piece, wanted), text.named("JSON"))
        return
    first = 1
    for block in _blocks(text.lines()):
        if not (every_column or options.columns) and (plain := tweets.decode(block)):
            lines = pl.int_range(first, first + len(block), eager=True)
            yield Table(frame(tweets.columns(plain), lines, []), text.named("JSON lines"))
        else:
            yield Table(_frame(_lines(block, first), wanted), text.named("JSON lines"))
        first += len(block)


def _blocks(lines: Iterator[str]) -> Iterator[list[str]]:
    while block := _take(lines, _BLOCK_BYTES):
        yield block


def _take(lines: Iterator[str], size: int) -> list[str]:
    """The next lines, until they have that many characters."""
    block = []
    for line in lines:
        block.append(line)
        if (size := size - len(line)) < 0:
            break
    return block


def _frame(found: Iterable[Numbered | BadRow], wanted: set[str] | None) -> pl.DataFrame:
    items = list(found)
    bad = [item for item in items if isinstance(item, BadRow)]
    good = [item for item in items if not isinstance(item, BadRow)]
    columns = nesting.flatten([record for _, record in good], wanted)
    return frame(columns, [line for line, _ in good], bad)


def _lines(block: list[str], first: int) -> Iterator[Numbered | BadRow]:
    for number, line in enumerate(block, first):
        try:
            if line.strip():
                yield from _records(number, _decode(line))
        except (ValueError, RecursionError) as error:
            shown = printable(line[:CONTENT_CHARACTERS].rstrip())
            yield BadRow(number, _reason(line, error), shown)


def _decode(line: str) -> Any:
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError:
        return json.loads(line)  # It reads what Python writes: NaN, and half an emoji.


def _reason(line: str, error: Exception) -> str:
    if len(line) >= limits.LINE_BYTES:
        return f"the line is over the limit of {limits.LINE_BYTES // limits.MIB} MiB"
    if isinstance(error, UnicodeError):
        return UNDECODED
    return _TOO_DEEP if isinstance(error, RecursionError) else "the line is not valid JSON"


def _records(line: int, value: Any) -> Iterator[Numbered | BadRow]:
    for record in nesting.unwrap(value):
        if isinstance(record, dict):
            yield line, record
        else:
            yield BadRow(line, "not a JSON object", json.dumps(record)[:CONTENT_CHARACTERS])


def _document(parts: Iterator[str]) -> Iterator[Numbered | BadRow]:
    """The objects of an array, or objects one after another, without holding them all."""
    decoder, buffer = json.JSONDecoder(), "".join(_take(parts, streams.HEAD_BYTES))
    assigned = _ASSIGNMENT.match(buffer)
    start = assigned.end() if assigned else 0
    line = 1 + buffer.count("\n", 0, start)
    while True:
        gap = _BETWEEN_OBJECTS.match(buffer, start)
        assert gap
        start, line = gap.end(), line + gap[0].count("\n")
        try:
            value, end = decoder.raw_decode(buffer, start)
            # From Python 3.12 on, the decoder takes more levels than unwrapping them can.
            records = list(_records(line, value))
        except RecursionError:
            raise UserError(f"At line {line}, {_TOO_DEEP}. Export it again.") from None
        except ValueError as error:
            cause = getattr(error, "msg", error)
            at = line + buffer.count("\n", start, getattr(error, "pos", start))
            buffer, start = buffer[start:], 0
            if len(buffer) > limits.JSON_OBJECT_BYTES:
                raise UserError(
                    f"The JSON at line {line} is damaged, or is one object over the limit of "
                    f"{limits.JSON_OBJECT_BYTES // limits.MIB} MiB. Save it as JSON lines."
                ) from None
            if more := "".join(_take(parts, max(4 * limits.MIB, len(buffer)))):
                buffer += more
                continue
            if buffer:
                raise UserError(f"Line {at} is not valid JSON ({cause}). Fix it there.") from None
            return
        if is_undecoded(source := buffer[start:end]):
            yield BadRow(line, UNDECODED, printable(source[:CONTENT_CHARACTERS]))
        else:
            yield from records
        start, line = end, line + buffer.count("\n", start, end)
