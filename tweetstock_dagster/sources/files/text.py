"""Bytes as lines of text, for CSV and JSON alike.

A file has one encoding: the stated one, that of its byte-order mark, or else the one that its first
lines outside ASCII are in. Bytes that do not fit it are never replaced: they stay in the line as
lone surrogates, and the reader rejects the row that has them.
"""

import io
import json
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial
from itertools import chain, filterfalse, islice, repeat

from tweetstock_dagster.sources.files import limits, streams, western
from tweetstock_dagster.sources.files.streams import Content
from tweetstock_dagster.sources.files.table import NotData

UNDECODED = "the row is not in the file's encoding; --encoding names another"
# The encoding is chosen from so many lines outside ASCII, within so many blocks of the first.
_SAMPLE_LINES, _SAMPLE_BLOCKS = 200, 4
_BLOCK_CHARACTERS = limits.MIB
Blocks = Iterator[list[str]]


class Text:
    """A file's text, to be read once, in blocks of lines. `head` has the file's first bytes.

    `start` is the first characters, to tell the container by. If the file is taken to be
    Windows-1252, `example` shows how that reads.
    """

    def __init__(self, content: Content, head: bytes, encoding: str | None) -> None:
        self._stated, self._encoding = encoding, encoding or json.detect_encoding(head[:4])
        self.example: str | None = None
        self._rest = _blocks(content, self._encoding, has_returns=b"\r" in head)
        self._first = next(self._rest, [])
        self.start = "".join(take(iter(self._first), streams.HEAD_BYTES))[: streams.HEAD_BYTES]

    def lines(self) -> Blocks:
        """A line that reaches the limit is cut there, and the rest of it dropped."""
        is_cut = False
        for block in self.parts():
            if max(map(len, block)) < limits.LINE_BYTES and not is_cut:
                yield block
                continue
            for part in block:
                if not is_cut:
                    yield [part]
                is_cut = part[-1] != "\n"

    def parts(self) -> Blocks:
        """The lines, with line feeds for their ends. One over the limit comes in parts."""
        read = unreadable = 0
        is_open = self._encoding == "utf-8" and self._stated is None
        for block in chain([self._first], self._rest) if self._first else ():
            if is_open and not all(map(str.isascii, block)):
                if not read:
                    block = self._sampled(block)
                if self.example:
                    block = list(map(_western, block))
                odd = list(filterfalse(str.isascii, block))
                read += len(odd)
                unreadable += sum(map(is_undecoded, odd))
            yield block
        # A damaged row costs only itself. Many show that the whole file is in another encoding.
        # Most bytes are valid Windows-1252, so there it takes fewer.
        if read > 1 and unreadable > read / (10 if self.example else 2):
            raise NotData(
                "It does not read as UTF-8, UTF-16 or Windows-1252. Name its encoding with "
                "--encoding, such as cp1252, mac_roman, cp1250, cp1251 or gb18030. "
                "With --encoding utf-8, the readable rows load."
            )

    def named(self, container: str) -> str:
        """The container's name, with any encoding other than Unicode that was met so far."""
        if self.example:
            return f"{container} in cp1252, as in {self.example!r}"
        is_other = self._stated and "utf" not in self._stated.lower()
        return f"{container} in {self._stated}" if is_other else container

    def _sampled(self, block: list[str]) -> list[str]:
        """Settles the encoding from this block on, and returns it with the others that it read."""
        sample = list(filterfalse(str.isascii, block))
        for more in islice(self._rest, _SAMPLE_BLOCKS if len(sample) < _SAMPLE_LINES else 0):
            block = block + more
            sample += filterfalse(str.isascii, more)
        sample = sample[:_SAMPLE_LINES]
        if not_utf8 := [line for line in sample if is_undecoded(line)]:
            self.example = western.example(not_utf8, [s for s in sample if not is_undecoded(s)])
        return block


def _blocks(content: Content, encoding: str, has_returns: bool) -> Blocks:
    if (
        isinstance(content, bytes)
        and encoding == "utf-8"
        and 0 < len(content) < limits.LINE_BYTES
        and not (streams.is_compressed(content) or content.startswith(BOM_UTF8) or b"\r" in content)
    ):
        # Splitting the bytes takes a third of the time of splitting the text.
        return iter([[line.decode(encoding, "surrogateescape") for line in io.BytesIO(content)]])
    return _streamed(content, encoding, has_returns)


def _streamed(content: Content, encoding: str, has_returns: bool) -> Blocks:
    """Looking for carriage returns doubles the reader's time, so it is spared that if it can be."""
    with streams.opened(content) as stream:
        newline = None if has_returns else "\n"
        reader = io.TextIOWrapper(stream, encoding, "surrogateescape", newline)
        reader._CHUNK_SIZE = streams.HEAD_BYTES  # type: ignore[attr-defined]
        rest = iter(partial(reader.readline, limits.LINE_BYTES), "")
        first = next(rest, "").removeprefix("\ufeff")
        lines = chain([first], rest)
        while first and (block := take(lines, _BLOCK_CHARACTERS)):
            if not has_returns and any(map(str.__contains__, block, repeat("\r"))):
                block = io.StringIO("".join(block), newline=None).readlines()
            yield block


def take(lines: Iterator[str], size: int) -> list[str]:
    """The next lines, until they have that many characters."""
    block = []
    for line in lines:
        block.append(line)
        if (size := size - len(line)) < 0:
            break
    return block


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
