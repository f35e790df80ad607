"""Names and days, as a program or a command line gives them."""

from collections.abc import Iterable
from datetime import date, datetime

Names = str | Iterable[str]


def as_names(names: Names | None) -> list[str]:
    """The items of a list, or of a text such as `elm,lstm`."""
    return (
        names.replace(",", " ").split()
        if isinstance(names, str)
        else list(() if names is None else names)
    )


def as_day(day: date | str | None) -> date | None:
    from tweetstock_dagster.engine.request import _day

    if isinstance(day, date):
        return day.date() if isinstance(day, datetime) else day
    return _day(day)
