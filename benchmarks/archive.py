"""A large archive from files to features, on this machine and on two Dask workers.

python -m benchmarks.archive [POSTS] [DATA_DIR]

Each post joins halves of two of StockNet's, and the posts are spread evenly over two years.
"""

import sys
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.ingest import aside
from benchmarks.pipeline import FEATURES
from benchmarks.sentiment import stocknet_texts
from benchmarks.timing import TWEETSTOCK, measure, print_markdown
from tweetstock_dagster.lake.store import Lake

FILES, AUTHORS = 100, 200_000
START, LENGTH = datetime(2014, 1, 1, tzinfo=UTC), timedelta(730)


def write(data: Path, count: int, folder: Path) -> None:
    words, size = pl.lit(pl.Series(stocknet_texts(data))).str.split(" "), count // FILES
    half = words.list.len() // 2
    heads, tails = pl.select(
        heads=words.list.head(half).list.join(" "), tails=words.list.slice(half).list.join(" ")
    )
    random = np.random.default_rng(0)
    folder.mkdir()
    for number in range(FILES):
        head, tail = random.integers(len(heads), size=(2, size))
        seconds = (number + random.random(size)) * LENGTH.total_seconds() / FILES
        pl.select(
            id=pl.Series(10**18 + number * size + np.arange(size)),
            created_at=START + pl.duration(seconds=pl.lit(seconds.astype(int))),
            text=heads.gather(head) + " " + tails.gather(tail),
            author="u" + pl.Series(random.integers(AUTHORS, size=size)).cast(pl.String),
        ).write_parquet(folder / f"{number}.parquet")


def build(
    files: Path, tickers: list[str], address: str | None = None, workers: Sequence[int] = ()
) -> list[object]:
    with TemporaryDirectory() as name:
        lake = Lake.open(name).configure({"market": {"tickers": tickers}})
        if address:
            lake.configure({"operations": {"dask_address": address}})
        costs = [
            measure(*TWEETSTOCK, *words, "--lake", lake.root, cluster=workers)
            for words in (("ingest", str(files)), FEATURES)
        ]
        size = sum(path.stat().st_size for path in lake.root.rglob("*") if path.is_file())
    return [*costs, f"{size / 1e9:.1f} GB"]


def main(posts: str = "20000000", shared: str = "../shared") -> None:
    from distributed import LocalCluster

    data = Path(shared, "data")
    tags = pl.Series(stocknet_texts(data)).str.extract_all(r"\$[A-Z]{2,4}\b").explode()
    tickers = tags.drop_nulls().str.slice(1).value_counts(sort=True)[:500, 0].to_list()
    with TemporaryDirectory() as name:
        aside(write, data, int(posts), files := Path(name, "files"))
        header = [f"{int(posts):,} posts", "`ingest`", "`run`", "The lake"]
        print_markdown(header, [["One machine", *build(files, tickers)]])
        with LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster:
            workers = [nanny.pid for nanny in cluster.workers.values()]
            row = build(files, tickers, cluster.scheduler_address, workers)
        print_markdown(header, [["Two Dask workers", *row]])


if __name__ == "__main__":
    main(*sys.argv[1:])
