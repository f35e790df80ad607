"""Today's screen, searched, sorted and in pages."""

from contextlib import suppress
from typing import Any

import polars as pl
from starlette.exceptions import HTTPException

from tweetstock_dagster.desk import period, today
from tweetstock_dagster.explorer.visit import Visit, as_ticker

ROWS = 50
_COLUMNS = ("unusual", "ticker", "posts", "attention_z", "mood", "mood_z", "change")


def page(visit: Visit) -> dict[str, Any]:
    screen, lake = visit.screen(), visit.snapshot.lake
    leading = screen.leading(lake)
    rows = screen.rows
    for (target,), some in leading.group_by("target"):
        forecast = some.select("ticker", pl.struct(pl.all()).alias(f"forecast.{target}"))
        rows = rows.join(forecast, "ticker", "left", maintain_order="left")
    heads = leading.sort("issued_at", maintain_order=True).unique("target", keep="last")
    heads = heads.sort(~pl.col("has_skill"), "target")

    search, typed = visit.text("q"), None
    if search:
        with suppress(HTTPException):
            typed = as_ticker(search)
        rows = _matching(rows, search, typed, lake.settings.market.names)
    keys = {name: pl.col(name) for name in _COLUMNS}
    keys |= {name: pl.col(name).struct["forecast"] for name in rows.columns if "." in name}
    if visit.text("sort").startswith("forecast."):
        # The order goes along to other sessions, which may lack that forecast.
        keys.setdefault(visit.text("sort"), pl.col("unusual"))
    by = visit.choice("sort", keys)
    order = visit.choice("order", ("asc", "desc") if by == "ticker" else ("desc", "asc"))
    rows = rows.sort(keys[by], descending=order == "desc", nulls_last=True, maintain_order=True)
    if typed and not visit.text("sort"):
        rows = rows.sort(pl.col("ticker") != typed, maintain_order=True)

    pager = visit.pager(len(rows), ROWS)
    days = period.sessions_of_feed(visit.snapshot, visit.now)
    return {
        "screen": screen,
        "rows": today.with_terms(visit.snapshot, screen.period, rows[pager.rows]),
        "heads": heads,
        "pager": pager,
        "days": days["session"].to_list(),
        "untracked": typed if rows.is_empty() else None,
        "sort": by,
        "order": order,
    }


def _matching(
    rows: pl.DataFrame, search: str, typed: str | None, names: dict[str, tuple[str, ...]]
) -> pl.DataFrame:
    """The tickers with the search in their symbol, or in one of their `market.names`."""
    named = [
        as_ticker(ticker)
        for ticker, known in names.items()
        if any(search.casefold() in name.casefold() for name in known)
    ]
    ticker = pl.col("ticker")
    in_symbol = ticker.str.contains_any([search.upper(), typed or search.upper()])
    return rows.filter(in_symbol | ticker.is_in(named))
