"""Time and memory of `tweetstock ingest`: `python -m benchmarks.ingest [POSTS] [DATA_DIR]`.

It takes POSTS X v2 posts in small files to features, beside the plain script; a fifth as many in
each format, as one file and as many; and a whole price history that is downloaded again each day.
"""

import shutil
import sys
import tarfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import exports
from benchmarks.timing import TWEETSTOCK, Cost, measure, print_markdown
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger.ingest import ingest

POSTS_A_FILE = 12.5
DAYS, SHOWN_DAYS = 20, (1, 2, 10, 20)


def aside(function: Callable[..., None], *arguments: Any) -> None:
    """In another process, because a command's peak memory starts from this one's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(function, *arguments).result()


def command(lake: Path, *words: str | Path) -> Cost:
    return measure(*TWEETSTOCK, *words, "--lake", lake)


def write_posts(stocknet: Path, count: int, folders: dict[tuple[str, int], Path]) -> None:
    """`folders` are by a format's name and a number of files."""
    posts = exports.posts(stocknet, count)
    for (name, files), folder in folders.items():
        exports.write(posts, name, folder, files)


def small_files(stocknet: Path, work: Path, count: int, shared: Path) -> None:
    data, lake, files = work / "v2", work / "v2_lake", round(count / POSTS_A_FILE)
    aside(write_posts, stocknet, count, {("X v2, JSON lines", files): data})
    shutil.copytree(stocknet / "price/raw", data / "price/raw")
    script = measure(
        *(sys.executable, shared / "baseline/plain_pipeline.py", data, work / "plain.parquet"),
        env={"NLTK_DATA": str(shared / "data/nltk_data")},
    )
    taken, run = command(lake, "ingest", data), command(lake, "run", "--until", "features")
    print_markdown(
        [f"{count:,} X v2 posts in {files:,} files", "Cost"],
        {
            "The plain script": script,
            "`ingest`": taken,
            "`run --until features`": run,
            "Times faster than the script": f"{script.seconds / (taken + run).seconds:.2f}",
            "`ingest` of the same folder again": command(lake, "ingest", data),
            "`run` with nothing to do": command(lake, "run", "--until", "features"),
            "`status`": command(lake, "status"),
        }.items(),
    )


def formats(stocknet: Path, work: Path, count: int) -> None:
    sizes = 1, round(count / POSTS_A_FILE)
    folders = {(name, n): work / f"{name} {n}" for name in exports.FORMATS for n in sizes}
    aside(write_posts, stocknet, count, folders)
    costs = {key: command(Path(f"{data} lake"), "ingest", data) for key, data in folders.items()}
    print_markdown(
        [f"`ingest` of {count:,} posts", "One file", f"{sizes[1]:,} files"],
        ([name, *(costs[name, n] for n in sizes)] for name in exports.FORMATS),
    )
    seconds = [cost.seconds for cost in costs.values()]
    print(f"The slowest takes {max(seconds) / min(seconds):.1f} times as long as the fastest.\n")


def download(stocknet: Path, folder: Path, day: int) -> None:
    """StockNet's prices as they were some days before its end. Each day, one ticker is restated."""
    folder.mkdir(exist_ok=True)
    for number, path in enumerate(sorted(stocknet.glob("price/raw/*.csv")), 1):
        header, *bars = path.read_text().replace("null", "").splitlines()
        rows = [bar.split(",") for bar in bars[: len(bars) - DAYS + day]]
        if number <= day:
            rows = [[*row[:5], row[5] and f"{float(row[5]) * 0.99:.6f}", row[6]] for row in rows]
        (folder / path.name).write_text("\n".join([header, *map(",".join, rows), ""]))


def quiet_days(stocknet: Path, folder: Path, lake: Path, days: range) -> None:
    for day in days:
        download(stocknet, folder, day)
        ingest(Lake.open(lake), [folder])


def daily_downloads(stocknet: Path, work: Path) -> None:
    folder, lake, rows = work / "downloads", work / "downloads_lake", []
    for before, day in zip((0, *SHOWN_DAYS), SHOWN_DAYS, strict=False):
        if day > before + 1:
            aside(quiet_days, stocknet, folder, lake, range(before + 1, day))
        download(stocknet, folder, day)
        costs = command(lake, "ingest", folder), command(lake, "run", "--only", "prices")
        staged = sum(path.stat().st_size for path in lake.glob("staged/*/*"))
        rows.append([day, *costs, f"{staged / 1e6:.1f} MB"])
    print_markdown(["Day of downloading all prices", "`ingest`", "`run`", "`staged/`"], rows)


def main(posts: str = "500000", data: str = "../shared") -> None:
    count, shared = int(posts), Path(data).resolve()
    with TemporaryDirectory() as scratch:
        work = Path(scratch)
        with tarfile.open(shared / "data/stocknet-dataset.tar.xz") as packed:
            packed.extractall(work, filter="data")
        stocknet = work / "stocknet-dataset"
        small_files(stocknet, work, count, shared)
        formats(stocknet, work, count // 5)
        daily_downloads(stocknet, work)


if __name__ == "__main__":
    main(*sys.argv[1:])
