"""Daily and hourly prices through yfinance.

Each dividend or split restates a ticker's whole adjusted history. So each fetch overlaps the bars
already stored, which lets the price merge bring those onto the new basis.
"""

from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Any

import polars as pl
import yfinance
from yfinance.data import YfData
from yfinance.exceptions import YFException, YFRateLimitError, YFTickerMissingError

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market import stamping
from tweetstock_dagster.market.calendar import LONGEST_CLOSURE, sessions, shortfall
from tweetstock_dagster.market.intraday import HOUR
from tweetstock_dagster.market.symbols import parse_ticker
from tweetstock_dagster.settings.features import MarketSettings
from tweetstock_dagster.sources.ledger import staging
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.sources.live.outcome import Fetched, RefusedError, TransientError
from tweetstock_dagster.sources.live.retries import TIMEOUT_SECONDS, rate_limited, retrying

OVERLAP = timedelta(days=14)
HOURLY_OVERLAP = timedelta(days=1)
# Yahoo refuses a request for hourly bars that reaches back 730 days.
HOURLY_HISTORY = timedelta(days=728)
# Yahoo shows some exchanges' trades this late.
QUOTE_DELAY = timedelta(minutes=20)
# Yahoo does not say when its limit lifts.
RATE_WINDOW_SECONDS = 3_600
COLUMNS = ("Open", "High", "Low", "Close", "Adj Close", "Volume")


def poll(lake: Lake, summary: Fetched) -> None:
    settings = lake.settings.live
    # The name holds `since`, so that an earlier one fetches the whole history again.
    folder = f"live/yahoo/since-{settings.yahoo.since}/"
    starts = _starts(lake, folder, "prices", pl.max("session") - OVERLAP)
    hourly_starts = _starts(lake, folder, "intraday", pl.max("ends_at").dt.date() - HOURLY_OVERLAP)
    last, oldest = _last_closed_session(lake), datetime.now(UTC).date() - HOURLY_HISTORY
    fetched: list[pl.DataFrame] = []
    hours: list[pl.DataFrame] = []
    unreached: list[str] = []
    try:
        for ticker in dict.fromkeys(map(parse_ticker, settings.yahoo.tickers)):
            first = max(starts.get(ticker, date.min), settings.yahoo.since)
            try:
                fetched.append(retrying(partial(_days, ticker, first, last), settings))
                if settings.yahoo.hourly:
                    first = max(hourly_starts.get(ticker, date.min), settings.yahoo.since, oldest)
                    fetch = partial(_hours, ticker, first, lake.settings.market)
                    hours.append(retrying(fetch, settings))
            except RefusedError as error:
                summary.failed[ticker] = str(error)
            except TransientError as error:
                if error.wait is not None:
                    raise
                unreached.append(str(error))
    finally:
        name = f"{folder}{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"
        if fetched:
            ingest_frames(lake, name, prices=pl.concat(fetched))
        if hours:
            ingest_frames(lake, f"{name}-hourly", intraday=pl.concat(hours))
    summary.prices = sum(map(len, fetched + hours))
    if behind := [bars["ticker"][0] for bars in fetched if last not in bars["session"]]:
        summary.notes.append(
            f"Yahoo gave no bar of {last} for {', '.join(behind)}. The next poll asks for it again."
        )
    if unreached:
        raise TransientError(" ".join(unreached))


def _starts(lake: Lake, folder: str, kind: staging.Kind, start: pl.Expr) -> dict[str, date]:
    """Where each stored ticker resumes. The ledger is the cursor, so an undo moves it back."""
    entries = staging.ledger(lake).filter(pl.col("file").str.starts_with(folder))
    return dict(staging.scan(lake, kind, entries).group_by("ticker").agg(start).collect().rows())


def _last_closed_session(lake: Lake) -> date:
    """While the market is open, Yahoo gives the latest trade as the day's close."""
    now = datetime.now(UTC)
    if reason := shortfall(lake.settings.market, now.date(), now.date()):
        raise UserError(f"It is not known which session closed last. {reason}")
    recent = sessions(lake.settings.market, now.date() - LONGEST_CLOSURE, now.date())
    return recent.filter(pl.col("closes_at") <= now)["session"][-1]


class _Replies:
    """Stands between a `Ticker` and yfinance's requests.

    yfinance would keep every reply for the life of the process, errors too, and would report a
    server's fault as a ticker without prices.
    """

    def __init__(self, ticker: str) -> None:
        self._ticker = ticker

    def get(self, url: str, **options: Any) -> Any:
        response = YfData().get(url, **options)
        status = response.status_code
        if status == 404:
            raise RefusedError(f"Yahoo has no prices for {self._ticker}. Check its spelling.")
        match response.json() if status < 500 else None:
            case {"chart": {"result": [_, *_]}}:
                return response
            case {"chart": {"error": {"code": "Not Found" | "Bad Request", "description": said}}}:
                raise RefusedError(f"Yahoo has no prices for {self._ticker} ({said}).")
        raise TransientError(f"Yahoo failed for {self._ticker} (status {status}, no chart).")

    cache_get = get


def _days(ticker: str, first: date, last: date) -> pl.DataFrame:
    bars = _history(ticker, "1d", first, last).drop_nulls("adj_close")
    bars = bars.with_columns(session=pl.col("at").dt.date()).filter(pl.col("session") <= last)
    if bars.is_empty():
        raise RefusedError(f"Yahoo has no prices for {ticker}.")
    return bars.drop("at")


def _hours(ticker: str, first: date, market: MarketSettings) -> pl.DataFrame:
    """The bars that have ended. Yahoo stamps each at its start, and adds the one in progress."""
    # Taken before the request, during which a bar may end.
    now = datetime.now(UTC)
    bars = _history(ticker, "1h", first, now.date() + timedelta(days=1))
    if bars.is_empty():
        raise RefusedError(f"Yahoo has no hourly prices for {ticker}.")
    at = pl.col("at")
    bars = bars.with_columns(at.dt.convert_time_zone("UTC").dt.cast_time_unit("us"), interval=HOUR)
    bars = stamping.in_sessions(bars, market).with_columns(
        known_until=pl.max_horizontal(at.max(), now - QUOTE_DELAY).clip(upper_bound=now)
    )
    # The latest trade comes as a row of its own, with its own time.
    is_bar = ((at - pl.col("opens_at")).dt.total_seconds() % 1800 == 0) & ~stamping.IS_CLOSING_TICK
    bars = stamping.with_spans(bars.filter(is_bar), "start")
    return bars.filter(pl.col("ends_at") <= pl.col("known_until"))


def _history(ticker: str, interval: str, first: date, last: date) -> pl.DataFrame:
    """The rows that have a close. `at` is each one's time at its own exchange."""
    yfinance.config.debug.hide_exceptions = False  # Otherwise a failure looks like no bars.
    try:
        security = yfinance.Ticker(ticker)
        security._data = _Replies(ticker)
        history = security.history(
            start=first.isoformat(),
            end=(last + timedelta(days=1)).isoformat(),
            interval=interval,
            auto_adjust=False,
            actions=False,
            timeout=TIMEOUT_SECONDS,
        )
    except YFRateLimitError:
        raise rate_limited("Yahoo", {}, RATE_WINDOW_SECONDS) from None
    except YFTickerMissingError as error:
        raise RefusedError(f"Yahoo has no prices for {ticker} ({error.rationale}).") from None
    except (YFException, OSError, ValueError, LookupError, TypeError) as error:
        raise TransientError(f"Yahoo failed for {ticker} ({type(error).__name__}).") from None
    history = history.reindex(columns=COLUMNS).dropna(subset=["Close"]).astype(float)
    bars = pl.from_pandas(history.reset_index(names="at"))
    return bars.rename(lambda name: name.lower().replace(" ", "_")).with_columns(
        ticker=pl.lit(ticker)
    )
