"""A file's bytes, decompressed on the way and within the size limit."""

import bz2
import gzip
import hashlib
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import xxhash

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.files import limits

Content = bytes | Path
HEAD_BYTES = 1 << 16
# Reddit's dumps need it.
_LONGEST_WINDOW = {zstd.DecompressionParameter.window_log_max: 31}
_DAMAGED = (
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    tarfile.TarError,
    zipfile.BadZipFile,
)


class _Limited(io.RawIOBase):
    def __init__(self, stream: Any, limit: int) -> None:
        self._stream, self._limit, self._count = stream, limit, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(buffer)
        self._count += count
        if self._count > self._limit:
            raise UserError(limits.too_large(self._limit))
        return count


_open_zstd = partial(zstd.open, options=_LONGEST_WINDOW)
_CODECS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\x28\xb5\x2f\xfd": _open_zstd,
    # A skippable frame, with which pzstd begins its files.
    **{bytes([first]) + b"\x2a\x4d\x18": _open_zstd for first in range(0x50, 0x60)},
    b"\xfd7zXZ\x00": lzma.open,
    b"BZh": bz2.open,
}
_COMPRESSED = tuple(_CODECS)


def size(content: Content) -> int:
    return len(content) if isinstance(content, bytes) else content.stat().st_size


def digest(content: Content) -> str:
    if isinstance(content, bytes):
        return xxhash.xxh3_128_hexdigest(content)
    with content.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def is_compressed(content: Content) -> bool:
    if isinstance(content, bytes):
        return content.startswith(_COMPRESSED)
    with content.open("rb") as file:
        return is_compressed(file.read(8))


@contextmanager
def opened(content: Content) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        stream: IO[bytes] = (
            io.BytesIO(content)
            if isinstance(content, bytes)
            else stack.enter_context(content.open("rb", buffering=HEAD_BYTES))
        )
        if is_compressed(content):
            magic = stream.read(8)
            stream.seek(0)
            codec = next(codec for start, codec in _CODECS.items() if magic.startswith(start))
            limited = _Limited(codec(stream), limits.unpacked_bytes(size(content)))
            stream = io.BufferedReader(limited, HEAD_BYTES)
        yield stream


def head(content: Content, count: int = HEAD_BYTES) -> bytes:
    if isinstance(content, bytes) and not is_compressed(content):
        return content[:count]
    with opened(content) as stream:
        return stream.read(count)


def seekable(content: Content) -> Content:
    """The content without compression, for containers that are read from their end."""
    if not is_compressed(content):
        return content
    if len(unpacked := head(content, limits.UNPACKED_BYTES + 1)) > limits.UNPACKED_BYTES:
        raise UserError(limits.too_large(limits.UNPACKED_BYTES))
    return unpacked


@contextmanager
def explained() -> Iterator[None]:
    """Turns what the libraries raise on a damaged file into a sentence."""
    try:
        yield
    except _DAMAGED as error:
        raise UserError(f"It is damaged ({error}). Download or export it again.") from None
    except UnicodeError as error:
        raise UserError(f"It is not readable text ({error}). Use --encoding.") from None
    except OSError as error:
        if error.errno is not None:  # The system's fault, such as a full disk.
            raise
        raise UserError(f"It is damaged ({error}). Download or export it again.") from None
