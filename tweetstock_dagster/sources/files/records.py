"""JSON and JSON lines, as tables whose columns are dotted key paths."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any, AnyStr

import msgspec
import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.files import limits, nesting, streams, tweets
from tweetstock_dagster.sources.files.nesting import Record
from tweetstock_dagster.sources.files.streams import Content
from tweetstock_dagster.sources.files.table import CONTENT_CHARACTERS, BadRow, Table, frame
from tweetstock_dagster.sources.options import Options

# A document under a comment or a code fence, which is to be refused as JSON and not as CSV.
_PASTED = r"(//|```).*\n\s*[\[{]\s*\n"
_JSON = re.compile(r'\s*(\[\s*[{\[\]]|\{\s*["}])|(.*\n){1,3}\{"|' + _PASTED)
_DOCUMENT = re.compile(r"\s*(\[|\{\s*\n(?!\{)|\{.*[\[{,]\s*\n(?!\{)|\{.*\[\s*\n)|" + _PASTED)
_BETWEEN_OBJECTS = re.compile(r"[\s,\]]*(\[[\s\]]*)?")
_TOO_DEEP = "the JSON is nested beyond the limit of about 1,000 levels"
_BLOCK_BYTES = 16 * limits.MIB
_PIECE_RECORDS = 10_000
Numbered = tuple[int, Record]


def _start(head: bytes) -> str:
    return head.decode(json.detect_encoding(head), "replace")


def is_json(head: bytes) -> bool:
    return head.startswith(b'{"') or bool(_JSON.match(_start(head)))


def read(content: Content, options: Options, every_column: bool = False) -> Iterator[Table]:
    head = streams.head(content)
    encoding = options.encoding or json.detect_encoding(head)
    wanted = None if every_column else nesting.wanted_paths(options.columns.values())
    fast = encoding == "utf-8" and not (every_column or options.columns)
    with streams.opened(content) as stream:
        if _DOCUMENT.match(_start(head)):
            found = _document(io.TextIOWrapper(stream, encoding, "replace"))
            yield Table(_frame(islice(found, _PIECE_RECORDS), wanted), "JSON")
            while piece := list(islice(found, _PIECE_RECORDS)):
                yield Table(_frame(piece, wanted), "JSON")
            return
        text: IO[Any] = stream
        if encoding != "utf-8":
            text = io.TextIOWrapper(stream, encoding, "replace")
        first = 1
        for block in _blocks(streams.lines(text)):
            if fast and (plain := tweets.decode(block)):
                lines = pl.int_range(first, first + len(block), eager=True)
                yield Table(frame(tweets.columns(plain), lines, []), "JSON lines")
            else:
                yield Table(_frame(_lines(block, first), wanted), "JSON lines")
            first += len(block)


def _blocks(lines: Iterable[AnyStr]) -> Iterator[list[AnyStr]]:
    block: list[AnyStr] = []
    size = 0
    for line in lines:
        block.append(line)
        if (size := size + len(line)) > _BLOCK_BYTES:
            yield block
            block, size = [], 0
    if block:
        yield block


def _frame(found: Iterable[Numbered | BadRow], wanted: set[str] | None) -> pl.DataFrame:
    items = list(found)
    bad = [item for item in items if isinstance(item, BadRow)]
    good = [item for item in items if not isinstance(item, BadRow)]
    columns = nesting.flatten([record for _, record in good], wanted)
    return frame(columns, [line for line, _ in good], bad)


def _lines(block: list[AnyStr], first: int) -> Iterator[Numbered | BadRow]:
    for number, line in enumerate(block, first):
        try:
            if line.strip():
                yield from _records(number, _decode(line))
        except (ValueError, RecursionError) as error:
            start = line[:CONTENT_CHARACTERS]
            shown = start.decode(errors="replace") if isinstance(start, bytes) else start
            yield BadRow(number, _reason(line, error), shown.rstrip())


def _decode(line: bytes | str) -> Any:
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError:
        return json.loads(line)  # It reads what Python writes: NaN, and half an emoji.


def _reason(line: bytes | str, error: Exception) -> str:
    if len(line) >= limits.LINE_BYTES:
        return f"the line is over the limit of {limits.LINE_BYTES // limits.MIB} MiB"
    if isinstance(error, UnicodeError):
        return "the line is not UTF-8; --encoding names another"
    return _TOO_DEEP if isinstance(error, RecursionError) else "the line is not valid JSON"


def _records(line: int, value: Any) -> Iterator[Numbered | BadRow]:
    for record in nesting.unwrap(value):
        if isinstance(record, dict):
            yield line, record
        else:
            yield BadRow(line, "not a JSON object", json.dumps(record)[:CONTENT_CHARACTERS])


def _document(text: IO[str]) -> Iterator[Numbered | BadRow]:
    """The objects of an array, or objects one after another, without holding them all."""
    decoder, buffer, start, line = json.JSONDecoder(), "", 0, 1
    while True:
        gap = _BETWEEN_OBJECTS.match(buffer, start)
        assert gap
        start, line = gap.end(), line + gap[0].count("\n")
        try:
            value, end = decoder.raw_decode(buffer, start)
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
            if more := text.read(max(4 * limits.MIB, len(buffer))):
                buffer += more
                continue
            if buffer:
                raise UserError(f"Line {at} is not valid JSON ({cause}). Fix it there.") from None
            return
        yield from _records(line, value)
        start, line = end, line + buffer.count("\n", start, end)
