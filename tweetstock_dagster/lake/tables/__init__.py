"""The contracts of the lake's tables, one module for each area."""

import importlib
import pkgutil
from functools import cache

from tweetstock_dagster.lake.contract import Contract


@cache
def contracts() -> dict[str, Contract]:
    """Every contract in this package, by table name."""
    modules = (
        importlib.import_module(m.name) for m in pkgutil.iter_modules(__path__, f"{__name__}.")
    )
    return {c.name: c for m in modules for c in vars(m).values() if isinstance(c, Contract)}
