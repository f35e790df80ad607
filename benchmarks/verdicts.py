"""How often the verdict is `skill` on synthetic markets, with a signal and without one.

python -m benchmarks.verdicts [NULL_MARKETS [PLANTED_MARKETS]]
"""

import sys
import tempfile
from collections.abc import Iterable
from itertools import product

import numpy as np
import polars as pl

from benchmarks.timing import print_markdown
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.evaluation.verdicts import judge, planned
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.settings.models import MODEL_NAMES
from tweetstock_dagster.settings.targets import LABELS
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.stages.evidence.evaluations import EVALUATIONS
from tweetstock_dagster.training import dataset, walk_forward

TICKERS, SESSIONS = 20, 500
CHEAP = ("glm", "nb", "elm")
WIDEST_DRIFT = 0.002


def null_market(seed: int) -> synthetic.Market:
    """No signal, but a trap: tickers drift apart, and those that rise get more posts."""
    market = synthetic.market(seed, TICKERS, SESSIONS, accuracy=0.5, posts=2)
    names = synthetic.symbols(TICKERS)
    drifts = dict(zip(names, np.linspace(-WIDEST_DRIFT, WIDEST_DRIFT, TICKERS), strict=True))
    growth = (pl.col("ticker").replace_strict(drifts) * pl.col("session").rank("dense")).exp()
    prices = market.prices.with_columns(
        pl.col("open", "high", "low", "close", "adj_close") * growth
    )
    falling = pl.col("text").str.contains_any(names[: TICKERS // 2])
    return synthetic.Market(market.posts.remove(falling & (pl.int_range(pl.len()) % 3 > 0)), prices)


def forecast(market: synthetic.Market, settings: Settings) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Walk-forward forecasts and labels, through the whole pipeline from the posts' text."""
    with tempfile.TemporaryDirectory() as folder:
        lake = Lake.open(folder)
        ingest_frames(lake, "synthetic", market.posts, market.prices)
        build(lake, stages=["feature_panel", "labels"])
        rows, labels = dataset.load(lake), lake.read("labels")
    forecasts = pl.concat(
        walk_forward.predict(rows, model, target, settings, features).with_columns(
            model=pl.lit(model), target=pl.lit(target), features=pl.lit(features)
        )
        for model, target in planned(settings)
        for features in ("posts", "prices")
    )
    return forecasts, labels


def evaluations(
    run: tuple[pl.DataFrame, pl.DataFrame],
    settings: Settings,
    family: Iterable[tuple[str, str]] = (),
) -> pl.DataFrame:
    return EVALUATIONS.from_records(judge(*run, settings.evaluation, family).verdicts)


def tally(name: str, tables: list[pl.DataFrame]) -> list[object]:
    """The markets in which any model got each verdict."""
    skill = pl.concat(t.select((pl.col("^verdict.*$") == "skill").any()) for t in tables).sum()
    accuracy = pl.concat(tables).select(pl.mean("accuracy")).item()
    return [name, tables[0].height, len(tables), *skill.row(0), f"{accuracy:.1%}"]


def main(null_markets: int = 100, planted_markets: int = 40) -> None:
    # A small family is the harder test of false verdicts, and a large one of missed verdicts.
    targets = ("direction_1d", "direction_5d")
    settings = Settings().override({"models": {"names": CHEAP, "targets": targets}})
    runs = (forecast(null_market(seed), settings) for seed in range(null_markets))
    rows = [tally("none", [evaluations(run, settings) for run in runs])]

    settings = Settings().override({"models": {"names": CHEAP}})
    markets = (synthetic.market(seed, TICKERS, SESSIONS, 0.6) for seed in range(planted_markets))
    planted = [forecast(market, settings) for market in markets]
    for family in (planned(Settings()), list(product(MODEL_NAMES, LABELS))):
        tables = [evaluations(run, settings, family) for run in planted]
        rows.append(tally("60%", tables))
    header = [
        "Signal",
        "Hypotheses",
        "Markets",
        "Any `skill`",
        "Any against prices",
        "Mean accuracy",
    ]
    print_markdown(header, rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
