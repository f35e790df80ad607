"""An incremental model's table is always that of a whole build."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.engine.test_sql_models import add
from tests.market.hours import intraday_bars
from tweetstock_dagster.engine import spans, stamps
from tweetstock_dagster.engine.catalog import Catalog
from tweetstock_dagster.engine.execute import CheckFailed, build
from tweetstock_dagster.engine.progress import Progress
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake import duck, layout
from tweetstock_dagster.lake.sql_models import load_queries, shipped_model
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.sources.ledger.undo import undo

SAMPLE = synthetic.market(tickers=3, sessions=150, posts=3, noise=True)
DAYS = SAMPLE.prices["session"].unique().sort()
LEVELS = pl.col("open", "high", "low", "close", "adj_close")
STEPS = """{{ config(materialized='incremental', lookback=2, lookahead=1) }}
-- key: ticker, session
select ticker, session, lag(close, 2) over by_time as before, lead(close) over by_time as after
from {{ source('prices') }} window by_time as (partition by ticker order by session)
"""
BY_DAY = """-- key: day
{{ config(materialized='incremental') }}
select (created_at at time zone 'America/New_York')::date as day, count(*) as posts
from {{ source('raw_tweets') }} group by day
"""


class Watcher(Progress):
    def __init__(self):
        super().__init__()
        self.outcomes = {}

    def finished(self, stage, scope, outcome):
        self.outcomes[stage.name] = outcome


def run(lake, **options):
    build(lake, progress=(watcher := Watcher()), **options)
    return watcher.outcomes


def assert_as_if_built_whole(lake):
    stages = Catalog(lake).stages
    for model in load_queries(lake.root):
        if model.contract.key and lake.version(model.name) is not None:
            whole, key = duck.run_model(lake, model), model.contract.key
            assert_frame_equal(lake.read(model.name).sort(key), whole.sort(key), check_exact=True)
            made = stamps.read(lake, stages[model.name])
            again = stamps.with_content(
                stages[model.name], made.drop("content"), {model.name: whole}
            )
            assert made["content"].equals(again["content"]), model.name


class Feed:
    """The sample, a few days at a time. One ticker is halted for 30 sessions."""

    def __init__(self, lake, seed):
        self.lake, self.rng, self.batches, self.today = lake, np.random.default_rng(seed), 0, 0
        is_halted = (pl.col("ticker") == "ZZAB") & pl.col("session").is_between(DAYS[91], DAYS[120])
        self.prices = SAMPLE.prices.remove(is_halted)
        self.hours = intraday_bars(str(DAYS[40]), str(DAYS[-1]), ticker="ZZAA")

    def ingest(self, posts=None, prices=None, intraday=None):
        self.batches += 1
        ingest_frames(self.lake, f"batch {self.batches}", posts, prices, intraday=intraday)

    def more(self, sessions=None):
        first = DAYS[self.today] + timedelta(1 if self.today else -9)
        self.today += sessions or int(self.rng.integers(1, 4))

        def new(rows, time):
            return rows.filter(pl.col(time).cast(pl.Date).is_between(first, DAYS[self.today]))

        posts, hours = new(SAMPLE.posts, "created_at"), new(self.hours, "ends_at")
        self.ingest(posts, new(self.prices, "session"), hours)

    def some_day(self):
        return DAYS[self.today - int(self.rng.integers(0, 25))]

    def late_post(self):
        post = SAMPLE.posts.filter(pl.col("created_at").dt.date() <= self.some_day()).tail(1)
        text = pl.lit(f"$ZZAA awful crash number {self.batches}")
        self.ingest(post.with_columns(post_id=pl.lit(str(2 * 10**18 + self.batches)), text=text))

    def correction(self):
        bar = self.prices.filter(ticker="ZZAC", session=self.some_day())
        self.ingest(prices=bar.with_columns(LEVELS * 1.02))

    def split(self):
        bars = self.prices.filter(pl.col("session") <= DAYS[self.today], ticker="ZZAC")
        self.ingest(prices=bars.with_columns(LEVELS / 2, pl.col("volume") * 2))

    def undo(self):
        undo(self.lake, [f"batch {self.batches}"])

    def new_query(self):
        add(self.lake, "steps.sql", STEPS.replace("lag(close", "lag(open"))


@pytest.fixture
def feed(lake, monkeypatch, request):
    # Small enough for these tables to be kept in several files.
    monkeypatch.setattr(layout, "SMALL", 3_000)
    add(lake, "steps.sql", STEPS)
    return Feed(lake, getattr(request, "param", 0))


@pytest.mark.slow
@pytest.mark.parametrize("feed", range(1), indirect=True)
def test_any_history_gives_the_tables_of_a_whole_build(feed, monkeypatch):
    monkeypatch.setattr(spans, "SPAN_VALUES", 1)
    # Posts then fall between the cutoff and the close.
    feed.lake = feed.lake.configure({"market": {"minutes_before_close": 90}})
    add(feed.lake, "by_day.sql", BY_DAY)
    feed.more(119)
    build(feed.lake, "features")
    assert_as_if_built_whole(feed.lake)
    events = [[feed.late_post], [feed.correction, feed.more], [feed.split], [feed.new_query]]
    later = [events[number] for number in feed.rng.permutation(len(events))]
    in_part = set()
    for changes in [[feed.more], [feed.more], [feed.undo], [feed.more], *later]:
        for change in changes:
            change()
        outcomes = run(feed.lake, until="features")
        assert_as_if_built_whole(feed.lake)
        in_part |= {name for name, outcome in outcomes.items() if "built_from" in outcome.metadata}
    assert in_part >= {model.name for model in load_queries(feed.lake.root) if model.window}


def test_one_more_bar_builds_a_few_rows_and_tests_them_all(feed):
    lake = feed.lake
    add(lake, "tests/long.sql", "select 1 from {{ ref('steps') }} having count(*) < 200")
    feed.more(80)
    build(lake, stages=["steps"])
    feed.more(1)
    assert run(lake, stages=["steps"])["steps"].rows["steps"] == 6
    assert_as_if_built_whole(lake)
    assert run(lake, stages=["steps"], force=True)["steps"].rows["steps"] == 3 * 82

    add(lake, "tests/long.sql", "select 1 from {{ ref('steps') }} having count(*) > 3 * 82")
    feed.more(1)
    with pytest.raises(CheckFailed):
        build(lake, stages=["steps"])
    (lake.root / "dbt_like_sql" / "tests" / "long.sql").unlink()
    feed.more(1)
    build(lake, stages=["steps"])
    assert_as_if_built_whole(lake)


def test_a_query_that_seldom_reaches_further_than_it_says_is_right(feed):
    rare = f"where session in ('{DAYS[5]}', '{DAYS[20]}', '{DAYS[41]}') window"
    add(feed.lake, "steps.sql", STEPS.replace("window", rare))
    for sessions in (40, 1):
        feed.more(sessions)
        outcomes = run(feed.lake, stages=["steps"])
    assert outcomes["steps"].metadata == {"built_from": str(DAYS[20])}
    assert_as_if_built_whole(feed.lake)


def test_a_shipped_model_is_right_on_a_replaced_one_that_skips_sessions(feed):
    shipped = shipped_model("stg_prices").path.read_text()
    gap = f"where calendar.session not between '{DAYS[10]}' and '{DAYS[40]}'"
    add(feed.lake, "stg_prices.sql", shipped + gap)
    for sessions in (40, 1):
        feed.more(sessions)
        build(feed.lake, stages=["calendar_closes"])
    assert_as_if_built_whole(feed.lake)


def test_spans_are_tested_together_and_committed_at_once(feed, monkeypatch):
    monkeypatch.setattr(spans, "SPAN_VALUES", 1)
    lake, test = feed.lake, "select 1 from {{ ref('activity') }} having count(*) "
    add(lake, "tests/long.sql", test + "= 3 * 81")
    feed.more(80)
    with pytest.raises(CheckFailed):
        build(lake, stages=["activity"])
    assert lake.version("activity") is None

    add(lake, "tests/long.sql", test + "< 3 * 81")
    assert run(lake, stages=["activity"])["activity"].rows["activity"] == 3 * 81
    assert (lake.version("activity"), len(lake.files("activity"))) == (0, 4)
    assert_as_if_built_whole(lake)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lookback=2", "lookback=-2", "numbers of sessions"),
        ("lookback=2", "unique_key=1", "numbers of sessions"),
        ("'incremental'", "'view'", "materialized='table'"),
    ],
)
def test_a_fault_in_the_config_is_named(lake, old, new, message):
    add(lake, "steps.sql", STEPS.replace(old, new))
    with pytest.raises(UserError, match=message):
        build(lake, stages=["steps"])
