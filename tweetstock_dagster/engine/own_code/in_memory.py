"""A hash of what a notebook or a script has defined. It has no file that says what it is now."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from decimal import Decimal
from dis import get_instructions
from enum import Enum
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from tweetstock_dagster.engine import versions
from tweetstock_dagster.engine.own_code import files

_PLAIN = (str, bytes, int, float, complex, type(None))
_SHOWN = (date, timedelta, Decimal, Enum, Path, range, slice)
# For each hash that the code reached by running, the one that it had before.
_started_as: dict[str | None, str | None] = {}


def version(module: ModuleType, name: str) -> str | None:
    """It covers the functions, classes, estimators and plain values that the name leads to."""
    now = _present(module, name)
    return _started_as.get(now, now)


@contextmanager
def unedited(module: ModuleType, name: str) -> Iterator[None]:
    before = version(module, name)
    try:
        yield
    finally:
        _started_as[_present(module, name)] = before


def _present(module: ModuleType, name: str) -> str | None:
    first = name.partition(".")[0]
    if not hasattr(module, first):
        return None
    return versions.digest(repr(_described(getattr(module, first), {})).encode())


def _described(value: Any, seen: dict[int, tuple[int, object]]) -> object:
    """`seen` numbers the objects so far. It holds them too, or Python could reuse their ids."""
    if isinstance(value, _PLAIN):
        return value
    if not isinstance(value, tuple | frozenset):
        if id(value) in seen:
            return f"number {seen[id(value)][0]}"
        seen[id(value)] = len(seen), value
    parts = [_described(part, seen) for part in _parts(value)]
    return sorted(map(repr, parts)) if isinstance(value, set | frozenset) else parts


def _parts(value: Any) -> Iterator[object]:
    if isinstance(value, tuple | list | set | frozenset):
        yield from value
    elif isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_consts, value.co_names)
    elif isinstance(value, partial):
        yield from (value.func, value.args, value.keywords)
    elif isinstance(value, property):
        yield value.fget
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, _SHOWN):
        yield repr(value)
    elif isinstance(value, re.Pattern):
        yield from (value.pattern, value.flags)
    elif hasattr(type(value), "tobytes"):
        yield value.tobytes()
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, FunctionType | type):
        yield from (value.__module__, value.__qualname__)
        if _is_users(value.__module__):
            yield from _definition(value)
    else:
        yield type(value)
        yield from _state(value)
    # A decorator from a library hides the user's function.
    if hasattr(type(value), "__get__"):
        yield getattr(value, "__wrapped__", None)


def _state(value: Any) -> Iterator[object]:
    """Of another library's object, which may be a client or a network, only a function's name."""
    module = type(value).__module__
    if hasattr(type(value), "get_params"):
        yield value.get_params(deep=False)
        # A scorer may use an estimator that the notebook has fitted.
        yield {k: v for k, v in getattr(value, "__dict__", {}).items() if k.endswith("_")}
    elif module.startswith("sklearn."):
        yield value.__getstate__()
    elif _is_users(module):
        yield object.__getstate__(value)
    elif callable(value):
        yield getattr(value, "__name__", None)


def _is_users(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None)
    return module == "__main__" or bool(file and files.is_users(Path(file)))


def _definition(value: FunctionType | type) -> Iterator[object]:
    if isinstance(value, type):
        yield value.__bases__
        # Python and the libraries keep their own notes on a class under such names. The function
        # that gives its annotations holds them all, and with them its line number.
        own = {k: v for k, v in vars(value).items() if k != "__annotate_func__"}
        yield {k: v for k, v in own.items() if callable(v) or not k.startswith("__")}
        return
    yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
    yield [cell.cell_contents for cell in value.__closure__ or ()]
    yield [value.__globals__.get(name) for name in _names(value.__code__)]


def _names(code: CodeType) -> Iterator[str]:
    """The global names that the code reads, also in its inner functions."""
    yield from (step.argval for step in get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
