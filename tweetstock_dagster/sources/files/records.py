"""JSON and JSON lines, as records with their line numbers."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import msgspec

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.files import limits, nesting, streams
from tweetstock_dagster.sources.files.flattening import KeyPaths
from tweetstock_dagster.sources.files.nesting import Record
from tweetstock_dagster.sources.files.skimming import Skimmed, Skimmer
from tweetstock_dagster.sources.files.table import CONTENT_CHARACTERS, BadRow, Piece, printable
from tweetstock_dagster.sources.files.text import UNDECODED, Text, is_undecoded, take

# A document under a comment or a code fence, which is to be refused as JSON and not as CSV.
_PASTED = r"(//|```).*\n\s*[\[{]\s*\n"
# Twitter's archives assign their JSON to a variable.
_ASSIGNMENT = re.compile(r"(window\.YTD|Grailbird\.data)(\.\w+)+ =\s+(?=[\[{])")
_JSON = re.compile(r'\s*(\[\s*[{\[\]]|\{\s*["}])|(.*\n){1,3}\{"|' + _PASTED)
# An array, or an object whose first line ends with something open.
_DOCUMENT = re.compile(r"\s*(\[|(?=\{)(?>.*\S)((?<=[{,])\s*\n(?!\{)|(?<=\[)\s*\n))|" + _PASTED)
_BETWEEN_OBJECTS = re.compile(r"[\s,;\]]*(\[[\s\]]*)?")
_TOO_DEEP = "the JSON is nested beyond the limit of about 1,000 levels"
_PIECE_BYTES = 16 * limits.MIB
_PIECE_RECORDS = 10_000
Numbered = tuple[int, Record | Skimmed]


def is_json(start: str) -> bool:
    return bool(_JSON.match(start) or _ASSIGNMENT.match(start))


class JsonReader:
    """`wanted` has the plain names of the key paths whose values count. None means all."""

    def __init__(self, wanted: frozenset[str] | None) -> None:
        self._layout = KeyPaths(wanted)
        self._skimmer = Skimmer(wanted) if wanted else None

    def read(self, text: Text) -> Iterator[Piece]:
        """A file with no records, such as an empty page of results, has no piece."""
        if _DOCUMENT.match(text.start) or _ASSIGNMENT.match(text.start):
            found = _document(chain.from_iterable(text.parts()))
            while items := list(islice(found, _PIECE_RECORDS)):
                yield self._piece(items, text.named("JSON"))
            return
        lines, first = chain.from_iterable(text.lines()), 1
        while block := take(lines, _PIECE_BYTES):
            if items := list(self._lines(block, first)):
                yield self._piece(items, text.named("JSON lines"))
            first += len(block)

    def _piece(self, items: list[Numbered | BadRow], container: str) -> Piece:
        bad = [item for item in items if type(item) is BadRow]
        good = [item for item in items if type(item) is not BadRow] if bad else items
        rows, lines = [item[1] for item in good], [item[0] for item in good]
        return Piece(self._layout, container, rows, lines, bad)

    def _lines(self, block: Iterable[str], first: int) -> Iterator[Numbered | BadRow]:
        skimmer = self._skimmer
        for number, line in enumerate(block, first):
            teaches = None
            if skimmer:
                try:
                    yield number, skimmer.decode(line)
                    continue
                except msgspec.ValidationError:
                    teaches = skimmer
                except ValueError, RecursionError:
                    pass  # Decoding it in full tells what is wrong, if anything is.
            try:
                if line.strip():
                    value = _decode(line)
                    if teaches:
                        teaches.learn(value)
                    yield from _records(number, value)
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
        return limits.LINE_TOO_LONG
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
    decoder, buffer = json.JSONDecoder(), "".join(take(parts, streams.HEAD_BYTES))
    assigned = _ASSIGNMENT.match(buffer)
    start = assigned.end() if assigned else 0
    line = 1 + buffer.count("\n", 0, start)
    while True:
        gap = _BETWEEN_OBJECTS.match(buffer, start)
        assert gap
        start, line = gap.end(), line + gap[0].count("\n")
        try:
            value, end = decoder.raw_decode(buffer, start)
            # The decoder takes more levels than unwrapping them can.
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
            if more := "".join(take(parts, max(4 * limits.MIB, len(buffer)))):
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
