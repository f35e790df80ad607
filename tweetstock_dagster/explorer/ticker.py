"""A ticker's page: its chart, its spikes, and its forecasts beside what happened."""

from typing import Any

import polars as pl
from starlette.exceptions import HTTPException

from tweetstock_dagster.desk import forecasts, ticker, today
from tweetstock_dagster.evaluation.metrics import THRESHOLD
from tweetstock_dagster.explorer.visit import Visit, address, as_ticker

SPIKES = 10
FORECASTS = 10
_PAIR = pl.format("{}.{}", "target", "model")


def page(visit: Visit) -> dict[str, Any]:
    snapshot, symbol = visit.snapshot, as_ticker(visit.request.path_params["ticker"])
    screen = visit.screen()
    sessions, prices = ticker.sessions(snapshot, symbol, visit.now), ticker.prices(snapshot, symbol)
    row = today.with_terms(snapshot, screen.period, screen.rows.filter(ticker=symbol))
    if row.is_empty() and not (sessions["posts"].sum() or sessions["excluded"].sum()):
        raise HTTPException(404, f"The lake has neither posts nor prices for {symbol}.")
    spikes = ticker.spikes(sessions, SPIKES).join(prices, "session", "left", maintain_order="left")

    history = forecasts.history(snapshot.connection, snapshot.lake.settings, symbol)
    history = history.filter(pl.col("cutoff") <= visit.now)
    pairs = _pairs(history, screen.leading(snapshot.lake))
    pair = visit.choice("forecast", pairs) if pairs else None
    history = history.filter(pl.lit(pair) == _PAIR)
    pager = visit.pager(len(history), FORECASTS)
    chart = {
        "posts_address": address("/posts", ticker=symbol),
        "marked": visit.day() and str(visit.day()),
        "sessions": _columns(sessions),
        "prices": _columns(prices),
        "gaps": _columns(ticker.gaps(sessions)),
        "spikes": _columns(spikes.select("session", "posts")),
        "forecasts": _columns(history.select("session", "forecast", "outcome").reverse()),
        "is_continuous": history["is_continuous"].any(),
        "trend_sessions": ticker.TREND_SESSIONS,
    }
    return {
        "ticker": symbol,
        "screen": screen,
        "row": row.row(0, named=True) if len(row) else None,
        "chart": chart,
        "spikes": spikes,
        "latest": screen.forecasts.filter(ticker=symbol),
        "pairs": pairs,
        "pair": pair,
        "history": history[pager.rows],
        "threshold": THRESHOLD,
        "pager": pager,
    }


def _pairs(history: pl.DataFrame, leading: pl.DataFrame) -> list[str]:
    """Each target and model that has forecasts, those of today's screen first."""
    known = history.select(_PAIR.unique().sort()).to_series().to_list()
    first = leading.select(_PAIR.unique(maintain_order=True)).to_series().to_list()
    return sorted(known, key=lambda pair: first.index(pair) if pair in first else len(first))


def _columns(rows: pl.DataFrame) -> dict[str, list[Any]]:
    plain = rows.with_columns(pl.col(pl.Date).cast(pl.String), pl.col(pl.Float64).round(6))
    return plain.fill_nan(None).to_dict(as_series=False)
