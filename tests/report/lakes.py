"""Lakes to report on, and a reader for the page."""

import shutil
from datetime import date, datetime, timedelta

import polars as pl
from bs4 import BeautifulSoup

from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.lake.contract import UTC
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings.models import MODEL_NAMES
from tweetstock_dagster.settings.targets import LABELS
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames

HOSTILE = (
    "<script>document.title='run'</script><img src=x onerror=\"document.title='run'\">"
    "</p></blockquote> {{ 7 * 7 }} \\frac{ &amp;"
)
MODELS = {"names": ["glm", "nb"], "folds": 2, "compare_swn": True}


def hostile_lake(path):
    """A planted signal, with markup in a stuffed post, a misfiled post and a setting."""
    sample = synthetic.market(tickers=3, sessions=140, accuracy=0.9, posts=4)
    first, second, _ = synthetic.symbols(3)
    odd = pl.DataFrame(
        {
            "post_id": ["stuffed", "misfiled"],
            "created_at": sample.posts["created_at"].min() + timedelta(days=30),
            "text": [f"{HOSTILE} $AA $BB $CC $DD ${first}", f"{HOSTILE} misfiled ${second}"],
            "source_tickers": [None, [first]],
        }
    )
    settings = {
        "models": MODELS,
        "evaluation": {"draws": 200},
        "market": {"names": {first: [f"{HOSTILE} Inc"]}},
    }
    lake = Lake.open(path).configure(settings)
    ingest_frames(lake, "synthetic", sample.posts, sample.prices)
    ingest_frames(lake, HOSTILE, odd)
    build(lake, "report")
    return lake


def copy(lake, path):
    return Lake.open(shutil.copytree(lake.root, path))


def put(lake, table, frame):
    lake.write(contracts()[table], frame)


def fill_models(lake):
    """Ten models by nine targets, as copies of one result."""
    every = pl.DataFrame({"model": MODEL_NAMES}).join(
        pl.DataFrame({"target": list(LABELS)}), how="cross"
    )
    results = ("evaluations", "forecast_metrics", "ticker_metrics", "roc_curves")
    for table in (*results, "backtests", "backtest_equity"):
        pairs = every if table in results else every.filter(pl.col("target").str.contains("_\\dd"))
        one = lake.read(table).filter(model="glm").drop("model", "target")
        put(lake, table, pairs.join(one, how="cross"))


def fill_studies(lake):
    for table in ("leakage_audit", "planted_signals", "stocknet_split", "post_classification"):
        put(lake, table, made_up(table))
    put(lake, "next_close", made_up("next_close").with_columns(ticker=pl.lit("(all)")))
    sweeps = ["subsets", "dropout", "batch_size", "units", "layers"]
    trials = made_up("tuning_trials").drop("trial_id", "max_subsets").with_columns(sweeps=sweeps)
    cuts = pl.DataFrame({"trial_id": ["few", "each"], "max_subsets": [25, None]})
    put(lake, "tuning_trials", trials.join(cuts, how="cross"))


def made_up(table):
    """A row for each combination of the key's fixed values, with markup in all free text."""
    contract, rows = contracts()[table], pl.DataFrame({"row": [0]})
    fillers = {
        pl.String: HOSTILE,
        pl.Int64: 7,
        pl.Float64: 0.625,
        pl.Boolean: True,
        pl.Date: date(2021, 3, 1),
        UTC: datetime.fromisoformat("2021-03-01T00:00Z"),
        pl.List(pl.Float64): [0.0, 0.5, 1.0],
        pl.List(pl.String): [HOSTILE],
    }
    for column in contract.columns:
        values = column.values or [fillers[column.dtype]]
        values = values if column.name in contract.key else values[:1]
        rows = rows.join(pl.DataFrame({column.name: values}), how="cross")
    return rows


def parse(html):
    return BeautifulSoup(html, "html.parser")


def saved(lake):
    return parse((lake.root / "report.html").read_text("utf-8"))


def words(page, selector):
    return " ".join(" ".join(part.get_text() for part in page.select(selector)).split())


def commands(page, selector="main"):
    blocks = page.select(f"{selector} .missing pre")
    return [line for block in blocks for line in block.get_text().splitlines()]
