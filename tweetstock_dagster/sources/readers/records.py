"""JSON and JSON lines, as tables whose columns are dotted key paths."""

import io
import json
import re
from collections.abc import Iterator
from typing import IO, Any, Required, TypedDict

import msgspec

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources import limits
from tweetstock_dagster.sources.options import Options
from tweetstock_dagster.sources.readers import nesting, streams
from tweetstock_dagster.sources.readers.nesting import Record
from tweetstock_dagster.sources.readers.streams import Content
from tweetstock_dagster.sources.readers.table import (
    CONTENT_CHARACTERS,
    PIECE_ROWS,
    BadRow,
    Table,
    frame,
)

_JSON = re.compile(r'\s*(\[\s*[{\[\]]|\{\s*["}])|(.*\n){1,3}\{"')
_DOCUMENT = re.compile(r"\s*(\[|\{\s*\n(?!\{)|\{.*[\[{,]\s*\n(?!\{)|\{.*\[\s*\n)")
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*")
_TOO_DEEP = "the JSON is nested beyond the limit of about 1,000 levels"
Numbered = tuple[int, Record]


class _User(TypedDict, total=False):
    screen_name: str | None
    id_str: str | None


class _Extended(TypedDict, total=False):
    full_text: str | None


class _Status(TypedDict, total=False):
    text: str | None
    full_text: str | None
    extended_tweet: _Extended | None
    user: _User | None


class _Tweet(_Status, total=False):
    """What is used of a Twitter v1.1 line. Skipping the rest unparsed is three times as fast."""

    id_str: Required[str]
    created_at: Required[str]
    lang: str | None
    retweet_count: int | None
    retweeted_status: _Status | None
    # Columns that researchers add.
    ticker: Any
    symbol: Any
    label: Any
    sentiment: Any


_decode_tweet = msgspec.json.Decoder(_Tweet).decode


def _start(head: bytes) -> str:
    return head.decode(json.detect_encoding(head), "replace")


def is_json(head: bytes) -> bool:
    return head.startswith(b'{"') or bool(_JSON.match(_start(head)))


def read(content: Content, options: Options, every_column: bool = False) -> Iterator[Table]:
    head = streams.head(content)
    encoding = options.encoding or json.detect_encoding(head)
    with streams.opened(content) as stream:
        if _DOCUMENT.match(_start(head)):
            container, found = "JSON", _document(io.TextIOWrapper(stream, encoding))
        else:
            text = stream if encoding == "utf-8" else io.TextIOWrapper(stream, encoding, "replace")
            container, found = "JSON lines", _lines(text, not (every_column or options.columns))
        wanted = None if every_column else nesting.wanted_paths(options.columns.values())
        good: list[Record] = []
        lines: list[int] = []
        bad: list[BadRow] = []
        for item in found:
            if len(good) + len(bad) >= PIECE_ROWS // 5:  # Whole records are large.
                yield Table(frame(nesting.flatten(good, wanted), lines, bad), container)
                good, lines, bad = [], [], []
            if isinstance(item, BadRow):
                bad.append(item)
            else:
                lines.append(item[0])
                good.append(item[1])
        yield Table(frame(nesting.flatten(good, wanted), lines, bad), container)


def tweets(content: Content) -> list[Any] | None:
    """The records of a small file of nothing but sound Twitter v1.1 lines; else None."""
    if not isinstance(content, bytes) or not content.startswith(b"{"):
        return None
    try:
        return list(map(_decode_tweet, io.BytesIO(content)))
    except (ValueError, RecursionError):
        return None


def _lines(stream: IO[Any], only_used: bool) -> Iterator[Numbered | BadRow]:
    for number, line in enumerate(streams.lines(stream), 1):
        try:
            if only_used:
                try:
                    yield number, _decode_tweet(line)  # type: ignore[misc]
                    continue
                except ValueError:
                    pass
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
