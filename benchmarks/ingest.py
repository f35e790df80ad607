"""Time and memory of `tweetstock ingest`: `python -m benchmarks.ingest [DATA_DIR] [PATH...]`.

It takes in StockNet's archive, the same as a folder, as one JSON lines file and as one CSV file,
and then any further paths.
"""

import sys
import tarfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import TWEETSTOCK, Cost, measure, print_markdown

COPIES = 10


def timed(path: Path) -> Cost:
    with TemporaryDirectory() as lake:
        return measure(*TWEETSTOCK, "ingest", path, "--lake", lake)


def single_files(folder: Path) -> tuple[Path, Path]:
    """StockNet's lines in one file, and its posts ten times over in a CSV file."""
    import polars as pl

    lines, table = folder.parent / "posts.jsonl", folder.parent / "posts.csv"
    with lines.open("wb") as file:
        file.writelines(path.read_bytes() for path in sorted(folder.glob("*/tweet/raw/*/*")))
    schema = dict.fromkeys(("id_str", "created_at", "text"), pl.String)
    posts = pl.scan_ndjson(lines, schema=schema)
    copies = (posts.with_columns(pl.col("id_str") + str(n)) for n in range(COPIES))
    pl.concat(copies).sink_csv(table)
    return lines, table


def main(data: str = "../shared", *more: str) -> None:
    archive = Path(data) / "data/stocknet-dataset.tar.xz"
    with TemporaryDirectory() as scratch, tarfile.open(archive) as packed:
        packed.extractall(folder := Path(scratch) / "stocknet", filter="data")
        with ProcessPoolExecutor(1) as aside:  # A child's peak memory starts from this process's.
            lines, table = aside.submit(single_files, folder).result()
        inputs = {
            "StockNet's archive": archive,
            "StockNet as a folder": folder,
            "Its posts as one JSON lines file": lines,
            f"Its posts {COPIES} times as one CSV file": table,
            **{Path(path).name: Path(path) for path in more},
        }
        print_markdown(["`ingest` of", "Cost"], ([name, timed(p)] for name, p in inputs.items()))


if __name__ == "__main__":
    main(*sys.argv[1:])
