"""The days and tickers that a lake covers, from the ledger of ingested files."""

from datetime import date, timedelta

import polars as pl
from pydantic import BaseModel

from tweetstock_dagster.lake.files import read_json, write_text
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market import calendar
from tweetstock_dagster.market.relatives import aliases_for
from tweetstock_dagster.market.symbols import parse_ticker
from tweetstock_dagster.settings.features import Alias


class Span(BaseModel):
    """From the day of the first post to the session of the last."""

    first: date
    first_session: date
    last: date
    longest_gap: int
    """The most days from one cutoff to the next session: how old a session's posts can be."""
    problem: str | None = None
    """Why some posts have no session, if the calendar does not reach them."""
    basis: str
    """What it was worked out from."""


def is_empty(lake: Lake) -> bool:
    return lake.read("ingested_files", ["file_id"]).is_empty()


def span(lake: Lake) -> Span | None:
    """None without posts. It is kept in a file, because a calendar takes a second to load."""
    times = lake.read("ingested_files", ["first_post_at", "last_post_at"])
    first, last = times.select(pl.min("first_post_at"), pl.max("last_post_at")).row(0)
    if first is None:
        return None
    market, path = lake.settings.market, lake.root / "state" / "span.json"
    basis = f"{first} {last} {market.exchange} {market.minutes_before_close} {calendar.edition()}"
    if (saved := read_json(path)) and saved.get("basis") == basis:
        return Span.model_validate(saved)
    margin = calendar.LONGEST_CLOSURE
    sessions = calendar.sessions(market, first.date() - margin, last.date() + margin)
    ends = calendar.assign_sessions(pl.DataFrame({"created_at": [first, last]}), sessions)
    first_session, last_session = ends["session"]
    # A post with no session is after the last cutoff, even if it is on the last session's day.
    needed = last_session or last.date() + timedelta(days=1)
    reason = calendar.shortfall(market, first.date(), needed)
    gap = pl.col("session") - pl.min_horizontal("session", pl.col("cutoff").dt.date()).shift()
    found = Span(
        first=first.date(),
        first_session=first_session or last.date(),
        last=last_session or last.date(),
        longest_gap=sessions.select(gap.max().dt.total_days()).item() or 0,
        problem=reason
        and f"Some of the posts from {first.date()} to {last.date()} have no session. {reason}",
        basis=basis,
    )
    write_text(path, found.model_dump_json())
    return found


def tracked(lake: Lake) -> tuple[str, ...]:
    """The tickers that have prices, or that the user has named."""
    market = lake.settings.market
    named = map(parse_ticker, (*market.tickers, *market.names))
    return tuple(
        sorted(
            {
                *named,
                *_ledger_tickers(lake, "named_ticker"),
                *_ledger_tickers(lake, "price_tickers"),
            }
        )
    )


def aliases(lake: Lake) -> list[Alias]:
    return aliases_for(lake.settings.market, tracked(lake), _ledger_tickers(lake, "price_tickers"))


def _ledger_tickers(lake: Lake, column: str) -> set[str]:
    tickers = lake.scan("ingested_files").select(
        pl.concat_list(column).explode().drop_nulls().unique()
    )
    return set(tickers.collect().to_series())


def posts_by_day(lake: Lake) -> dict[date, float]:
    """Roughly how many posts each day has, to size the pieces of work."""
    days = (
        lake.scan("ingested_files")
        .select(day="post_days", share=pl.col("posts") / pl.col("post_days").list.len())
        .explode("day")
        .drop_nulls()
        .group_by("day")
        .agg(pl.sum("share"))
    )
    return dict(days.collect().iter_rows())
