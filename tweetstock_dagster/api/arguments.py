"""Names, days and settings, as a program or a command line gives them."""

import tomllib
from collections.abc import Iterable
from datetime import date, datetime
from typing import Any

from tweetstock_dagster.errors import UserError

Names = str | Iterable[str]


def as_names(names: Names | None) -> list[str]:
    """The items of a list, or of a text such as `elm,lstm`."""
    return (
        names.replace(",", " ").split()
        if isinstance(names, str)
        else [str(name) for name in (() if names is None else names)]
    )


def as_day(day: date | str | None) -> date | None:
    from tweetstock_dagster.engine.request import parse_day

    if isinstance(day, date):
        return day.date() if isinstance(day, datetime) else day
    return parse_day(day)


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
