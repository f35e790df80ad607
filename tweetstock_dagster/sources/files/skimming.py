"""Decoding JSON lines without building the values that no field uses, which are most of them.

A `Skimmer` learns the keys of the lines that it is shown, in any format. It refuses a line with a
key that it has not met, so it never passes over one that matters: such a line is decoded in full.
"""

import sys
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec
from msgspec import UNSET

from tweetstock_dagster.sources.files import nesting
from tweetstock_dagster.sources.files.nesting import Record
from tweetstock_dagster.sources.formats.exports import plain

DEPTH = 3
_SCALAR = str | int | float | bool | None
# Files whose keys are data, such as ids, would teach without end.
_MOST_LESSONS, _MOST_KEYS = 100, 300
# For each key, its value's type, or the shape of the object in it.
Shape = dict[str, Any]


class Skimmed(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    """A JSON object, to be read with `keys_of` and `values_of`."""


class Skimmer:
    """`wanted` has the plain names of the key paths whose values count."""

    def __init__(self, wanted: Collection[str]) -> None:
        self._wanted = wanted
        self._shape: Shape = {}
        self._lessons = 0
        self.decode = msgspec.json.Decoder(Skimmed).decode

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

    def _widened(self, known: Shape, record: Record, prefix: str, depth: int) -> Shape:
        shape = dict(known)
        for key, value in record.items():
            if depth == 1 and key in nesting.HOLDERS:
                shape[key] = _SCALAR
            elif plain(prefix + key) not in self._wanted:
                # Building a number or a null is quicker than noting where it lies.
                shape.setdefault(key, msgspec.Raw if isinstance(value, str | list | dict) else Any)
            elif depth == DEPTH:
                shape[key] = Any
            elif isinstance(value, dict):
                inner = shape[key] if isinstance(shape.get(key), dict) else {}
                shape[key] = self._widened(inner, value, f"{prefix}{key}.", depth + 1)
            else:
                shape.setdefault(key, _SCALAR | list)
        return shape


def keys_of(objects: Sequence[Record | Skimmed]) -> Iterable[str]:
    """Every key that one of them has, and perhaps some that none has."""
    classes: set[Any] = set(map(type, objects))
    layouts = dict.fromkeys(tuple(o) for o in objects if type(o) is dict) if dict in classes else {}
    skimmed = (each.__struct_encode_fields__ for each in classes - {dict})
    return dict.fromkeys(chain(*layouts, *skimmed))


def values_of(objects: Sequence[Record | Skimmed], key: str) -> list[Any]:
    """With `UNSET` where the key is absent."""
    name = _attribute(key)
    return [o.get(key, UNSET) if type(o) is dict else getattr(o, name, UNSET) for o in objects]


def _attribute(key: str) -> str:
    return sys.intern("key_" + key.encode(errors="surrogatepass").hex())


def _struct(shape: Shape) -> type[Skimmed]:
    if len(shape) > _MOST_KEYS:
        raise ValueError("too many keys")
    fields = [
        (_attribute(key), _struct(kind) | _SCALAR | list if isinstance(kind, dict) else kind, UNSET)
        for key, kind in shape.items()
    ]
    keys = {_attribute(key): key for key in shape}
    return msgspec.defstruct("Skimmed", fields, bases=(Skimmed,), rename=keys)  # type: ignore[return-value]
