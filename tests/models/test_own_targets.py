"""The user's targets, from a column of their SQL model to a verdict."""

import shutil
from datetime import UTC, datetime

import pytest
from polars.testing import assert_frame_equal

from tests.report.lakes import parse, words
from tweetstock_dagster.desk import forecasts
from tweetstock_dagster.desk import outcomes as recorded
from tweetstock_dagster.engine.catalog import Catalog
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.stage import Scope
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.report import page
from tweetstock_dagster.training import latest, outcomes, own_columns, panels

KEY = ["ticker", "session"]
MOVES = """
select ticker, session, forward_return_3d > 0 as up, day_volume as busy, 2 as two,
    session > quantile_disc(session, 0.5) over () as high
from {{ ref('labels') }} join {{ ref('activity') }} using (ticker, session)
"""
TARGETS = {
    "up": {"column": "moves.up", "horizon": 3},
    "busy": {"column": "moves.busy", "horizon": 1, "moment": "pre_open", "continuous": True},
}
SAME_AS = {"up": "direction_3d", "busy": "day_volume"}


@pytest.fixture(scope="module")
def lake(tmp_path_factory, small_lake_template):
    """Two targets that are ours under other names, so all their figures must be the same."""
    root = shutil.copytree(small_lake_template.root, tmp_path_factory.mktemp("own") / "lake")
    (root / "dbt_like_sql").mkdir()
    (root / "dbt_like_sql" / "moves.sql").write_text(MOVES)
    listed = [*SAME_AS, *SAME_AS.values()]
    models = {"names": ["glm"], "folds": 2, "custom_targets": TARGETS, "targets": listed}
    lake = Lake.open(root).configure({"models": models})
    build(lake, stages=["predictions", "evaluations"])
    return lake


def redefined(lake, **targets):
    return lake.override({"models": {"custom_targets": targets, "targets": list(targets)}})


@pytest.mark.parametrize(("theirs", "ours"), SAME_AS.items())
def test_it_gets_the_folds_forecasts_and_verdict_of_our_like_target(lake, theirs, ours):
    def both(table, *order):
        rows = lake.read(table).drop("fit_id", "file", "^.*_seconds$", strict=False).sort(order)
        return (rows.filter(target=name).drop("target") for name in (theirs, ours))

    for table, *order in (
        ("trained_models", "features", "fold"),
        ("fold_predictions", "features", *KEY),
        ("predictions", *KEY),
        ("evaluations", "model"),
    ):
        own, built_in = both(table, *order)
        assert len(own) > 0
        # A direction's rank IC is that with the return.
        assert_frame_equal(*(rows.drop("^rank_ic.*$") for rows in (own, built_in)))
    known = outcomes.daily(lake).drop_nulls([f"past_{theirs}", f"past_{ours}"])
    assert known[f"past_{theirs}"].to_list() == known[f"past_{ours}"].to_list()


def test_it_is_in_the_report_and_the_latest_forecasts(lake):
    report = parse(page.render(lake))
    assert "busy" in words(report, "#amounts") and "Forecasting Up" in words(report, "#models")
    assert set(latest.forecasts(lake, datetime.now(UTC))["target"]) >= set(SAME_AS)


@pytest.mark.parametrize(("theirs", "ours"), SAME_AS.items())
def test_the_track_record_finds_its_outcomes(lake, theirs, ours):
    with forecasts.connect(lake) as connection:
        own, built_in = (
            connection.sql(recorded.query(connection, lake.settings, name))
            .pl()
            .drop_nulls("outcome")
            for name in (theirs, ours)
        )
    assert len(own) > 300
    assert_frame_equal(own, built_in, check_row_order=False)


def test_the_outcome_is_never_a_feature(lake):
    assert not {*TARGETS, "moves.up"} & set(panels.loader(lake, "glm")("up").columns)
    with pytest.raises(UserError, match=r"moves\.up is the outcome of up, so it is no feature"):
        lake.override({"models": {"features": ["moves.up"]}})
    named_as_one = redefined(lake, return_1d=TARGETS["up"])
    with pytest.raises(UserError, match="return_1d has the name of a built-in column"):
        own_columns.with_outcome(named_as_one, panels.loader(lake, "glm")("up"), "return_1d")


@pytest.mark.parametrize(
    ("target", "sentence"),
    [
        ({"column": "moves.two"}, "must be 0 or 1, but moves.two has 2. Set continuous"),
        ({"column": "moves.absent"}, "moves has no column absent"),
        ({"column": "moves.up", "moment": "hour"}, "moves has no column cutoff"),
    ],
)
def test_a_faulty_column_gives_a_sentence(lake, target, sentence):
    with pytest.raises(UserError, match=sentence):
        changed = redefined(lake, mine={"horizon": 1} | target)
        own_columns.with_outcome(changed, lake.read("labels"), "mine")


@pytest.mark.parametrize(
    "target",
    [
        {"column": "moves.up", "horizon": 2},
        {"column": "moves.up", "horizon": 3, "moment": "pre_open"},
        {"column": "moves.high", "horizon": 20},
    ],
)
def test_a_target_that_ends_after_its_horizon_is_refused(lake, target):
    changed = redefined(lake, mine=target)
    with pytest.raises(UserError, match=r"mine is not known within its horizon of \d+. moves\."):
        Catalog(changed).stages["horizon_check"].compute(changed, Scope())


def test_forecasts_of_a_redefined_or_dropped_target_are_not_judged(lake):
    changed = redefined(lake, up=TARGETS["up"] | {"horizon": 4})
    kept = own_columns.of_present_targets(changed, lake.read("fold_predictions"))
    assert set(kept["target"]) == set(SAME_AS.values())
