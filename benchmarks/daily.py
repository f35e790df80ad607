"""One more day, from its files to `predict`, at 500 tickers and with one or two years behind it.

python -m benchmarks.daily [SESSIONS...]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import TWEETSTOCK, fastest, measure, print_markdown

TICKERS, POSTS, DAYS = 500, 2, 3
# In a process of its own, because a command inherits the peak memory of the one that starts it.
WRITE = f"""import sys
from datetime import timedelta
from pathlib import Path
import polars as pl
from tweetstock_dagster.sources.synthetic import market
sample = market(tickers={TICKERS}, sessions=int(sys.argv[1]) + {DAYS}, posts={POSTS})
first = sample.prices["session"].min() - timedelta(9)
for number, last in enumerate(sample.prices["session"].unique().sort()[-1 - {DAYS}:]):
    (folder := Path(sys.argv[2], str(number))).mkdir(parents=True)
    posts = sample.posts.filter(pl.col("created_at").dt.date().is_between(first, last, "right"))
    posts.select("post_id", "created_at", "text", "author").write_csv(folder / "posts.csv")
    bars = sample.prices.filter(pl.col("session").is_between(first, last, "right"))
    bars.rename(dict(session="date")).write_csv(folder / f"prices-{{last}}.csv")
    first = last"""


def size(lake: Path) -> int:
    return sum(path.stat().st_size for path in lake.rglob("*") if path.is_file())


def days(sessions: int, yardstick: float) -> list[list[object]]:
    with TemporaryDirectory() as name:
        files, lake = Path(name, "files"), Path(name, "lake")
        measure(sys.executable, "-c", WRITE, str(sessions), files)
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


if __name__ == "__main__":
    yardstick = fastest(sys.executable, "-c", "import tensorflow")
    print_markdown(
        ["Sessions", "Day", "Cost", f"Times `import tensorflow` ({yardstick:.1f} s)", "Growth"],
        (row for count in sys.argv[1:] or (250, 500) for row in days(int(count), yardstick)),
    )
