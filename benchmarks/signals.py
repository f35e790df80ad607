"""How often the signal study and the models find a planted effect or a false one, and the speed.

python -m benchmarks.signals [NULL_MARKETS [PLANTED_MARKETS]]
"""

import contextlib
import io
import itertools
import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np
import polars as pl

from benchmarks.markets import reactive_market
from benchmarks.timing import print_markdown
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.request import Request
from tweetstock_dagster.evaluation.study import figures
from tweetstock_dagster.evaluation.study.findings import study
from tweetstock_dagster.evaluation.study.grid import Grid
from tweetstock_dagster.evaluation.study.plan import OUTCOMES, SIGNALS
from tweetstock_dagster.evaluation.study.sample import Sample
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.models.registry import MODELS
from tweetstock_dagster.settings.evaluation import EvaluationSettings
from tweetstock_dagster.settings.targets import CONTINUOUS
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames

PLANTED_IC = 0.025
RETURNS = [outcome for outcome in OUTCOMES if outcome.tradable and outcome.horizon in (1, 5, 7)][:3]


def signal_tests(market: synthetic.Market) -> pl.DataFrame:
    """Through the whole pipeline, from the posts' text."""
    with tempfile.TemporaryDirectory() as folder:
        lake = Lake.open(folder)
        ingest_frames(lake, "synthetic", market.posts, market.prices)
        build(lake, stages=["signal_tests"])
        return lake.read("signal_tests")


def false_claims(market: synthetic.Market) -> dict[str, bool]:
    """What a default run of the cheap models claims of a market whose posts foretell nothing."""
    cheap = tuple(name for name, model in MODELS.items() if model.is_cheap)
    with tempfile.TemporaryDirectory() as folder:
        lake = Lake.open(folder)
        ingest_frames(lake, "synthetic", market.posts, market.prices)
        build(lake, stages=["signal_tests", "evaluations"], request=Request(models=cheap))
        has_signal = "signal" in lake.read("signal_tests")["verdict"]
        skilled = lake.read("evaluations").filter(
            pl.any_horizontal(pl.col("verdict", "verdict_vs_prices") == "skill")
        )
    return {
        "A `signal`": has_signal,
        "`skill` on a continuous target": skilled["target"].is_in(CONTINUOUS).any(),
        "Any `signal` or `skill`": has_signal or not skilled.is_empty(),
    }


def random_panel(tickers: int, sessions: int) -> pl.DataFrame:
    """A signal named `mood`, with closes, forward returns and controls."""
    random, rows = np.random.default_rng(0), tickers * sessions
    days = np.busday_offset([synthetic.START], np.arange(sessions))
    close = pl.col("close")
    panel = pl.DataFrame(
        {
            "session": np.repeat(days, tickers),
            "ticker": np.tile(synthetic.symbols(tickers), sessions),
            "close": np.exp(random.normal(0, 0.02, (sessions, tickers)).cumsum(axis=0)).ravel(),
            **{name: random.normal(size=rows) for name in ("mood", *RETURNS[0].controls)},
        }
    )
    return panel.with_columns(
        (close.shift(-outcome.horizon).over("ticker") / close - 1).alias(outcome.name)
        for outcome in RETURNS
    )


def with_alphalens(panel: pl.DataFrame) -> tuple[np.ndarray, ...]:
    """The IC by session, the mean return by quantile and the turnover, for each of `RETURNS`."""
    from alphalens import performance, utils

    rows = panel.select("session", "ticker", "mood", "close").to_pandas()
    rows = rows.set_index(["session", "ticker"])
    periods = tuple(outcome.horizon for outcome in RETURNS)
    with contextlib.redirect_stdout(io.StringIO()):
        data = utils.get_clean_factor_and_forward_returns(
            rows["mood"], rows["close"].unstack(), periods=periods, filter_zscore=None
        )
    turnover = [performance.quantile_turnover(data["factor_quantile"], q) for q in range(1, 6)]
    return (
        performance.factor_information_coefficient(data).to_numpy(),
        performance.mean_return_by_quantile(data)[0].to_numpy(),
        np.array([shares.mean() for shares in turnover]),
    )


def with_ours(panel: pl.DataFrame) -> tuple[np.ndarray, ...]:
    """The same figures, on the same rows."""
    grid = Grid(panel.drop_nulls([outcome.name for outcome in RETURNS]))
    samples = [Sample(grid.matrix("mood"), grid.matrix(outcome.name)) for outcome in RETURNS]
    quantiles = list(map(figures.quantiles, samples))
    return (
        np.column_stack([sample.rank_ic for sample in samples]),
        np.column_stack([table["mean_outcome"] for table in quantiles]),
        quantiles[0]["turnover"].to_numpy(),
    )


def speed() -> None:
    """The controls are prepared once for all signals, so several signals are timed too."""
    moods = [f"mood_{n}" for n in range(len(SIGNALS))]
    panel = random_panel(500, 750)
    panel = panel.with_columns(pl.col("mood").shuffle(n).alias(m) for n, m in enumerate(moods))

    def whole(signals: list[str]) -> None:
        study(panel, list(itertools.product(signals, RETURNS)), EvaluationSettings())

    works: dict[str, tuple[Callable[[], object], int]] = {
        "alphalens-reloaded": (lambda: with_alphalens(panel), 1),
        "The same figures": (lambda: with_ours(panel), 1),
        f"The whole study, of {len(moods)} signals": (lambda: whole(moods), len(moods)),
        "The whole study, of one signal": (lambda: whole(moods[:1]), 1),
    }
    seconds = {
        name: min(_seconds(work) for _ in range(3)) / count for name, (work, count) in works.items()
    }
    theirs = seconds["alphalens-reloaded"]
    rows = [(name, f"{took:.2f} s", f"{theirs / took:.1f}x") for name, took in seconds.items()]
    print_markdown(["Against three returns", "Time per signal", "Speed"], rows)


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main(null_markets: int = 100, planted_markets: int = 20) -> None:
    speed()
    is_found = pl.col("verdict") == "signal"
    nulls = pl.DataFrame(
        [false_claims(reactive_market(seed, 40, 300)) for seed in range(null_markets)]
    )
    print_markdown(
        ["Markets with no effect", *nulls.columns], [(null_markets, *nulls.sum().row(0))]
    )
    planted = pl.concat(
        signal_tests(reactive_market(seed, 100, 500, PLANTED_IC)) for seed in range(planted_markets)
    ).filter(signal="sswn_mean", outcome="forward_return_1d")
    found, ic = planted.select(is_found.sum(), pl.mean("ic")).row(0)
    rows = [(f"IC {ic:.3f}", planted_markets, found)]
    print_markdown(["Effect", "Markets", "With a `signal`"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
