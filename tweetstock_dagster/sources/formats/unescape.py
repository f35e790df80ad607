"""A post's text as its author wrote it. Light to import, for `tweetstock score`."""

import ast
import html
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

import polars as pl

_ENTITY = re.compile(r"&#?\w{1,32};")
_unescape = lru_cache(html.unescape)
# Entities, line ends, NULs, and the accents and Korean letters that macOS stores apart.
_SPELLED_OTHERWISE = r"&#?[0-9A-Za-z]+;|[\r\x00\u0300-\u036f\u1100-\u11ff\u3099\u309a]"
_BYTE = r"""\\[\\'"nrt]|\\x[0-9a-fA-F]{2}"""
_PRINTED_BYTES = rf"""^b('([ -~--['\\]]|{_BYTE})*'|"([ -~--["\\]]|{_BYTE})*")$"""
# How the first two bytes of a UTF-8 character look in Windows-1252, and then in Mac OS Roman.
_MOJIBAKE = r"[Â-ô][\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]|‚[ÄÇúù]|\uf8ffü|[√¬][^\x00-\x7f]"


def clean_text(texts: pl.Series) -> pl.Series:
    return unescape(repair(texts))


def repair(texts: pl.Series) -> pl.Series:
    """Undoes what a collector did by mistake: printing bytes, or reading UTF-8 as a code page."""
    return _where(_where(texts, _PRINTED_BYTES, _from_bytes), _MOJIBAKE, _from_mojibake)


def unescape(texts: pl.Series) -> pl.Series:
    """Unescaped once, with one spelling for line ends and accents."""
    return _where(texts, _SPELLED_OTHERWISE, _respell)


def _where(texts: pl.Series, pattern: str, mend: Callable[[str], str | None]) -> pl.Series:
    """Python is slow, so it sees only the few texts that match."""
    odd = texts.str.contains(pattern).arg_true()
    if len(odd):
        texts = texts.clone().scatter(odd, pl.Series(map(mend, texts[odd]), dtype=pl.String))
    return texts


def _from_bytes(text: str) -> str | None:
    """The bytes of a character that was cut in two stay as they were printed."""
    return ast.literal_eval(text).decode(errors="backslashreplace").strip() or None


def _from_mojibake(text: str) -> str:
    from ftfy import fix_encoding

    return fix_encoding(text)


def _respell(text: str) -> str | None:
    text = _ENTITY.sub(lambda entity: _unescape(entity[0]), text)
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    return unicodedata.normalize("NFC", text).strip() or None
