"""Each model's walk-forward accuracy on synthetic markets of 4 tickers and 500 sessions."""

import tempfile

import polars as pl

from benchmarks.timing import print_markdown
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.settings.models import MODEL_NAMES
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.training import dataset, walk_forward

TARGET = "direction_1d"


def rows_of(market: synthetic.Market) -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        lake = Lake.open(folder)
        ingest_frames(lake, "synthetic", market.posts, market.prices)
        build(lake, "features", ["training_sets"])
        return dataset.load(lake, text=True)


def accuracy(rows: pl.DataFrame, model: str) -> str:
    tested = walk_forward.predict(rows, model, TARGET, Settings()).join(rows, ("ticker", "session"))
    return f"{tested.select(((pl.col('probability') > 0.5) == pl.col(TARGET)).mean()).item():.1%}"


def main() -> None:
    markets = {
        "Words allow 80%": rows_of(synthetic.market(accuracy=0.8)),
        "Word order allows 80%": rows_of(synthetic.market(accuracy=0.8, signal="order")),
        "No signal": rows_of(synthetic.market(accuracy=0.5)),
    }
    print_markdown(
        ["Model", *markets],
        ([model, *(accuracy(rows, model) for rows in markets.values())] for model in MODEL_NAMES),
    )


if __name__ == "__main__":
    main()
