"""The rows of any target: one per ticker and moment, with what was known at its `cutoff`."""

from collections.abc import Callable
from datetime import date
from functools import cache

import polars as pl

from tweetstock_dagster.lake.columns import BEFORE_OPEN, HAR_FEATURES, KEY, LAG_SESSIONS
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.gaps import OUTAGE
from tweetstock_dagster.models import features
from tweetstock_dagster.settings import targets
from tweetstock_dagster.settings.targets import Moment
from tweetstock_dagster.training import dataset, hours, outcomes

TABLES = (
    "feature_panel",
    "feed_gaps",
    "feed_nights",
    "feed_sessions",
    "hourly_panel",
    "overnight_sentiment",
    "price_features",
    "sessions",
    *outcomes.TABLES,
)


def loader(lake: Lake, model: str, since: date = date.min) -> Callable[[str], pl.DataFrame]:
    """Gives the model's rows for a target. Targets that share their rows load them once."""
    about = lake.settings.models.model(model)

    @cache
    def load(moment: Moment, is_class_of_session: bool) -> pl.DataFrame:
        if is_class_of_session:
            return dataset.load(lake, text=about.reads_words, since=since)
        rows = at(lake, moment, lags=about.reads_sequences)
        return rows.filter(pl.col("session") >= since)

    defined = lake.settings.models.all_targets
    return lambda name: load(defined[name].moment, defined[name].is_class_of_session)


def at(lake: Lake, moment: Moment, lags: bool = False) -> pl.DataFrame:
    """The columns of `models.features`, and the moment's outcomes, in order of time.

    `feed_down` marks the rows that are neither trained nor tested on. With `lags`, each feature
    also has its values in the ticker's two rows before.
    """
    rows = hours.load(lake) if moment == "hour" else _daily(lake, moment)
    rows = rows.with_columns(pl.col("feed_down") | _in_gap(lake, moment))
    rows = rows.join(_calendar(lake, moment), "session")
    rows = _with_own_features(lake, rows).sort("cutoff", "ticker")

    # Only tickers that have prices make up the market.
    posts = sorted({name for s in ("sswn", "swn") for name in features.of_posts(moment, s)})
    priced = pl.when("has_price").then(pl.col(posts))
    rows = rows.with_columns(outcomes.net_of_market(priced, by="cutoff").name.prefix("net_"))
    if lags:
        own = lake.settings.models.features
        read = pl.col(*features.of_ticker(moment), *(f"net_{name}" for name in posts), *own)
        rows = rows.with_columns(
            read.shift(lag).over("ticker").name.suffix(f"_lag{lag}") for lag in LAG_SESSIONS
        )
    return rows


def of_prices(lake: Lake, moment: Moment) -> pl.DataFrame:
    """As `at`, for a daily moment's twin: every session with prices, and nothing of the posts."""
    cutoff = pl.col("cutoff") if moment == "close" else pl.col("opens_at") - BEFORE_OPEN
    cutoffs = lake.read("sessions").select("session", cutoff=cutoff, feed_down=False)
    rows = _with_last_bar(lake, outcomes.continuous(lake).join(cutoffs, "session"))
    return rows.join(_calendar(lake, moment), "session").sort("cutoff", "ticker")


def _daily(lake: Lake, moment: Moment) -> pl.DataFrame:
    if moment == "close":
        rows = lake.read("feature_panel").drop("has_price")
    else:
        rows = lake.read("overnight_sentiment")
        rows = rows.with_columns(feed_down=pl.col("overnight_posts").is_null())
    names = [name for name in targets.CONTINUOUS if targets.BY_NAME[name].moment == moment]
    known = outcomes.continuous(lake).select(*KEY, *names)
    return _with_last_bar(lake, rows).join(known, KEY, "left")


def _in_gap(lake: Lake, moment: Moment) -> pl.Expr:
    """A session's outage is judged from all its posts, so only its close may use that."""
    gaps = lake.read("feed_gaps")
    if moment != "close":
        gaps = gaps.remove(reason=OUTAGE)
    return pl.col("session").is_in(gaps["session"].implode())


def _with_last_bar(lake: Lake, rows: pl.DataFrame) -> pl.DataFrame:
    returns = lake.scan("price_features").select(*KEY, "return_1d", "diff_5d")
    bars = lake.scan("activity").join(returns, KEY).sort(KEY).collect()
    bars = bars.select(
        *KEY,
        pl.col(HAR_FEATURES).name.prefix("last_"),
        market_volume=pl.mean("day_volume").over("session"),
        market_range=pl.mean("day_range").over("session"),
        has_price=True,
    )
    return _as_known(lake, rows, bars, "closes_at").with_columns(
        pl.col("has_price").fill_null(False)
    )


def _with_own_features(lake: Lake, rows: pl.DataFrame) -> pl.DataFrame:
    for feature in lake.settings.models.features:
        values = dataset.own_feature(lake, feature).select(*KEY, feature)
        if feature in lake.settings.scorers.overnight_features:
            rows = rows.join(values, KEY, "left")
        else:
            rows = _as_known(lake, rows, values, "cutoff")
    return rows


def _as_known(lake: Lake, rows: pl.DataFrame, daily: pl.DataFrame, time: str) -> pl.DataFrame:
    """Joins the row of `daily` for the latest session whose `time` in `sessions` has come."""
    known = lake.read("sessions").select(known="session", since=time).sort("since")
    return (
        rows.sort("cutoff")
        .join_asof(known, left_on="cutoff", right_on="since")
        .join(daily.rename({"session": "known"}), ["ticker", "known"], "left")
        .drop("known", "since")
    )


def _calendar(lake: Lake, moment: Moment) -> pl.DataFrame:
    """The weekday and length of the session that is forecast, and of the night before it."""
    opens, closes = pl.col("opens_at"), pl.col("closes_at")
    weekday = pl.col("session").dt.weekday()
    days = lake.read("sessions").sort("session")
    days = days.select(
        "session",
        *((weekday == day).alias(f"weekday_{day}") for day in range(1, 6)),
        night_hours=(opens - closes.shift()).dt.total_minutes() / 60,
        session_hours=(closes - opens).dt.total_minutes() / 60,
    )
    return days.with_columns(pl.exclude("session").shift(-1)) if moment == "close" else days
