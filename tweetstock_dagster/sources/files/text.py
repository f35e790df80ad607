"""Bytes as lines of text, for CSV and JSON alike.

A stated encoding or a byte-order mark holds for the whole file. Otherwise each line is UTF-8 if it
is valid as that, and else Windows-1252. Bytes that are neither are never replaced: they stay in the
line as lone surrogates, and the reader rejects the row that has them.
"""

import io
import json
import re
from collections.abc import Iterator
from typing import IO

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.files import limits, streams
from tweetstock_dagster.sources.files.streams import Content

UNDECODED = "the row is not in UTF-8 or Windows-1252; --encoding names another"
# Any bytes can be read as Windows-1252. Those of other alphabets come out as runs like these.
_NOT_WESTERN = re.compile(r"[\x80-\x9f]|[À-ÿ]{4}|¡[\xa0-\xbf]|[”•]\d[^\0-\x7f]\d|ÿþ")


def lines(content: Content, encoding: str | None) -> Iterator[str]:
    """The file's lines. One that reaches the limit is cut there, and the rest of it dropped."""
    is_cut = False
    for part in parts(content, encoding):
        if not is_cut:
            yield part
        is_cut = part[-1] != "\n"


def parts(content: Content, encoding: str | None) -> Iterator[str]:
    """The file's lines, with line feeds for their ends. One over the limit comes in parts."""
    limit, readable, unreadable = limits.LINE_BYTES, 0, 0
    with streams.opened(content) as stream:
        reader = _reader(stream, content, encoding)
        is_open, read = reader.encoding == "utf-8" and not encoding, reader.readline
        line = read(limit).removeprefix("\ufeff")
        while line:
            if not line.isascii():
                if not is_undecoded(line):
                    readable += 1
                elif is_open and (western := _windows_1252(line)):
                    line = western
                else:
                    unreadable += 1
            yield line
            line = read(limit)
    # A damaged row costs only itself. These many show that the whole file is in another encoding.
    if unreadable > max(readable, 1) and not encoding:
        raise UserError(
            "It is not in UTF-8, UTF-16 or Windows-1252. Name its encoding with --encoding, such "
            "as gb18030 or cp1251. With --encoding utf-8, only the unreadable rows are left out."
        )


def start(content: Content, encoding: str | None) -> str:
    """The file's first characters, to tell its container by."""
    with streams.opened(content) as stream:
        return _reader(stream, content, encoding).read(streams.HEAD_BYTES).removeprefix("\ufeff")


def _reader(stream: IO[bytes], content: Content, encoding: str | None) -> io.TextIOWrapper:
    marked = json.detect_encoding(streams.head(content, 4))
    return io.TextIOWrapper(stream, encoding or marked, "surrogateescape")


def is_undecoded(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def _windows_1252(line: str) -> str | None:
    from ftfy import badness, guess_bytes

    text, _ = guess_bytes(line.encode(errors="surrogateescape"))
    return None if _NOT_WESTERN.search(text) or badness.is_bad(text) else text
