"""JSON records as text columns, which are named by their dotted key paths."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, compress, repeat
from types import NoneType
from typing import Any

import polars as pl
from msgspec import UNSET, UnsetType

from tweetstock_dagster.sources.files import nesting
from tweetstock_dagster.sources.files.nesting import Record
from tweetstock_dagster.sources.files.skimming import DEPTH, Skimmed, keys_of, values_of
from tweetstock_dagster.sources.files.table import Column, printable
from tweetstock_dagster.sources.formats import exports
from tweetstock_dagster.sources.formats.exports import plain

_SCALARS = {str, int, float, bool}


def wanted_paths(mapped: Iterable[str]) -> frozenset[str]:
    """The plain names of the nested keys that lead to a field."""
    paths = [*mapped, *" ".join(exports.ALIASES.values()).split()]
    return frozenset(start for path in paths for start in accumulate(map(plain, path.split("."))))


@dataclass(frozen=True)
class KeyPaths:
    """The layout of JSON records. With no `wanted`, every key is, and they keep their order."""

    wanted: frozenset[str] | None

    def columns(self, pieces: Sequence[list[Record | Skimmed]]) -> Iterable[Column]:
        records = list(chain.from_iterable(pieces))
        owners = list(chain.from_iterable(map(repeat, range(len(pieces)), map(len, pieces))))
        found: dict[str, Column] = {}
        for column, holders in self._flatten(records, owners, prefix="", depth=1):
            if earlier := found.get(column.name):  # As with `{"a.b": 1}` and `{"a": {"b": 1}}`.
                column, holders = column.fill_null(earlier.values), holders | earlier.holders  # type: ignore[operator]
            found[column.name] = Column(column, holders)
        if self.wanted is None:
            return found.values()
        if len(pieces) == 1:  # If it is not recognised, the message lists its keys.
            for key in keys_of(records[:1]):
                if plain(key) not in self.wanted and values_of(records[:1], key)[0] is not UNSET:
                    found.setdefault(_name(key), Column(_empty(_name(key), len(records))))
        # In an order of their own, which the first rows and the other files cannot change.
        return [found[name] for name in sorted(found, key=lambda name: ("." in name, name))]

    def _flatten(
        self, objects: list[Record | Skimmed], owners: list[int], prefix: str, depth: int
    ) -> Iterator[tuple[pl.Series, set[int]]]:
        """Each key path's column, and which pieces have it. `owners` are the objects' pieces."""
        everyone = set(owners)
        for key in keys_of(objects):
            name = _name(prefix + key)
            is_wanted = self.wanted is None or plain(name) in self.wanted
            if not (is_wanted or (depth == 1 and plain(name) in exports.MARKERS)):
                continue
            values = values_of(objects, key)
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
            if nested := kinds - _SCALARS - {NoneType, UnsetType}:
                is_nested = _are(values, nested)
                if depth < DEPTH:
                    yield from self._inner(values, is_nested, owners, f"{name}.", depth + 1)
                # A key that holds objects is a column itself only where it holds scalars too.
                with_scalars = set(compress(owners, _are(values, _SCALARS)))
                holders = with_scalars | (holders - set(compress(owners, is_nested)))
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


def _name(path: str) -> str:
    return printable(path).replace("\0", "")


def _empty(name: str, length: int) -> pl.Series:
    return pl.Series(name, dtype=pl.String).clear(length)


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
        return {key: [item.get(key) for item in objects] for key in objects[0]}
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
    except (UnicodeError, OverflowError, TypeError):
        pass
    # NaN, which is unequal to itself, stands for a missing value.
    texts = [None if value is None or value != value else printable(str(value)) for value in values]
    return pl.Series(texts, dtype=pl.String)
