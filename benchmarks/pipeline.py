"""From files to features beside the plain script, and the quick commands and queries.

python -m benchmarks.pipeline [DATA_DIR]
"""

import json
import re
import shutil
import sys
import tarfile
import time
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from benchmarks.timing import TWEETSTOCK, Cost, fastest, measure, print_markdown

FEATURES = ("run", "--until", "features")
WITHOUT_DAGSTER = """import sys
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.warehouse import publish
from tweetstock_dagster.pipeline.execute import build
build(Lake.open(sys.argv[1]), "features")
publish(Lake.open(sys.argv[1]))"""
BACKFILL = """import sys
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration.code_location import build_definitions
from tweetstock_dagster.orchestration.instance import open_instance
from tweetstock_dagster.orchestration.partitions import RANGE_END, RANGE_START
lake = Lake.open(sys.argv[1])
tags = {RANGE_START: "2015-01-01|AAPL", RANGE_END: "2015-12-01|AAPL"}
job = build_definitions(lake).resolve_job_def("backfill_by_ticker_and_date")
with open_instance(lake) as instance:
    job.execute_in_process(instance=instance, tags=tags)"""


def full_build(name: str, data: Path, lake: Path, shared: Path) -> tuple[list[object], Cost]:
    script = measure(
        sys.executable,
        shared / "baseline" / "plain_pipeline.py",
        data,
        lake.with_suffix(".parquet"),
        env={"NLTK_DATA": str(shared / "data" / "nltk_data")},
    )
    ingest = measure(*TWEETSTOCK, "ingest", data, "--lake", lake)
    bare = shutil.copytree(lake, lake.with_suffix(".bare"))
    run = measure(*TWEETSTOCK, *FEATURES, "--lake", lake)
    computing = measure(sys.executable, "-c", WITHOUT_DAGSTER, bare).seconds
    ours = ingest + run
    parts = (ingest.seconds, computing, run.seconds - computing)
    ratio = f"{script.seconds / ours.seconds:.2f}"
    return [name, script, ours, ratio, *(f"{seconds:.1f} s" for seconds in parts)], ours


def one_more_day(data: Path, lake: Path, folder: Path) -> Cost:
    """As many posts as an average day has, and a new bar for every ticker."""
    folder.mkdir()
    with (folder / "posts.jsonl").open("w") as out:
        for number, path in enumerate(sorted(data.glob("tweet/raw/*/*"))):
            for line in path.read_text().splitlines()[:2]:
                post, post_id = json.loads(line), 2 * 10**18 + out.tell() + number
                post |= {"id": post_id, "id_str": str(post_id), "timestamp_ms": None}
                post["created_at"] = "Fri Apr 01 15:00:00 +0000 2016"
                out.write(json.dumps(post) + "\n")
    for path in data.glob("price/raw/*.csv"):
        header, *_, last = path.read_text().splitlines()
        (folder / path.name).write_text(f"{header}\n{last}\n{date(2017, 9, 5)}{last[10:]}\n")
    ingest = measure(*TWEETSTOCK, "ingest", folder, "--lake", lake)
    return ingest + measure(*TWEETSTOCK, *FEATURES, "--lake", lake)


def quick_commands(lake: Path, small_file: Path) -> None:
    yardstick = fastest(sys.executable, "-c", "import tensorflow")
    commands: dict[str, list[str | Path]] = {
        "`run` with nothing to do": [*FEATURES, "--lake", lake],
        "`sql`": ["sql", "select count(*) from daily_sentiment", "--lake", lake],
        "`status`": ["status", "--lake", lake],
        "`score`, 500 posts": ["score", small_file, "--lake", lake],
        "`--help`": ["--help"],
    }
    times = {name: fastest(*TWEETSTOCK, *command) for name, command in commands.items()}
    print_markdown(
        ["Command, on the x10 lake", "Time", f"Share of `import tensorflow` ({yardstick:.1f} s)"],
        ([name, f"{took:.2f} s", f"{took / yardstick:.2f}"] for name, took in times.items()),
    )


def manual_queries(lake: Path) -> None:
    page = (Path(__file__).parents[1] / "docs" / "queries.md").read_text()
    queries = re.findall(r"([^\n]+):\n\n```sql\n(.*?)```", page, re.DOTALL)
    with TemporaryDirectory() as folder:
        with duckdb.connect(f"{folder}/native.duckdb") as copy:
            copy.execute(
                f"attach {duckdb.ConstantExpression(str(lake / 'warehouse.duckdb'))} (read_only)"
            )
            for (table,) in copy.execute("show tables from warehouse").fetchall():
                copy.execute(f'create table "{table}" as from warehouse."{table}"')
        views, native = (
            [_query_seconds(path, query) for _, query in queries]
            for path in (lake / "warehouse.duckdb", Path(folder, "native.duckdb"))
        )
    rows = zip(
        [*(title for title, _ in queries), "All ten"],
        [*views, sum(views)],
        [*native, sum(native)],
        strict=True,
    )
    print_markdown(
        ["Query, on the x10 lake", "Warehouse", "Native tables", "Ratio"],
        (
            [title, f"{a * 1000:.0f} ms", f"{b * 1000:.0f} ms", f"{a / b:.1f}"]
            for title, a, b in rows
        ),
    )


def _query_seconds(path: Path, query: str) -> float:
    """The best of five, each on a new connection, as with `tweetstock sql`."""
    times = []
    for _ in range(5):
        with duckdb.connect(path, read_only=True) as connection:
            started = time.perf_counter()
            connection.execute(query).fetchall()
            times.append(time.perf_counter() - started)
    return min(times)


def main() -> None:
    shared = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared").resolve()
    with TemporaryDirectory() as name:
        work = Path(name)
        with tarfile.open(shared / "data" / "stocknet-dataset.tar.xz") as archive:
            archive.extractall(work, filter="data")
        small, large, lake = work / "stocknet-dataset", work / "x10", work / "large"
        measure(sys.executable, shared / "baseline" / "enlarge.py", small, large, "10")
        first, _ = full_build("StockNet", small, work / "small", shared)
        second, build = full_build("StockNet x10", large, lake, shared)
        parts = ["`ingest`", "Computing and checks", "Dagster"]
        print_markdown(
            ["Data", "Plain script", "tweetstock", "Times faster", *parts], [first, second]
        )
        updates = {
            "One more day, `ingest` and `run`": one_more_day(large, lake, work / "day"),
            "Dagster backfill of one ticker's year": measure(sys.executable, "-c", BACKFILL, lake),
        }
        print_markdown(
            ["Update, on the x10 lake", "Cost", "Share of the full build"],
            ([name, cost, f"{cost.seconds / build.seconds:.2f}"] for name, cost in updates.items()),
        )
        quick_commands(lake, shared / "data" / "labelled" / "surge.csv")
        manual_queries(lake)


if __name__ == "__main__":
    main()
