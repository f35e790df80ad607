"""Bytes as lines of text, for CSV and JSON alike.

A file has one encoding: the stated one, that of its byte-order mark, or else the one that its first
lines outside ASCII are in. Bytes that do not fit it are never replaced: they stay in the line as
lone surrogates, and the reader rejects the row that has them.
"""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import IO

from tweetstock_dagster.sources.files import limits, streams, western
from tweetstock_dagster.sources.files.streams import Content
from tweetstock_dagster.sources.files.table import NotData

UNDECODED = "the row is not in the file's encoding; --encoding names another"
# The encoding is chosen from so many lines outside ASCII, within so many characters of the first.
_SAMPLE_LINES, _SAMPLE_REACH = 200, 4 * limits.MIB


@dataclass
class Text:
    """A file's text. If it is taken to be Windows-1252, `example` shows how that reads."""

    content: Content
    encoding: str | None
    example: str | None = None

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
        read = unreadable = 0
        with streams.opened(self.content) as stream:
            reader = self._reader(stream)
            is_open = reader.encoding == "utf-8" and self.encoding is None
            lines = iter(partial(reader.readline, limits.LINE_BYTES), "")
            if not (first := next(lines, "").removeprefix("\ufeff")):
                return
            for line in chain([first], lines):
                if line.isascii():
                    yield line
                    continue
                is_first = is_open and not read
                for part in self._sampled(line, lines) if is_first else [line]:
                    text = _western(part) if self.example else part
                    read += not text.isascii()
                    unreadable += is_undecoded(text)
                    yield text
        # A damaged row costs only itself. Many show that the whole file is in another encoding.
        # Most bytes are valid Windows-1252, so there it takes fewer.
        if is_open and read > 1 and unreadable > read / (10 if self.example else 2):
            raise NotData(
                "It does not read as UTF-8, UTF-16 or Windows-1252. Name its encoding with "
                "--encoding, such as cp1252, mac_roman, cp1250, cp1251 or gb18030. "
                "With --encoding utf-8, the readable rows load."
            )

    def named(self, container: str) -> str:
        """The container's name, with any encoding other than Unicode that was met so far."""
        if self.example:
            return f"{container} in cp1252, as in {self.example!r}"
        is_other = self.encoding and "utf" not in self.encoding.lower()
        return f"{container} in {self.encoding}" if is_other else container

    def _sampled(self, first: str, rest: Iterator[str]) -> list[str]:
        """Settles the encoding from the first line outside ASCII on, and returns what it read."""
        taken, sample, size = [first], [first], 0
        for line in rest:
            taken.append(line)
            size += len(line)
            if not line.isascii():
                sample.append(line)
            if len(sample) == _SAMPLE_LINES or size > _SAMPLE_REACH:
                break
        if not_utf8 := [line for line in sample if is_undecoded(line)]:
            self.example = western.example(not_utf8, [s for s in sample if not is_undecoded(s)])
        return taken

    def _reader(self, stream: IO[bytes]) -> io.TextIOWrapper:
        marked = json.detect_encoding(streams.head(self.content, 4))
        return io.TextIOWrapper(stream, self.encoding or marked, "surrogateescape")


def _western(line: str) -> str:
    """A line of a Windows-1252 file, which may have had UTF-8 appended to it."""
    if line.isascii() or (not is_undecoded(line) and western.is_real_utf8(line)):
        return line
    return western.reread(line)


def is_undecoded(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False
