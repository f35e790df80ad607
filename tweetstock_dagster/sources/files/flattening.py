"""JSON records as text columns, which are named by their dotted key paths."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from types import NoneType
from typing import Any

import polars as pl
from msgspec import UNSET, UnsetType

from tweetstock_dagster.sources.files import nesting
from tweetstock_dagster.sources.files.nesting import Record
from tweetstock_dagster.sources.files.skimming import DEPTH, Objects, Skimmed
from tweetstock_dagster.sources.files.table import Column, printable
from tweetstock_dagster.sources.formats import exports
from tweetstock_dagster.sources.formats.exports import plain

_SCALARS = {str, int, float, bool}


@dataclass(frozen=True)
class KeyPaths:
    """The layout of JSON records. With no `wanted`, every key is, and they keep their order."""

    wanted: frozenset[str] | None

    def columns(self, pieces: Sequence[list[Record | Skimmed]]) -> Iterable[Column]:
        records = list(chain.from_iterable(pieces))
        owners = [owner for owner, piece in enumerate(pieces) for _ in piece]
        columns = self._flatten(records, owners, prefix="", depth=1)
        if self.wanted is None:
            return _merged(columns, key=lambda name: name)
        # In an order of their own, which the first rows and the other files cannot change.
        ordered = sorted(columns, key=lambda each: (_path(each[0].name), each[0].name))
        first, nothing = Objects(records[:1]), _empty("", len(records))
        found = _merged(ordered, key=_path)
        names = {column.values.name for column in found}
        others = (_name(key) for key in first.names() if first.values(key) != [UNSET])
        return found + [
            Column(nothing.alias(name), is_only_named=True)
            for name in dict.fromkeys(others)
            if name not in names and plain(name) not in self.wanted
        ]

    def _flatten(
        self, objects: list[Record | Skimmed], owners: list[int], prefix: str, depth: int
    ) -> Iterator[tuple[pl.Series, set[int]]]:
        """Each key path's column, and which pieces have it. `owners` are the objects' pieces."""
        everyone, by_key = set(owners), Objects(objects)
        for key in by_key.names():
            name = _name(prefix + key)
            is_wanted = self.wanted is None or plain(name) in self.wanted
            if not (is_wanted or (depth == 1 and plain(name) in exports.MARKERS)):
                continue
            values = by_key.values(key)
            kinds = set(map(type, values))
            if kinds == {UnsetType}:
                continue
            holders = everyone
            if UnsetType in kinds:
                holders = set(compress(owners, _are(values, kinds - {UnsetType})))
            if not is_wanted:
                yield _empty(name, len(values)), holders
                continue
            if list in kinds:
                joined = _pieces_of_text if key == "text" else _by_key
                values = [joined(value) if type(value) is list else value for value in values]
                kinds = set(map(type, values))
            nested = kinds - _SCALARS - {NoneType, UnsetType}
            if nested == kinds:
                if depth < DEPTH:
                    yield from self._flatten(values, owners, f"{name}.", depth + 1)
                continue
            if nested:
                is_nested = _are(values, nested)
                if depth < DEPTH:
                    yield from self._inner(values, is_nested, owners, f"{name}.", depth + 1)
                # A key that holds objects is a column itself only where it holds scalars too.
                holders = holders - set(compress(owners, is_nested))
                if kinds & _SCALARS:
                    holders |= set(compress(owners, _are(values, _SCALARS)))
            if holders:
                yield _as_text(values, kinds).alias(name), holders

    def _inner(
        self, values: list[Any], is_nested: list[bool], owners: list[int], prefix: str, depth: int
    ) -> Iterator[tuple[pl.Series, set[int]]]:
        """The columns of those values that are objects, with nulls in the others' rows."""
        objects, their_owners = list(compress(values, is_nested)), list(compress(owners, is_nested))
        mask = pl.Series(is_nested, dtype=pl.Boolean)
        places = (mask.cum_sum().cast(pl.Int64) - 1).set(~mask, None)
        for column, holders in self._flatten(objects, their_owners, prefix, depth):
            yield column.gather(places), holders


def _merged(
    columns: Iterable[tuple[pl.Series, set[int]]], key: Callable[[str], Hashable]
) -> list[Column]:
    """One column for those whose names have one key, like `{"a.b": 1}` and `{"A": {"b": 1}}`."""
    found: dict[Hashable, tuple[pl.Series, set[int]]] = {}
    for values, holders in columns:
        if earlier := found.get(key(values.name)):
            values, holders = earlier[0].fill_null(values), earlier[1] | holders
        found[key(values.name)] = values, holders
    return [Column(*each) for each in found.values()]


def _path(name: str) -> tuple[int, tuple[str, ...]]:
    """A key path's depth, and its plain keys."""
    return name.count("."), tuple(map(plain, name.split(".")))


def _name(path: str) -> str:
    return printable(path).replace("\0", "")


def _empty(name: str, length: int) -> pl.Series:
    return pl.Series(name, [None], dtype=pl.String).new_from_index(0, length)


def _are(values: list[Any], kinds: Collection[type]) -> list[bool]:
    return list(map(kinds.__contains__, map(type, values)))


def _pieces_of_text(pieces: list[Any]) -> str:
    """Telegram gives each link, cashtag and bold word as an object among the plain text."""
    return "".join(str(p.get("text", "") if isinstance(p, dict) else p) for p in pieces)


def _by_key(items: list[Any]) -> Record | str | None:
    """A list as words; a list of objects as one object of lists."""
    if len(items) == 1 and type(items[0]) is str:
        return items[0] or None
    if objects := nesting.objects_in(items):
        keys = dict.fromkeys(chain.from_iterable(objects))
        return {key: [item.get(key) for item in objects] for key in keys}
    return " ".join(str(item) for item in items if isinstance(item, str | int | float)) or None


def _as_text(values: list[Any], kinds: set[type]) -> pl.Series:
    """Anything but a scalar is null."""
    scalars = kinds & _SCALARS
    if not scalars:
        return _empty("", len(values))
    if kinds - scalars - {NoneType}:
        values = [value if type(value) in scalars else None for value in values]
    try:
        if scalars == {str}:
            return pl.Series(values, dtype=pl.String)
        if scalars == {int}:
            return pl.Series(values, dtype=pl.Int64).cast(pl.String)
    except UnicodeError, OverflowError, TypeError:
        pass
    # NaN, which is unequal to itself, stands for a missing value.
    texts = [None if value is None or value != value else printable(str(value)) for value in values]
    return pl.Series(texts, dtype=pl.String)
