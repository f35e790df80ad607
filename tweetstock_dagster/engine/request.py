"""The part of a lake that a user asks to have brought up to date."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.calendar import month_end
from tweetstock_dagster.market.symbols import parse_ticker
from tweetstock_dagster.sources.ledger import extent
from tweetstock_dagster.sources.ledger.merge import merged_posts
from tweetstock_dagster.text.cashtags import cashtags_of


@dataclass(frozen=True)
class Request:
    """Empty means all."""

    tickers: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    first: date | None = None
    last: date | None = None


def parse_request(
    lake: Lake,
    tickers: Sequence[str],
    models: Sequence[str] = (),
    start: str | None = None,
    end: str | None = None,
) -> tuple[Lake, Request]:
    """Checks what was asked for. A ticker or model that is new to the settings is added to them."""
    request = checked_request(lake, tickers, models, start, end)
    return with_requested(lake, request), request


def checked_request(
    lake: Lake, tickers: Sequence[str], models: Sequence[str], start: str | None, end: str | None
) -> Request:
    """Refuses a day, ticker or model that the lake knows nothing of. It saves nothing."""
    first, last = parse_day(start), parse_day(end)
    models = parse_models(models, lake)
    if first and last and first > last:
        raise UserError(f"The first day, {first}, is after the last, {last}. Swap them.")
    span = extent.span(lake)
    if span and ((first and first > span.last) or (last and last < span.first)):
        raise UserError(
            f"The lake's posts run from {span.first} to {span.last}. Choose days in that."
        )
    tracked = set(extent.tracked(lake))
    known_as = {
        alias.symbol: alias.ticker for alias in extent.aliases(lake) if alias.ticker in tracked
    }
    tickers = [t if t in tracked else known_as.get(t, t) for t in map(parse_ticker, tickers)]
    new = sorted(set(tickers) - tracked)
    if new and (unheard := set(new) - _mentioned(lake, new)):
        raise UserError(
            f"The lake has no prices or posts for {', '.join(sorted(unheard))}. "
            "Check the spelling, or add them with `tweetstock ingest`."
        )
    return Request(tuple(tickers), tuple(models), first, last)


def with_requested(lake: Lake, request: Request) -> Lake:
    """Saves the request's tickers and models in the settings, if they are new there."""
    if request.tickers and (new := sorted(set(request.tickers) - set(extent.tracked(lake)))):
        lake = lake.configure({"market": {"tickers": [*lake.settings.market.tickers, *new]}})
    listed = lake.settings.models.names
    if added := [name for name in dict.fromkeys(request.models) if name not in listed]:
        lake = lake.configure({"models": {"names": [*listed, *added]}})
    return lake


def parse_models(names: Sequence[str], lake: Lake) -> list[str]:
    known = lake.settings.models.all_models
    models = [name if name in known else name.lower() for name in names]
    if unknown := [name for name in models if name not in known]:
        raise UserError(f"There is no model {unknown[0]}. Choose from {', '.join(known)}.")
    return models


def parse_day(text: str | None) -> date | None:
    try:
        return date.fromisoformat(text.strip()) if text else None
    except ValueError:
        raise UserError(f"{text} is not a day. Write it as YYYY-MM-DD.") from None


def _mentioned(lake: Lake, tickers: Sequence[str]) -> set[str]:
    found: set[str] = set()
    for month in sorted({day.replace(day=1) for day in extent.posts_by_day(lake)}):
        posts = merged_posts(lake, month, month_end(month))
        cashtags = cashtags_of(posts["text"]).explode()
        found |= {*cashtags.unique(), *posts["source_tickers"].explode().unique()}
        if found.issuperset(tickers):
            break
    return found
