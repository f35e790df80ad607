"""Names, days, pairs and settings, as a program or a command line gives them."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Any

from tweetstock_dagster.errors import UserError

Names = str | Iterable[str]
Pairs = Mapping[Any, str] | str | Iterable[str]


def as_names(names: Names | None) -> list[str]:
    """The items of a list, or of a text such as `elm,lstm`."""
    if isinstance(names, str):
        return names.replace(",", " ").split()
    return [] if names is None else [str(name) for name in names]


def as_day(day: date | str | None) -> date | None:
    from tweetstock_dagster.engine.request import parse_day

    if isinstance(day, date):
        return day.date() if isinstance(day, datetime) else day
    return parse_day(str(day) if day else None)


def as_pairs(option: str, given: Pairs | None) -> dict[str, str]:
    """A mapping with its keys as text, or texts such as `a=b,c=d` as one."""
    if isinstance(given, Mapping):
        return {str(name): value for name, value in given.items()}
    texts = [given] if isinstance(given, str) else given or ()
    pairs = {}
    for pair in (pair for text in texts for pair in re.split(r",(?=[^,=]+=)", text)):
        name, equals, value = pair.partition("=")
        if not equals:
            raise UserError(f"{option} takes NAME=VALUE, and {pair!r} has no `=`.")
        pairs[name.strip()] = value.strip()
    return pairs


def as_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """Nested settings from lines such as `models.folds=3`."""
    from tweetstock_dagster.settings import merge

    settings: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not (equals and name.strip()):
            raise UserError(
                f"--set takes SECTION.NAME=VALUE, such as models.folds=3, not {assignment!r}."
            )
        value = _value(text.strip())
        for key in reversed(name.strip().split(".")):
            value = {key: value}
        merge(settings, value)
    return settings


def _value(text: str) -> Any:
    """A value as TOML reads it. A shell takes the quotes off words, so they need none."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        is_list = text.startswith("[") and text.endswith("]")
        return [_value(item.strip()) for item in text[1:-1].split(",")] if is_list else text
