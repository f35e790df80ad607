"""A post's text as its author wrote it. Light to import, for `tweetstock score`."""

import html
import re
import unicodedata
from functools import lru_cache

import polars as pl

_ENTITY = re.compile(r"&#?\w{1,32};")
_unescape = lru_cache(html.unescape)
# Entities, line ends, NULs, and the accents and Korean letters that macOS stores apart.
_SPELLED_OTHERWISE = r"&#?[0-9A-Za-z]+;|[\r\x00\u0300-\u036f\u1100-\u11ff\u3099\u309a]"


def clean_text(texts: pl.Series) -> pl.Series:
    """Unescaped once, with one spelling for line ends and accents."""
    odd = texts.str.contains(_SPELLED_OTHERWISE).arg_true()
    if len(odd):
        texts = texts.clone().scatter(odd, list(map(_respell, texts[odd])))
    return texts


def _respell(text: str) -> str | None:
    text = _ENTITY.sub(lambda entity: _unescape(entity[0]), text)
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    return unicodedata.normalize("NFC", text).strip() or None
