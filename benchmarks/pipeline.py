"""From files to features beside the plain script, and the quick commands and queries.

python -m benchmarks.pipeline [DATA_DIR]
"""

import json
import shutil
import sys
import tarfile
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

from benchmarks.queries import manual_queries
from benchmarks.timing import TWEETSTOCK, Cost, fastest, measure, print_markdown
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration import runner

# An average day of StockNet x10.
DAY_POSTS = 1500
FEATURES = ("run", "--until", "features")
WITHOUT_DAGSTER = """import sys
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.warehouse import publish
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.workers import LIBRARIES
LIBRARIES.start("tweetstock_dagster.engine.quality.expectations", "nltk.stem.porter")
build(Lake.open(sys.argv[1]), "features")
publish(Lake.open(sys.argv[1]))"""
BACKFILL = """import sys
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration.code_location import build_definitions
from tweetstock_dagster.orchestration.instance import open_instance
lake = Lake.open(sys.argv[1])
tags = {
    "dagster/asset_partition_range_start": "2015-01-01|AAPL",
    "dagster/asset_partition_range_end": "2015-12-01|AAPL",
}
job = build_definitions(lake).resolve_job_def("backfill_by_ticker_and_date")
with open_instance(lake) as instance:
    job.execute_in_process(instance=instance, tags=tags)"""


def full_build(data: Path, lake: Path, shared: Path) -> tuple[list[object], Cost]:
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
    return [script, ours, ratio, *(f"{seconds:.1f} s" for seconds in parts)], ours


def one_more_day(source: Path, lake: Path, posted: date, session: date) -> Cost:
    """`ingest` and `run` of a day's posts, and of a file for each ticker with one more bar."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "posts.jsonl").open("w") as out:
            for number, path in enumerate(sorted(source.glob("tweet/raw/*/*"))[:DAY_POSTS]):
                post = json.loads(path.read_text().partition("\n")[0])
                post_id = int(f"2{posted:%Y%m%d}{number:010}")
                post |= {"id": post_id, "id_str": str(post_id), "timestamp_ms": None}
                post["created_at"] = f"{posted:%a %b %d 15:00:00 +0000 %Y}"
                out.write(json.dumps(post) + "\n")
        for path in source.glob("price/raw/*.csv"):
            header, *_, last = path.read_text().splitlines()
            (folder / path.name).write_text(f"{header}\n{last}\n{session}{last[10:]}\n")
        ingest = measure(*TWEETSTOCK, "ingest", folder, "--lake", lake)
    return ingest + measure(*TWEETSTOCK, *FEATURES, "--lake", lake)


def updates(source: Path, lake: Path) -> dict[str, Cost]:
    return {
        "One more day": one_more_day(source, lake, date(2016, 4, 1), date(2017, 9, 5)),
        "A late day, in a full month": one_more_day(
            source, lake, date(2016, 3, 15), date(2017, 9, 6)
        ),
        "Dagster backfill of one ticker's year": measure(sys.executable, "-c", BACKFILL, lake),
    }


def recording(work: Path) -> None:
    """What Dagster costs for each of 3,600 partitions: 120 tickers by 30 months, of two posts."""
    tickers = [f"T{first}{second}" for first in "ABCDEFGHIJKL" for second in "ABCDEFGHIJ"]
    lake = Lake.open(work / "wide").configure({"market": {"tickers": tickers}})
    (posts := work / "two.csv").write_text(
        "created_at,text\n2021-01-05T14:00Z,$TAA up\n2023-06-20T14:00Z,$TAB down\n"
    )
    measure(*TWEETSTOCK, "ingest", posts, "--lake", lake.root)
    runner.run(lake, stages=["daily_sentiment"])
    bare, recorded = (
        min(repeat(partial(run, lake, stages=["daily_sentiment"], force=True), number=1, repeat=3))
        for run in (build, runner.run)
    )
    print_markdown(
        ["3,600 partitions", "Without Dagster", "Dagster, for each"],
        [[f"{recorded:.2f} s", f"{bare:.2f} s", f"{1000 * (recorded - bare) / 3600:.2f} ms"]],
    )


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


def main() -> None:
    shared = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared").resolve()
    with TemporaryDirectory() as name:
        work = Path(name)
        with tarfile.open(shared / "data" / "stocknet-dataset.tar.xz") as archive:
            archive.extractall(work, filter="data")
        small, large, lake = work / "stocknet-dataset", work / "x10", work / "large"
        measure(sys.executable, shared / "baseline" / "enlarge.py", small, large, "10")
        builds = {
            "StockNet": full_build(small, work / "small", shared),
            "StockNet x10": full_build(large, lake, shared),
        }
        on_large, on_small = updates(small, lake), updates(small, work / "small")
        parts = ["`ingest`", "Computing and checks", "Dagster"]
        print_markdown(
            ["Data", "Plain script", "tweetstock", "Times faster", *parts],
            ([name, *cells] for name, (cells, _) in builds.items()),
        )
        whole = builds["StockNet x10"][1].seconds
        print_markdown(
            ["Update", "StockNet", "StockNet x10", "Share of x10's full build"],
            (
                [name, on_small[name], cost, f"{cost.seconds / whole:.2f}"]
                for name, cost in on_large.items()
            ),
        )
        quick_commands(lake, shared / "data" / "labelled" / "surge.csv")
        manual_queries(lake)
        recording(work)


if __name__ == "__main__":
    main()
