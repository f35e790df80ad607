"""The latest forecasts, a ticker's history and the track record."""

from datetime import UTC, date, datetime, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tweetstock_dagster.desk import forecasts, outcomes, track_record
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.lake.warehouse import publish
from tweetstock_dagster.market import calendar
from tweetstock_dagster.settings import Settings, targets
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.training import outcomes as trained_on

SETTINGS = Settings()
DAYS = calendar.sessions(SETTINGS.market, date(2021, 1, 4), date(2021, 12, 31))
# The Friday before a holiday.
FRIDAY, TUESDAY = date(2021, 1, 15), date(2021, 1, 19)
CLOSE, NEXT_OPEN = datetime(2021, 1, 15, 21, tzinfo=UTC), datetime(2021, 1, 19, 14, 30, tzinfo=UTC)
MINUTE = timedelta(minutes=1)
USUAL = {"model": "glm", "target": "direction_1d", "ticker": "A", "session": FRIDAY}
USUAL |= {"cutoff": CLOSE, "fit_id": "fit", "stale_posts": False, "stale_prices": False}


def connect(**tables):
    """A connection with the given frames, or rows that differ from the usual one."""
    connection = duckdb.connect(config={"threads": 1})
    known = {name: contracts()[name].empty() for name in forecasts.TABLES if name in contracts()}
    for name, rows in (known | {"sessions": DAYS} | tables).items():
        if isinstance(rows, list):
            rows = [USUAL | row for row in rows]
            rows = contracts()[name].from_records(rows) if name in known else pl.DataFrame(rows)
        connection.register(name, rows.to_arrow())
    return connection


def record(**tables):
    return track_record.summary(connect(**tables), SETTINGS).row(0, named=True)


@pytest.mark.parametrize(
    ("target", "session", "cutoff", "last_chance"),
    [
        ("direction_1d", FRIDAY, CLOSE, NEXT_OPEN),
        ("direction_5d", FRIDAY, CLOSE - 30 * MINUTE, NEXT_OPEN),
        ("direction_1d", FRIDAY, None, NEXT_OPEN),
        ("day_volume", TUESDAY, NEXT_OPEN - 5 * MINUTE, NEXT_OPEN),
        ("direction_1h", FRIDAY, CLOSE - 90 * MINUTE, CLOSE - 90 * MINUTE),
    ],
)
def test_a_forecast_is_late_once_the_exchange_trades(target, session, cutoff, last_chance):
    row = {"target": target, "session": session, "cutoff": cutoff, "forecast": 0.6}
    rows = [
        row | {"ticker": "A", "issued_at": last_chance - timedelta(seconds=1)},
        row | {"ticker": "B", "issued_at": last_chance},
    ]
    found = record(issued_forecasts=rows)
    assert (found["counted"], found["late"], found["open"]) == (0, 1, 1)
    assert found["score"] is None and found["verdict"] == "too little data"


def test_only_the_last_forecast_that_was_on_time_counts():
    issued = [
        {"issued_at": CLOSE + 7 * MINUTE, "forecast": 0.7},
        {"issued_at": CLOSE + 30 * MINUTE, "forecast": 0.4, "fit_id": "newer"},
        {"issued_at": NEXT_OPEN + MINUTE, "forecast": 0.9},
    ]
    tables = {
        "issued_forecasts": issued,
        "predictions": [{"probability": 0.9}, {"probability": 0.9, "ticker": "B"}],
        "labels": [{"ticker": name, "direction_1d": 1, "past_direction_1d": 0} for name in "AB"],
    }
    found = record(**tables)
    assert (found["counted"], found["late"], found["open"]) == (1, 0, 0)
    assert (found["score"], found["baseline"], found["baseline_score"]) == (0, "always yes", 1)
    assert found["gain"] == -1 and found["gain_low"] is None

    def history(ticker):
        rows = forecasts.history(connect(**tables), SETTINGS, ticker)
        return rows["forecast", "status", "outcome"].rows()

    assert history("A") == [(0.4, "on time", 1)]
    assert history("B") == [(0.9, "not issued", 1)]
    assert history("' or true --") == []


def test_the_latest_forecasts_are_those_known_at_the_time():
    thursday = {"session": date(2021, 1, 14), "cutoff": CLOSE - timedelta(days=1)}
    night = {"target": "day_volume", "session": TUESDAY, "cutoff": NEXT_OPEN - 5 * MINUTE}
    connection = connect(
        issued_forecasts=[
            thursday | {"issued_at": CLOSE - 1400 * MINUTE, "forecast": 0.1},
            thursday | {"issued_at": CLOSE - 1400 * MINUTE, "forecast": 0.2, "ticker": "GONE"},
            {"issued_at": CLOSE + 30 * MINUTE, "forecast": 0.3},
            {"issued_at": NEXT_OPEN + MINUTE, "forecast": 0.4},
        ],
        predictions=[{"probability": 0.5}, night | {"forecast": 0.6}],
        evaluations=[{"verdict": "no evidence"}, {"target": "day_volume", "verdict": "skill"}],
    )

    def shown(at, ticker=None):
        rows = forecasts.latest(connection, SETTINGS, at, ticker)
        return rows["forecast", "status", "has_skill"].rows()

    assert shown(CLOSE - timedelta(days=9)) == []
    assert shown(CLOSE - MINUTE) == [(0.1, "on time", False), (0.2, "on time", False)]
    assert shown(CLOSE - MINUTE, "GONE") == [(0.2, "on time", False)]
    assert shown(CLOSE + MINUTE) == [(0.5, "not issued", False)]
    assert shown(CLOSE + 31 * MINUTE) == [(0.3, "on time", False)]
    assert shown(NEXT_OPEN + MINUTE) == [(0.6, "not issued", True), (0.4, "late", False)]


def market(seed, accuracy, sessions):
    """Twenty tickers that move as one, and a model that calls each day for all of them."""
    random = np.random.default_rng(seed)
    rose = random.random(sessions) < 0.5
    days = DAYS.head(sessions).with_columns(
        direction_1d=rose,
        past_direction_1d=np.roll(rose, 1),
        forecast=np.where(rose == (random.random(sessions) < accuracy), 0.6, 0.4),
        issued_at=pl.col("cutoff") + 30 * MINUTE,
    )
    rows = days.join(pl.DataFrame({"ticker": list(map(str, range(20)))}), how="cross")
    rows = rows.with_columns(pl.lit(USUAL[name]).alias(name) for name in ("model", "target"))
    issued = contracts()["issued_forecasts"].conform(rows.with_columns(fit_id=pl.lit("fit")))
    return record(issued_forecasts=issued, labels=rows)


def test_a_session_is_one_observation_and_only_a_real_gain_is_ahead():
    lucky = [market(seed, accuracy=0.5, sessions=60) for seed in range(10)]
    assert {row["verdict"] for row in lucky} == {"no evidence"}
    assert all(row["gain_high"] - row["gain_low"] > 0.15 for row in lucky)
    assert market(0, accuracy=1, sessions=30)["verdict"] == "too little data"
    good = market(0, accuracy=0.8, sessions=200)
    assert good["verdict"] == "ahead" and good["counted"] == 4000
    assert 0 < good["gain_low"] < good["score"] - good["baseline_score"] < good["gain_high"]


def test_an_amount_is_judged_by_its_mean_error():
    issued = {"target": "next_volume", "issued_at": CLOSE + MINUTE, "forecast": 0.5}
    found = record(
        issued_forecasts=[issued],
        activity=[{"day_volume": 0.5}, {"session": TUESDAY, "day_volume": 0.75}],
    )
    assert (found["measure"], found["score"], found["gain"]) == ("mean error", 0.25, 0)
    assert found["baseline"] == "same as last"


def test_an_empty_lake_has_no_rows(lake):
    with duckdb.connect(publish(lake), read_only=True) as connection:
        assert forecasts.latest(connection, SETTINGS, CLOSE).is_empty()
        assert forecasts.history(connection, SETTINGS, "A").is_empty()
        assert track_record.summary(connection, SETTINGS).is_empty()


@pytest.mark.slow
def test_outcomes_are_those_that_the_models_learn_from(lake):
    sample = synthetic.market(tickers=10, sessions=30, posts=1, moments=True)
    ingest_frames(lake, "synthetic", sample.posts, sample.prices, intraday=sample.intraday)
    build(lake, "features")
    hours = lake.read("hourly_panel").with_columns(
        past_direction_1h=pl.col("hour_return") > 0, past_volume_1h="hour_volume"
    )
    daily = trained_on.daily(lake)
    with duckdb.connect(publish(lake), read_only=True) as connection:
        for name, target in targets.BY_NAME.items():
            found = connection.sql(outcomes.query(connection, SETTINGS, name)).pl()
            found = found.drop_nulls("outcome").sort("ticker", "session", "hour").drop("hour")
            known = hours.sort("cutoff") if target.moment == "hour" else daily
            known = known.select("ticker", "session", outcome=name, previous=f"past_{name}")
            known = known.drop_nulls("outcome").sort("ticker", "session", maintain_order=True)
            assert len(known) >= 50
            assert_frame_equal(found, known, check_dtypes=False)
