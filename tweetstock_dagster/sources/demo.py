"""The demo's lake."""

from pathlib import Path

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.ingest import ingest

_ACCURACY = (0.75, 0.75, 0.75, 0.5, 0.5, 0.5)
DESCRIPTION = (
    "This market is synthetic: its tickers, posts and prices are invented. Signals are planted "
    f"in {', '.join(synthetic.symbols(3))}: the day's mood foretells the next move, the night's "
    "attention the day's volume and range, and an hour's posts the next hour. The other three "
    "tickers have none."
)


def demo_lake(path: Path) -> Lake:
    """A lake that holds the synthetic sample and nothing else."""
    lake = Lake.open(path, synthetic=True)
    if not lake.synthetic:
        raise UserError(f"{lake.root} is a lake for real data. Give the demo another with --lake.")
    ingest(lake, [write_sample(lake.root / "sample")])
    return lake


def write_sample(folder: Path) -> Path:
    """Writes the demo's posts and prices as files, and gives their folder."""
    sample = synthetic.market(
        tickers=6, sessions=350, accuracy=_ACCURACY, posts=6, noise=True, moments=True
    )
    synthetic.write_files(sample, folder)
    return folder
