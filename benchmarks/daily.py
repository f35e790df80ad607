"""One more day: through to `predict` at 500 tickers, and to features in a month of many posts.

python -m benchmarks.daily
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.pipeline import FEATURES
from benchmarks.timing import TWEETSTOCK, fastest, measure, print_markdown

DAYS = 3
# In a process of its own, because a command inherits the peak memory of the one that starts it.
WRITE = """import sys
from datetime import timedelta
from pathlib import Path
import polars as pl
from tweetstock_dagster.sources.synthetic import market
tickers, sessions, posts, days = map(int, sys.argv[2:])
sample = market(tickers=tickers, sessions=sessions + days, posts=posts)
first = sample.prices["session"].min() - timedelta(9)
for number, last in enumerate(sample.prices["session"].unique().sort()[-1 - days:]):
    (folder := Path(sys.argv[1], str(number))).mkdir(parents=True)
    posts = sample.posts.filter(pl.col("created_at").dt.date().is_between(first, last, "right"))
    posts.select("post_id", "created_at", "text", "author").write_csv(folder / "posts.csv")
    bars = sample.prices.filter(pl.col("session").is_between(first, last, "right"))
    bars.rename(dict(session="date")).write_csv(folder / f"prices-{last}.csv")
    first = last"""


def write(folder: Path, *, tickers: int, sessions: int, posts: int, days: int) -> None:
    """The history goes in the folder 0, and each later day in one of its own."""
    measure(sys.executable, "-c", WRITE, folder, *map(str, (tickers, sessions, posts, days)))


def size(lake: Path) -> int:
    return sum(path.stat().st_size for path in lake.rglob("*") if path.is_file())


def days(sessions: int, yardstick: float) -> list[list[object]]:
    with TemporaryDirectory() as name:
        files, lake = Path(name, "files"), Path(name, "lake")
        write(files, tickers=500, sessions=sessions, posts=2, days=DAYS)
        measure(*TWEETSTOCK, "ingest", files / "0", "--lake", lake)
        (lake / "tweetstock.toml").write_text('[models]\nnames = ["glm"]\n')
        measure(*TWEETSTOCK, "run", "--until", "models", "--lake", lake)
        measure(*TWEETSTOCK, "predict", "--lake", lake)
        rows = []
        for day in range(1, DAYS + 1):
            before = size(lake)
            cost = measure(*TWEETSTOCK, "ingest", files / str(day), "--lake", lake)
            cost += measure(*TWEETSTOCK, "predict", "--lake", lake)
            grown = size(lake) - before
            growth = f"{grown / 1e6:.1f} MB, {grown / before:.1%}"
            rows.append([sessions, day, cost, f"{cost.seconds / yardstick:.1f}", growth])
    return rows


def large_month(posts: int) -> list[object]:
    """All of January but its last session, and then that."""
    with TemporaryDirectory() as name:
        files, lake = Path(name, "files"), Path(name, "lake")
        write(files, tickers=50, sessions=17, posts=posts // (50 * 17), days=1)
        month, day = (
            measure(*TWEETSTOCK, "ingest", files / folder, "--lake", lake)
            + measure(*TWEETSTOCK, *FEATURES, "--lake", lake)
            for folder in "01"
        )
    return [f"{posts:,}", month, day, f"{day.seconds / month.seconds:.2f}"]


if __name__ == "__main__":
    yardstick = fastest(sys.executable, "-c", "import tensorflow")
    print_markdown(
        ["Sessions", "Day", "Cost", f"Times `import tensorflow` ({yardstick:.1f} s)", "Growth"],
        (row for sessions in (250, 500) for row in days(sessions, yardstick)),
    )
    print_markdown(["Posts", "The month", "One more day", "Share"], [large_month(2_500_000)])
