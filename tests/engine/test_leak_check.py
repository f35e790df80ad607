"""A feature that uses the future is refused by name, and an honest one is not."""

import shutil

import pytest

from tests.engine.test_sql_models import add
from tests.market.hours import intraday_bars
from tests.support import bars
from tweetstock_dagster.engine.catalog import Catalog
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.sql_models import SHIPPED
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger.frames import ingest_frames

HONEST = {
    "lagged": "lag(sswn_mean) over by_time",
    "trailing_mean": "avg(sswn_mean) over (by_time rows 19 preceding)",
    "expanding_z": "(log_posts - avg(log_posts) over by_time) / stddev(log_posts) over by_time",
    "net": "sswn_mean - avg(sswn_mean) over (partition by session)",
    "tie": "avg(0.1::double + 0 * log_posts) over (by_time rows 40 preceding) > 0.1",
    "known_outcome": "lag(forward_return_3d, 3) over by_time",
    "nan": "0 * log_posts / 0",
    "upstream_past": "before",
    "own_data": "outside",
    "month_so_far": "sum(return_1d) over (partition by ticker, month(session) order by session)",
}
LEAKY = {
    "ahead": "lead(sswn_mean) over by_time",
    "rare_flag": "coalesce(lead(session) over by_time = date '2021-04-21', false)",
    "month_end": "return_1d + if(session = last_day(session), lead(return_1d) over by_time, 0)",
    "month_start": "return_1d + if(month(session) != month(lag(session) over by_time),"
    " lead(return_1d) over by_time, 0)",
    "centred": "avg(return_1d) over (by_time rows between 2 preceding and 1 following)",
    "demeaned": "sswn_mean - avg(sswn_mean) over ()",
    "above_mean": "sswn_mean > avg(sswn_mean) over ()",
    "ranked": "rank() over (partition by ticker order by sswn_mean)",
    "z": "(return_1d - avg(return_1d) over ever) / stddev(return_1d) over ever",
    "outcome": "direction_1d",
    "unfinished_outcome": "lag(forward_return_3d, 2) over by_time",
    "upstream_future": "after",
    "own_data_ahead": "lead(outside) over by_time",
    "next_bar": "(from {{ source('prices') }} p select min_by(volume, p.session)"
    " where p.ticker = panel.ticker and p.session > panel.session)",
    "evening": "(from {{ source('raw_tweets') }} select count(*) where created_at::date = session)",
    "next_night": "(from {{ ref('overnight_sentiment') }} n select sum(overnight_posts)"
    " where n.session = panel.session + 3)",
    "hindsight": "session in (select session from {{ source('feed_gaps') }})",
}
FEATURES = f"""
select ticker, session, {", ".join(f"{sql} as {name}" for name, sql in (HONEST | LEAKY).items())}
from {{{{ ref('feature_panel') }}}} as panel
left join {{{{ ref('labels') }}}} using (ticker, session)
left join {{{{ ref('steps') }}}} using (ticker, session)
left join {{{{ ref('outside') }}}} using (session)
window by_time as (partition by ticker order by session), ever as (partition by ticker);
"""
STEPS = """
select ticker, session, lag(volume) over by_time as before, lead(volume) over by_time as after
from {{ source('prices') }} window by_time as (partition by ticker order by session)
"""
OUTSIDE = "select date '2021-01-01' + n::int as session, sin(n) as outside from range(300) as t(n)"


def with_features(lake, table, columns, **models):
    features = [f"{table}.{column}" for column in columns]
    return lake.override({"models": {"features": features, **models}})


def refused(lake, stage="feature_leak_check"):
    try:
        build(lake, stages=[stage])
    except UserError as error:
        *lines, advice = str(error).splitlines()
        assert "lead()" in advice, error
        return {line.split()[0].partition(".")[2] for line in lines}
    return set()


@pytest.fixture(scope="module")
def own_sql(small_lake_template, tmp_path_factory):
    lake = Lake.open(shutil.copytree(small_lake_template.root, tmp_path_factory.mktemp("a") / "b"))
    for name, sql in {"mine": FEATURES, "steps": STEPS, "outside": OUTSIDE}.items():
        add(lake, f"{name}.sql", sql)
    return lake


@pytest.mark.slow
def test_exactly_the_columns_that_use_the_future_are_refused(own_sql):
    assert refused(with_features(own_sql, "mine", HONEST | LEAKY)) == set(LEAKY)


def test_a_leak_at_a_months_turn_needs_no_other_column_to_lead_there(own_sql):
    columns = {"month_end", "month_start"}
    assert refused(with_features(own_sql, "mine", columns)) == columns


def test_other_columns_and_analyses_may_look_ahead(own_sql):
    assert "feature_leak_check" not in Catalog(own_sql).stages
    assert refused(with_features(own_sql, "steps", ["before"])) == set()


def test_a_refused_column_reaches_no_fit_and_the_rest_goes_on(own_sql):
    lake = with_features(own_sql, "steps", ["after"], names=["glm"])
    message = r"steps.after uses the future: for ZZA. at 2021-\d\d-\d\d it is \d.*, but .* is null"
    with pytest.raises(UserError, match=message):
        build(lake, stages=["predictions", "correlations"], skip=["feature_leak_check"])
    assert lake.version("trained_models") is None
    assert len(lake.read("steps")) and len(lake.read("correlations"))


def test_noise_passes_if_it_can_be_built_again(own_sql):
    noise = "select ticker, session, random() as fresh, hash(ticker, session, 1) / 2^64 as seeded"
    add(own_sql, "noise.sql", noise + " from {{ source('prices') }}")
    with pytest.raises(UserError, match=r"^noise.fresh has other values each time.*\nThe usual"):
        build(with_features(own_sql, "noise", ["fresh", "seeded"]), stages=["feature_leak_check"])


@pytest.mark.parametrize(
    ("rows", "advice"),
    [
        ("read_parquet('{lake}/tables/feature_panel/**/*.parquet')", "the lake's own file"),
        ("read_parquet('{lake}/tables/feature_panel')", "the lake's own file"),
        ("{{{{ ref('feature_panel') }}}}, '{lake}/mine.csv'", "a model of its own"),
    ],
)
def test_a_file_that_cannot_be_cut_is_refused(own_sql, rows, advice):
    (own_sql.root / "mine.csv").write_text("x\n1\n")
    select = "select ticker, session, any_value(log_posts) as posts from {} group by all"
    add(own_sql, "direct.sql", select.format(rows.format(lake=own_sql.root)))
    with pytest.raises(UserError, match=advice):
        build(with_features(own_sql, "direct", ["posts"]), stages=["feature_leak_check"])


def test_a_feature_of_prices_is_checked_before_there_is_a_panel(lake):
    add(lake, "steps.sql", STEPS.replace("volume", "close"))
    ingest_frames(lake, "bars", None, bars("A", list(range(10, 30))))
    assert refused(with_features(lake, "steps", ["before", "after"])) == {"after"}


@pytest.mark.parametrize(
    "hole", ["if(n = 97, null, sin(n)) as x from {}", "sin(n) as x from {} where n != 97"]
)
def test_one_hole_that_is_filled_from_later_rows_is_found(own_sql, hole):
    holed = hole.format("range(300) as t(n)")
    add(own_sql, "holed.sql", f"select date '2021-01-01' + n::int as session, {holed}")
    filled = """
    select ticker, session, last_value(x ignore nulls) over before as carried,
        first_value(x ignore nulls) over after as back,
        coalesce(x, (carried + back) / 2) as between_both
    from {{ source('prices') }} left join {{ ref('holed') }} using (session)
    window before as (partition by ticker order by session),
        after as (before rows between current row and unbounded following)
    """
    add(own_sql, "filled.sql", filled)
    leaky = "between_both" if "null" in hole else "back"
    assert refused(with_features(own_sql, "filled", [leaky])) == {leaky}
    assert refused(with_features(own_sql, "filled", ["carried"])) == set()


def test_with_an_early_cutoff_the_days_bar_is_the_future(small_lake):
    add(small_lake, "bars.sql", STEPS.replace("lead(volume) over by_time as after", "volume"))
    early = small_lake.override({"market": {"minutes_before_close": 30}})
    assert refused(with_features(early, "bars", ["before", "volume"])) == {"volume"}


@pytest.mark.slow
def test_a_replaced_model_is_held_to_its_own_moment(small_lake):
    def replace(name, old="", new=""):
        (path,) = SHIPPED.rglob(f"{name}.sql")
        assert old in path.read_text()
        add(small_lake, path.name, path.read_text().replace(old, new))

    hours = intraday_bars("2021-03-01", "2021-03-19", ticker="ZZAA")
    ingest_frames(small_lake, "hours", intraday=hours)
    replace("stg_prices")
    replace("feature_panel", "today.post_count, --", "today.post_count, random() as aside, --")
    replace(
        "overnight_sentiment",
        "ln(1 + earnings_posts) as",
        "(from {{ ref('activity') }} a select any_value(gap) where a.session = nights.session"
        " and a.ticker = nights.ticker) as",
    )
    replace("hourly_panel", "abs(change)::double", "lead(change) over today::double")
    assert refused(small_lake, "signal_tests") == {"overnight_earnings_chatter", "hour_abs_return"}
    assert small_lake.version("signal_tests") is None
