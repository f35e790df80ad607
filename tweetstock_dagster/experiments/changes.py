"""How two sets of settings differ."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from tweetstock_dagster.settings import Settings
from tweetstock_dagster.settings.base import RUNNING


def between(before: Settings, after: Settings) -> dict[str, Any]:
    """The nested values of `after` that differ and can change a result. None is for one unset."""
    return nested(
        *(each.model_dump(exclude=RUNNING, exclude_none=True) for each in (before, after))
    )


def nested(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name in {**before, **after}:
        old, new = before.get(name), after.get(name)
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            if inner := nested(old, new):
                found[name] = inner
        elif repr(old) != repr(new):  # To an estimator, 1 and 1.0 can mean different things.
            found[name] = new
    return found


def in_words(changes: Mapping[str, Any]) -> str:
    return ", ".join(_assignments(changes, ""))


def _assignments(changes: Mapping[str, Any], section: str) -> Iterator[str]:
    for name, value in changes.items():
        if isinstance(value, Mapping):
            yield from _assignments(value, f"{section}{name}.")
        elif value is None:
            yield f"{section}{name} unset"
        else:
            yield f"{section}{name} = {json.dumps(value, default=str, ensure_ascii=False)}"
