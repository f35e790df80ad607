"""A hash of what a notebook or a script has defined. It has no file that says what it is now."""

from collections.abc import Iterator
from dis import get_instructions
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

from tweetstock_dagster.engine import versions

_PLAIN = (str, bytes, int, float, complex, type(None))


def version(module: ModuleType, name: str) -> str | None:
    """It covers the functions, classes, estimators and plain values that the name leads to."""
    if not hasattr(module, name):
        return None
    return versions.digest(repr(_described(getattr(module, name), ())).encode())


def _described(value: Any, within: tuple[int, ...]) -> object:
    if isinstance(value, _PLAIN):
        return value
    if id(value) in within:
        return "itself"
    parts = [_described(part, (*within, id(value))) for part in _parts(value)]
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
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, FunctionType | type):
        yield from (value.__module__, value.__qualname__)
        if value.__module__ == "__main__":
            yield from _definition(value)
    else:
        yield type(value)
        if hasattr(type(value), "get_params"):
            yield value.get_params(deep=False)
    # A decorator from a library hides the user's function.
    if hasattr(type(value), "__get__"):
        yield getattr(value, "__wrapped__", None)


def _definition(value: FunctionType | type) -> Iterator[object]:
    if isinstance(value, type):
        yield value.__bases__
        # Python and the libraries keep their own notes on a class under such names.
        yield {k: v for k, v in vars(value).items() if callable(v) or not k.startswith("__")}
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
