"""The files in the user's folders and archives. A member's name never becomes a path."""

import io
import os
import re
import shutil
import tarfile
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.location import MARKER
from tweetstock_dagster.sources.files import binary, limits, streams
from tweetstock_dagster.sources.files.streams import Content
from tweetstock_dagster.sources.files.table import printable

# A small file is read whole and a larger one streamed. An archive's member has no file to stream
# from, so it is held for longer before it gets one.
_SMALL_FILE_BYTES, IN_MEMORY_BYTES = limits.MIB, 16 * limits.MIB
_PLAINLY_NOT_DATA = re.compile(
    r"(?i)/(readme|licen[cs]e|copying|notice|changelog)([.-][^/]*)?$|/~\$[^/]*$|/\.[^/]+$|/__MACOSX/|"
    r"\.(md|rst|pdf|html?|docx?|pptx?|png|jpe?g|gif|svg|py|ipynb|r|sh|toml|ya?ml|licen[cs]e)$"
)


class Source(NamedTuple):
    """A file to read. `named`: the user gave this very file, not a folder or archive with it.

    An archive's member has no `path`.
    """

    name: str
    content: Content
    named: bool = False
    path: Path | None = None


class Problem(NamedTuple):
    """A file that was not read: skipped as no data, or failed."""

    name: str
    reason: str
    failed: bool = True


def as_paths(names: Iterable[Path | str]) -> list[Path]:
    """An empty name, as from a failed `$(command)`, would mean the whole current folder."""
    if "" in (names := list(names)):
        raise UserError("A path is empty. Name a file, folder or archive.")
    return list(map(Path, names))


def ledger_name(path: Path, lake: Path) -> str:
    """Files in `landing/` move with their lake, so their names start there."""
    name = str(path)
    return printable(name.removeprefix(f"{lake}/") if name.startswith(f"{lake}/landing/") else name)


def is_plainly_not_data(path: Path | str) -> bool:
    return bool(_PLAINLY_NOT_DATA.search(str(path)))


@dataclass
class Walk:
    """`spool` is the folder for archive members too large for memory.

    Of `lake`, only `landing/` is searched. Other lakes are not searched at all.
    """

    spool: Path
    lake: Path
    _limit: int = 0
    _unpacked: int = 0

    def __call__(self, paths: Iterable[Path]) -> Iterator[Source | Problem]:
        for path in paths:
            path = path.expanduser().absolute()
            if path.is_dir():
                yield from self._folder(path.resolve())
            elif path.is_file():
                yield from self._file(path.parent.resolve() / path.name, named=True)
            else:
                yield Problem(printable(str(path)), "There is no such file or folder.")

    def _folder(self, folder: Path) -> Iterator[Source | Problem]:
        if folder == self.lake:
            folder /= "landing"
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            yield Problem(printable(str(folder)), f"{error.strerror}.")
            return
        if {MARKER, "landing"} <= {entry.name for entry in entries}:
            yield Problem(f"{printable(str(folder))} (another lake)", "not data", failed=False)
            return
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                yield from self._folder(Path(entry.path))
            elif entry.is_file() and not is_plainly_not_data(entry.path):
                yield from self._file(Path(entry.path))
            else:
                yield Problem(printable(entry.path), "not data", failed=False)

    def _file(self, path: Path, named: bool = False) -> Iterator[Source | Problem]:
        name = ledger_name(path, self.lake)
        try:
            with path.open("rb", buffering=0) as file:
                size = os.fstat(file.fileno()).st_size
                content = file.read() if size < _SMALL_FILE_BYTES else path
        except OSError as error:
            yield Problem(name, f"{error.strerror}.")
            return
        self._limit, self._unpacked = limits.unpacked_bytes(size), 0
        yield from self._unpack(Source(name, content, named, path), depth=0)

    def _unpack(self, source: Source, depth: int) -> Iterator[Source | Problem]:
        try:
            with streams.explained():
                members = _members(source.content)
                if members is None:
                    yield source
                    return
                if depth == limits.ARCHIVE_DEPTH:
                    raise UserError(
                        f"Archives are nested beyond the limit of {depth} levels. Unpack them."
                    )
                for member, size, stream in members:
                    name = f"{source.name}/{printable(member).removeprefix('./')}"
                    self._unpacked += size
                    if self._unpacked > self._limit:
                        raise UserError(limits.too_large(self._limit))
                    if stream is None or is_plainly_not_data(name):
                        yield Problem(name, "not data", failed=False)
                    else:
                        yield from self._unpack(Source(name, self._hold(stream, size)), depth + 1)
        except UserError as error:
            yield Problem(source.name, str(error))

    def _hold(self, stream: IO[bytes], size: int) -> Content:
        if size <= IN_MEMORY_BYTES:
            return stream.read()
        self.spool.mkdir(parents=True, exist_ok=True)
        with (path := self.spool / uuid.uuid4().hex).open("wb") as file:
            shutil.copyfileobj(stream, file, limits.MIB)
        return path


Members = Iterator[tuple[str, int, IO[bytes] | None]]


def _members(content: Content) -> Members | None:
    """An archive's files, each with its size and its stream; None for any other file."""
    head = streams.head(content, tarfile.BLOCKSIZE)
    if head.startswith((b"ustar\0", b"ustar  \0"), 257):
        return _tar_members(content)
    if head.startswith(binary.ZIP):
        whole = streams.seekable(content)
        archive = zipfile.ZipFile(io.BytesIO(whole) if isinstance(whole, bytes) else whole)
        if "[Content_Types].xml" not in archive.namelist():
            return _zip_members(archive)
        archive.close()
    return None


def _tar_members(content: Content) -> Members:
    with streams.opened(content) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if not member.isdir():
                file = archive.extractfile(member) if member.isfile() else None
                yield member.name, member.size, file
        # tarfile takes a cut or damaged header for the end, and reads no compressor's checksum.
        if archive.fileobj.tell() < archive.offset + tarfile.BLOCKSIZE:
            raise tarfile.ReadError("it ends early")
        while rest := archive.fileobj.read(limits.MIB):
            if rest.strip(b"\0"):
                raise tarfile.ReadError("it goes on after its last readable member")


def _zip_members(archive: zipfile.ZipFile) -> Members:
    with archive:
        for member in archive.infolist():
            if member.is_dir():
                continue
            try:
                stream = archive.open(member)
            except RuntimeError:
                raise UserError(
                    "It has a password or an unusual compression. Unpack it and ingest the result."
                ) from None
            with stream:
                yield member.filename, member.file_size, stream
