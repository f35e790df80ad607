import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tests.evaluation.panels import day
from tweetstock_dagster.stages.evidence.backtests import backtest


def run(cases, cost_bps=0, target="direction_1d"):
    """`cases` are ticker, day, probability, and the return from the next open."""
    schema = {"ticker": str, "session": pl.Date, "probability": float, "open_return": float}
    rows = pl.DataFrame([(t, day(d), p, r) for t, d, p, r in cases], schema, orient="row")
    made = rows.drop("open_return").with_columns(model=pl.lit("m"), target=pl.lit(target))
    return backtest(made, rows.drop("probability"), cost_bps)


def curve(tables, strategy, column):
    return tables["backtest_equity"].filter(strategy=strategy)[column].to_list()


def test_a_worked_example():
    tables = run([("A", 0, 0.9, 0.1), ("A", 1, 0.9, -0.2), ("A", 2, 0.1, -0.1)], cost_bps=100)
    assert curve(tables, "long_flat", "turnover") == pytest.approx([1, 0, 1])
    assert curve(tables, "long_flat", "net_return") == pytest.approx([0.09, -0.2, -0.01])
    assert curve(tables, "long_short", "net_return") == pytest.approx([0.09, -0.2, 0.08])
    assert curve(tables, "buy_and_hold", "equity")[-1] == pytest.approx(1.09 * 0.8 * 0.9)
    row = tables["backtests"].filter(strategy="long_flat").row(0, named=True)
    net = pl.Series([0.09, -0.2, -0.01])
    assert row["total_return"] == pytest.approx(1.09 * 0.8 * 0.99 - 1)
    assert row["max_drawdown"] == pytest.approx(1 - 0.8 * 0.99)
    assert row["sharpe"] == pytest.approx(net.mean() / net.std() * 252**0.5)


def test_leaving_a_ticker_that_has_no_forecast_is_a_trade():
    tables = run([("A", 0, 0.9, 0.0), ("B", 0, 0.9, 0.0), ("A", 1, 0.9, 0.0)])
    assert curve(tables, "long_flat", "turnover") == pytest.approx([1, 1])


def test_an_unknown_return_keeps_its_share_of_the_capital():
    tables = run([("A", 0, 0.9, 0.1), ("B", 0, 0.9, None), ("A", 1, 0.9, None)])
    assert curve(tables, "long_flat", "gross_return") == pytest.approx([0.05])


def test_a_call_is_held_for_its_horizon():
    calls = [0.9, 0.1, 0.1, 0.9]
    tables = run([("A", n, p, 0.0) for n, p in enumerate(calls)], target="direction_2d")
    assert tables["backtest_positions"]["long_short"].to_list() == [1, 0, -1, 0]


def test_buy_and_hold_is_never_rebalanced():
    moves = {"A": (1.0, -0.5, 0.0), "B": (-0.5, 1.0, 0.1)}
    cases = [(t, n, 0.9, move) for t in moves for n, move in enumerate(moves[t])]
    tables = run([*cases, ("LATE", 2, 0.9, 5.0)])
    assert curve(tables, "buy_and_hold", "equity") == pytest.approx([1.25, 1, 1.05])


def test_the_top_fifth_is_bought_against_the_bottom_and_the_market_drops_out():
    tables = run([(f"T{n}", 0, 0.6 + n / 100, 0.1 + n / 100) for n in range(10)])
    held = tables["backtest_positions"]["top_bottom"].to_list()
    assert held == pytest.approx([-0.25] * 2 + [0] * 6 + [0.25] * 2)
    assert curve(tables, "top_bottom", "gross_return") == pytest.approx([0.04])
    assert curve(run([("A", 0, 0.6, 0.1), ("B", 0, 0.6, 0.3)]), "top_bottom", "equity") == [1]


def test_a_ruined_account_stays_ruined():
    tables = run([("A", 0, 0.1, 1.5), ("A", 1, 0.1, -0.5)])
    assert curve(tables, "long_short", "equity") == [0, 0]


def test_only_directions_are_traded():
    assert run([("A", 0, 0.9, 0.1)], target="volume_above_median")["backtests"].is_empty()


@settings(max_examples=25)
@given(st.lists(st.tuples(st.floats(0, 1), st.floats(-0.3, 0.3)), min_size=12, max_size=12))
def test_later_sessions_change_nothing_before_them(values):
    cases = [("AB"[n % 2], n // 2, *value) for n, value in enumerate(values)]
    whole, early = (run(part, 10, "direction_3d") for part in (cases, cases[:6]))
    for name in ("backtest_equity", "backtest_positions"):
        assert_frame_equal(whole[name].filter(pl.col("session") < day(3)), early[name])
