"""What Dagster costs a lake of many tickers, and what it keeps after many daily runs.

python -m benchmarks.width [TICKERS [DAYS]]
"""

import resource
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.pipeline import FEATURES, WITHOUT_DAGSTER
from benchmarks.timing import TWEETSTOCK, Cost, measure, print_markdown
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration import runner
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames

# In a process of its own, because a command inherits the peak memory of the one that starts it.
INGEST = """import sys
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.sources.synthetic import market
sample = market(tickers=int(sys.argv[1]), sessions=504, posts=1)
ingest_frames(Lake.open(sys.argv[2]), "synthetic", sample.posts, sample.prices)"""


def with_cpu(*command: str | Path) -> tuple[Cost, float]:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    cost = measure(*command)
    return cost, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def size(folder: Path) -> str:
    sizes = [path.stat().st_size for path in folder.rglob("*") if path.is_file()]
    return f"{sum(sizes) / 1e6:.0f} MB in {len(sizes):,} files"


def two_years(lake: Path, tickers: int) -> list[object]:
    measure(sys.executable, "-c", INGEST, str(tickers), lake)
    bare = shutil.copytree(lake, lake.with_suffix(".bare"))
    cost, whole = with_cpu(*TWEETSTOCK, *FEATURES, "--lake", lake)
    _, computing = with_cpu(sys.executable, "-c", WITHOUT_DAGSTER, bare)
    share = f"{1 - computing / whole:.0%}"
    return [f"{tickers:,}", cost, f"{whole:.0f} s", share, size(lake / "dagster")]


def day_by_day(path: Path, days: int) -> Iterator[list[object]]:
    lake, sample = Lake.open(path), synthetic.market(sessions=days)
    for number, session in enumerate(sample.prices["session"].unique().sort()[-days:], 1):
        posts = sample.posts.filter(pl.col("created_at").dt.date() == session)
        ingest_frames(lake, str(session), posts, sample.prices.filter(session=session))
        runner.run(lake, "features")
        if number % 22 == 0:
            yield [number, size(path / "dagster")]


if __name__ == "__main__":
    tickers = int(sys.argv[1]) if sys.argv[1:] else 3000
    days = int(sys.argv[2]) if sys.argv[2:] else 88
    with TemporaryDirectory() as name:
        header = ["Tickers", "`run --until features`", "CPU", "Dagster's share", "`dagster/`"]
        print_markdown(header, [two_years(Path(name, "wide"), tickers)])
        print_markdown(["Daily runs", "`dagster/`"], day_by_day(Path(name, "daily"), days))
