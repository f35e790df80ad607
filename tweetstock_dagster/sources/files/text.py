"""Bytes as lines of text, for CSV and JSON alike.

Bytes that do not fit the file's encoding are never replaced: they stay in the line as lone
surrogates, and the reader rejects the row that has them.
"""

import io
import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, filterfalse

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.files import limits, streams
from tweetstock_dagster.sources.files.streams import Content

UNDECODED = "the row is not in the file's encoding; --encoding names another"
# Windows writes these with the same bytes in Western Europe, Central Europe and Turkey (but for
# the pound), and none is a quote or a dash on a Mac. Any other byte could mean several things.
_UNMISTAKABLE = "‘’“”„–—…•€£©®™°±\xa0áäçéíóöúüßÄÖÜ".encode("cp1252") + bytes(range(128))
_LIKELY_ENCODINGS = ("cp1252", "mac_roman", "cp1250", "cp1254", "cp1251", "gb18030")
_BLOCK_CHARACTERS = limits.MIB
Blocks = Iterator[list[str]]


class Text:
    """A file's text, to be read once, in blocks of lines. `head` has the file's first bytes.

    `start` is the first characters, to tell the container by.
    """

    def __init__(self, content: Content, head: bytes, encoding: str | None) -> None:
        self._stated, self._encoding = encoding, encoding or json.detect_encoding(head[:4])
        self._is_windows = False
        self._rest = _blocks(content, self._encoding)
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
        blocks = chain([self._first], self._rest) if self._first else self._rest
        return (
            self._unstated(blocks) if (self._stated, self._encoding) == (None, "utf-8") else blocks
        )

    def named(self, container: str) -> str:
        """The container's name, with any encoding other than Unicode that was met so far."""
        encoding = "cp1252" if self._is_windows else self._stated or "utf-8"
        return container if "utf" in encoding.lower() else f"{container} in {encoding}"

    def _unstated(self, blocks: Blocks) -> Blocks:
        """UTF-8, or Windows-1252 where no byte leaves a doubt. No encoding is guessed."""
        outside_ascii = unreadable = 0
        example = ""
        for block in blocks:
            odd = list(filterfalse(str.isascii, block))
            bad = list(filter(is_undecoded, odd))
            if self._is_windows or (bad and not outside_ascii):
                doubtful = [line for line in odd if _bytes(line).translate(None, _UNMISTAKABLE)]
                if doubtful and self._is_windows:
                    raise _in_doubt(doubtful[0])
                self._is_windows = not doubtful
            outside_ascii += len(odd)
            if self._is_windows:
                block = [_bytes(line).decode("cp1252") for line in block]
            elif bad:
                unreadable, example = unreadable + len(bad), example or bad[0]
            yield block
        # A damaged row costs only itself. Many show that the whole file is in another encoding.
        if unreadable > max(1, outside_ascii / 2):
            raise _in_doubt(example)


def _in_doubt(line: str) -> UserError:
    word = max(re.findall(rb"[^\0- ,;]{1,24}", _bytes(line)), key=lambda word: not word.isascii())
    readings = (f"{name} reads {word.decode(name, 'replace')!r}" for name in _LIKELY_ENCODINGS)
    return UserError(
        f"It is not UTF-8, and could be in several encodings: {', '.join(readings)}. "
        "Name the right one with --encoding, or save the file as UTF-8."
    )


def _blocks(content: Content, encoding: str) -> Blocks:
    with streams.opened(content) as stream:
        reader = io.TextIOWrapper(stream, encoding, "surrogateescape")
        reader._CHUNK_SIZE = streams.HEAD_BYTES  # type: ignore[attr-defined]
        rest = iter(partial(reader.readline, limits.LINE_BYTES), "")
        first = next(rest, "").removeprefix("\ufeff")
        lines = chain([first], rest)
        while first and (block := take(lines, _BLOCK_CHARACTERS)):
            yield block


def take(lines: Iterator[str], size: int) -> list[str]:
    """The next lines, until they have that many characters."""
    block = []
    for line in lines:
        block.append(line)
        if (size := size - len(line)) < 0:
            break
    return block


def _bytes(line: str) -> bytes:
    return line.encode(errors="surrogateescape")


def is_undecoded(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False
