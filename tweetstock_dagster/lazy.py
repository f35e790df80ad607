"""Lets a registry name a module that is slow to import, without importing it yet."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any


def submodules(package: str) -> Callable[[str], Any]:
    """A package's `__getattr__`, with which `package.module` imports the module on first use."""

    def submodule(name: str) -> Any:
        if find_spec(f"{package}.{name}") is None:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return import_module(f"{package}.{name}")

    return submodule
