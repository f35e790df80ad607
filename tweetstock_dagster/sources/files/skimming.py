"""Decoding JSON lines without building the values that no field uses, which are most of them.

A `Skimmer` learns the keys of the lines that it is shown, in any format. It refuses a line with a
key that it has not met, which might matter: such a line is decoded in full, and teaches it.
"""

import re
import sys
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, repeat
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
from msgspec import NODEFAULT, UNSET

from tweetstock_dagster.sources.files import nesting
from tweetstock_dagster.sources.files.nesting import Record
from tweetstock_dagster.sources.formats import exports
from tweetstock_dagster.sources.formats.exports import plain

DEPTH = 3
_SCALAR = str | int | float | bool | None
# Files whose keys are data, such as ids, would teach without end.
_MOST_LESSONS, _MOST_KEYS = 100, 300
# An inner object with so many keys, all spelled so, is as an API gave it.
_API_KEYS, _API_KEY = 16, re.compile("[a-z0-9_]+")


class Skimmed(msgspec.Struct, gc=False):
    """A JSON object, to be read with `Objects`."""


class _Shape(NamedTuple):
    """For each key of an object, its value's type or shape.

    Checking each key of an API's large inner object, such as a user, would double the time. It is
    known by its `proof`, the wanted keys that all such have had, and its other keys are skipped
    unless `ALIASES` lists them.
    """

    kinds: dict[str, Any]
    proof: frozenset[str] = frozenset()


class Skimmer:
    """`wanted` has the plain names of the key paths whose values count."""

    def __init__(self, wanted: Collection[str]) -> None:
        self._wanted = wanted
        self._is_mapped = wanted != exports.wanted_paths(())
        self._shape, self._lessons = _Shape({}), 0
        self.decode = msgspec.json.Decoder(_struct(self._shape)).decode

    def learn(self, value: Any) -> None:
        """From now on, `decode` takes lines like this one, unless they need unwrapping."""
        if self._lessons == _MOST_LESSONS or not nesting.is_bare(value):
            return
        shape = self._widened(self._shape, value, prefix="", depth=1)
        if shape != self._shape:
            self._lessons += 1
            with suppress(ValueError):  # msgspec takes no key with a quote in it, for one.
                self.decode = msgspec.json.Decoder(_struct(shape)).decode
                self._shape = shape

    def _widened(self, known: _Shape | None, record: Record, prefix: str, depth: int) -> _Shape:
        wanted = frozenset(key for key in record if plain(prefix + key) in self._wanted)
        proof: frozenset[str] = frozenset()
        is_apis = len(record) >= _API_KEYS and all(map(_API_KEY.fullmatch, record))
        if is_apis and not self._is_mapped:
            proof = wanted & known.proof if known else wanted
        kinds = dict(known.kinds) if known else {}
        for key, value in record.items():
            if depth == 1 and key in nesting.HOLDERS:
                kinds[key] = _SCALAR
            elif key not in wanted:
                if not proof:
                    # Building a number or a null is quicker than noting where it lies.
                    is_long = isinstance(value, str | list | dict)
                    kinds.setdefault(key, msgspec.Raw if is_long else Any)
            elif isinstance(value, dict) and depth < DEPTH:
                inner = kinds[key] if isinstance(kinds.get(key), _Shape) else None
                kinds[key] = self._widened(inner, value, f"{prefix}{key}.", depth + 1)
            else:
                kinds.setdefault(key, _SCALAR | list)
        for key in _listed_in(prefix) if proof else ():
            kinds.setdefault(key, _SCALAR | list)
        return _Shape(kinds, proof)


def _listed_in(prefix: str) -> list[str]:
    """The keys that `ALIASES` has under an object's path."""
    depth, paths = prefix.count("."), (path.split(".") for path in exports.PATHS)
    return [
        p[depth] for p in paths if len(p) > depth and plain("".join(p[:depth])) == plain(prefix)
    ]


def _struct(shape: _Shape) -> Any:
    if len(shape.kinds) > _MOST_KEYS:
        raise ValueError("too many keys")
    fields = [
        (
            _attribute(key),
            _struct(kind) | _SCALAR | list if isinstance(kind, _Shape) else kind,
            NODEFAULT if key in shape.proof else UNSET,
        )
        for key, kind in shape.kinds.items()
    ]
    return msgspec.defstruct(
        "Skimmed",
        fields,
        bases=(Skimmed,),
        rename={_attribute(key): key for key in shape.kinds},
        kw_only=True,
        forbid_unknown_fields=not shape.proof,
    )


@lru_cache(maxsize=4096)
def _attribute(key: str) -> str:
    return sys.intern("key_" + key.encode(errors="surrogatepass").hex())


class Objects:
    """JSON objects, whether skimmed or decoded in full, by key."""

    def __init__(self, objects: Sequence[Any]) -> None:
        self._objects = objects
        self._classes: set[Any] = set(map(type, objects))

    def names(self) -> Iterable[str]:
        """Every key that one of them has, and perhaps some that none has."""
        whole = (
            (tuple(o) for o in self._objects if type(o) is dict) if dict in self._classes else ()
        )
        skimmed = (each.__struct_encode_fields__ for each in self._classes - {dict})
        return dict.fromkeys(chain(*dict.fromkeys(whole), *skimmed))

    def values(self, key: str) -> list[Any]:
        """With `UNSET` where the key is absent."""
        name, objects = _attribute(key), self._objects
        if self._classes == {dict}:
            return list(map(dict.get, objects, repeat(key), repeat(UNSET)))
        if all(hasattr(each, name) for each in self._classes):
            return list(map(attrgetter(name), objects))
        return [o.get(key, UNSET) if type(o) is dict else getattr(o, name, UNSET) for o in objects]
