"""Finds the stages' modules, and every table's contract in them."""

import importlib
import pkgutil
from functools import cache
from types import ModuleType

from tweetstock_dagster.lake.contract import Contract


@cache
def stage_modules() -> tuple[ModuleType, ...]:
    """They are found by name, because they import the lake."""
    package = importlib.import_module("tweetstock_dagster.stages")
    found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    return tuple(importlib.import_module(module.name) for module in found)


@cache
def contracts() -> dict[str, Contract]:
    """Every built-in table's contract, by its name."""
    values = (value for module in stage_modules() for value in vars(module).values())
    return {value.name: value for value in values if isinstance(value, Contract)}
