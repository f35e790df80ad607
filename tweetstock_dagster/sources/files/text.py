"""Bytes as lines of text, for CSV and JSON alike.

A stated encoding or a byte-order mark holds for the whole file. Otherwise each line is UTF-8 if it
is valid as that, and else Windows-1252. Bytes that are neither are never replaced: they stay in the
line as lone surrogates, and the reader rejects the row that has them.
"""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

from tweetstock_dagster.sources.files import limits, streams
from tweetstock_dagster.sources.files.streams import Content
from tweetstock_dagster.sources.files.table import NotData

UNDECODED = "the row is not in UTF-8 or Windows-1252; --encoding names another"
# Any bytes can be read as Windows-1252. These show that they were meant otherwise: control codes,
# words of accented letters alone, GB18030's punctuation and emoji, and the stump of a UTF-8 emoji.
_NOT_WESTERN = re.compile(
    r"[\x80-\x9f]|[À-ÿ]{4}|\b[µÀ-ÿ]{2,}\b|¡[\xa0-\xbf]|[”•]\d[^\0-\x7f]\d|[âð]\b"
)


@dataclass(frozen=True)
class Text:
    """A file's text. `counts` has its lines outside ASCII, by the encoding that they were in."""

    content: Content
    encoding: str | None
    counts: Counter[str | None] = field(default_factory=Counter)

    def start(self) -> str:
        """The first characters, to tell the container by."""
        with streams.opened(self.content) as stream:
            return self._reader(stream).read(streams.HEAD_BYTES).removeprefix("\ufeff")

    def lines(self) -> Iterator[str]:
        """A line that reaches the limit is cut there, and the rest of it dropped."""
        is_cut = False
        for part in self.parts():
            if not is_cut:
                yield part
            is_cut = part[-1] != "\n"

    def parts(self) -> Iterator[str]:
        """The lines, with line feeds for their ends. One over the limit comes in parts."""
        with streams.opened(self.content) as stream:
            reader = self._reader(stream)
            line = reader.readline(limits.LINE_BYTES).removeprefix("\ufeff")
            while line:
                yield line if line.isascii() else self._counted(line, reader.encoding)
                line = reader.readline(limits.LINE_BYTES)
        # A damaged row costs only itself. Many show that the whole file is in another encoding.
        unreadable, western = self.counts[None], self.counts["cp1252"]
        is_many = unreadable > self.counts["utf-8"] + western / 10 and self.counts.total() > 1
        if is_many and self._is_open(reader.encoding):
            raise NotData(
                "It is not in UTF-8, UTF-16 or Windows-1252. Name its encoding with --encoding, "
                "such as gb18030 or cp1251. With --encoding utf-8, the readable rows load."
            )

    def named(self, container: str) -> str:
        """The container's name, with any encoding other than Unicode that was met so far."""
        others = [name for name in self.counts if name and "utf" not in name.lower()]
        return f"{container} in {others[0]}" if others else container

    def _reader(self, stream: IO[bytes]) -> io.TextIOWrapper:
        marked = json.detect_encoding(streams.head(self.content, 4))
        return io.TextIOWrapper(stream, self.encoding or marked, "surrogateescape")

    def _is_open(self, encoding: str) -> bool:
        return encoding == "utf-8" and self.encoding is None

    def _counted(self, line: str, encoding: str) -> str:
        if not is_undecoded(line):
            self.counts[encoding] += 1
            return line
        western = _windows_1252(line) if self._is_open(encoding) else None
        self.counts["cp1252" if western else None] += 1
        return western or line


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
