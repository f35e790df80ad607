"""Figures and names as a person reads them: the templates' filters."""

import math
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime
from typing import Any

import polars as pl

from tweetstock_dagster.models.registry import MODELS
from tweetstock_dagster.settings import targets
from tweetstock_dagster.settings.features import CleaningSettings

MISSING = "–"
NAMES = {
    **{code: model.title for code, model in MODELS.items()},
    **{code: target.title for code, target in targets.BY_NAME.items()},
    "posts": "The model",
    "prices": "On prices alone",
    "swn": "With SWN for SSWN",
    "majority": "Majority class",
    "base_rate": "Ticker's base rate",
    "plain": "Equal",
    "reposts": "Reposts seen by the cutoff",
    "supplied_reposts": "Reposts read later (looks ahead)",
    "long_flat": "Long/flat",
    "long_short": "Long/short",
    "top_bottom": "Top fifth against bottom",
    "buy_and_hold": "Buy and hold",
    "walk_forward": "Walk-forward",
    "paper": "The paper's",
    "real": "As it is",
    "placebo": "Placebo outcomes",
}


def name(code: str) -> str:
    """The plain name of a model, target, baseline or other code in the tables."""
    return NAMES.get(code) or code.replace("_", " ").capitalize()


def listing(items: Iterable[str], last: str = "and") -> str:
    *most, final = items
    return f"{', '.join(most)} {last} {final}" if most else final


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def exclusion(reason: str, rules: CleaningSettings) -> str:
    """What a post with this `exclusion_reason` has done."""
    meanings = {
        "language": "By its source's language code, or else by its script, it is not in: "
        f"{', '.join(rules.languages)}.",
        "cashtag_stuffing": f"Names more than {counted(rules.max_cashtags, 'ticker')}.",
        "duplicate": f"Repeats or reposts a text from the {counted(rules.reach_days, 'day')} "
        "before.",
        "template_spam": f"Follows {counted(rules.template_repeats, 'post')} with the same words, "
        "numbers and tickers apart.",
        "blocked_author": "Its author, or the one that it reposts, is in cleaning.blocked_authors.",
        "promotion": "Sells a service, such as a chat room.",
        "trade_alert": "A bot's alert, or an options watchlist with triggers on both sides.",
        "prolific_author": "Its author posted many times as much as the others in the days before.",
    }
    return meanings.get(reason, "")


def _number(form: str) -> Callable[[float | None], str]:
    def show(value: float | None) -> str:
        known = value is not None and math.isfinite(value)
        return format(value, form).replace("-", "−") if known else MISSING

    return show


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else _number(".3f")(value)


def day(value: date | None) -> str:
    return f"{value.day} {value:%b %Y}" if value else MISSING


def instant(value: datetime | None) -> str:
    if value is None:
        return MISSING
    utc = value.astimezone(UTC)
    return f"{day(utc)}, {utc:%H:%M} UTC"


FILTERS: dict[str, Callable[..., Any]] = {
    "rows": pl.DataFrame.to_dicts,
    "instant": instant,
    "name": name,
    "exclusion": exclusion,
    "listing": listing,
    "counted": counted,
    "p_value": p_value,
    "day": day,
    "whole": _number(",.0f"),
    "fixed": _number("z.3f"),
    "tenths": _number("z.1f"),
    "effect": _number("z.2%"),
    "short": _number("z.2f"),
    "signed": _number("+z.3f"),
    "mood": _number("+z.2f"),
    "deviations": _number("+z.1f"),
    "percent": _number("z.1%"),
    "fine_percent": _number("z.3%"),
    "signed_percent": _number("+z.1%"),
}
