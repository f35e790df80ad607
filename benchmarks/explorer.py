"""How long the explorer's pages take on 3,000 tickers and two years, beside importing TensorFlow.

python -m benchmarks.explorer [LAKE]

A LAKE that does not exist is built and kept. Its posts and prices go through the pipeline. Its
forecasts are random numbers, because a page costs the same whatever they are.
"""

import re
import subprocess
import sys
import time
from datetime import date, timedelta
from itertools import islice, product
from pathlib import Path
from statistics import median
from string import ascii_uppercase
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import numpy as np
import polars as pl

from benchmarks.timing import TWEETSTOCK, fastest, print_markdown
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.lake.columns import BEFORE_OPEN, LEVELS
from tweetstock_dagster.lake.location import SETTINGS_FILE
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market import calendar
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames

TICKERS = ["".join(letters) for letters in islice(product(ascii_uppercase, repeat=4), 3000)]
SESSIONS, POSTS = 504, 1_500_000
# Each model and target is forecast in the last sessions, and issued in the last few of those.
PAIRS = [
    ("glm", "direction_1d"),
    ("nb", "direction_1d"),
    ("glm", "day_volume"),
    ("glm", "day_range"),
]
FORECAST_SESSIONS, ISSUED_SESSIONS = 252, 60
PAGES = {
    "Today": "/",
    "Today, sorted, page 30": "/?sort=mood&page=30",
    "A search": "/?q=ab",
    "A past session": "/?date=2022-06-15",
    "The busiest ticker": f"/ticker/{TICKERS[0]}",
    "A quiet ticker": f"/ticker/{TICKERS[-1]}",
    "A ticker's posts": f"/posts?ticker={TICKERS[0]}&date=2022-06-15",
    "All posts, page 50": "/posts?date=2022-06-15&page=50",
    "The track record": "/record",
}
REPEATS = 5


def wide_lake(path: Path) -> None:
    lake, rng = Lake.open(path, synthetic=True), np.random.default_rng(0)
    posts = synthetic.market(tickers=30, sessions=SESSIONS, posts=POSTS // 30 // SESSIONS).posts
    # A few tickers get most of the posts.
    shares = 1 / np.arange(5, len(TICKERS) + 5)
    named = pl.Series(TICKERS).gather(rng.choice(len(TICKERS), len(posts), p=shares / shares.sum()))
    posts = posts.with_columns(text=pl.format("${}{}", pl.lit(named), pl.col("text").str.slice(5)))
    days = calendar.sessions(lake.settings.market, synthetic.START, date(2023, 2, 1))
    days = days[1 : SESSIONS + 1]
    grid = days.join(pl.DataFrame({"ticker": TICKERS}), how="cross")
    moves = rng.normal(0, 0.015, (SESSIONS, len(TICKERS)))
    close = pl.Series((100 * np.exp(moves.cumsum(axis=0))).ravel().round(2))
    bars = grid.select("ticker", "session", **dict.fromkeys((*LEVELS, "adj_close"), close))
    bars = bars.with_columns(
        high=close * rng.uniform(1.01, 1.03, len(close)),
        volume=rng.integers(10**5, 10**6, len(close)),
    )
    ingest_frames(lake, "wide", posts, bars)
    build(lake, stages=["session_tweets", "feed_gaps", "labels", "activity"])

    pairs = pl.DataFrame(PAIRS, ["model", "target"], orient="row")
    rows = grid.tail(FORECAST_SESSIONS * len(TICKERS)).join(pairs, how="cross")
    is_direction = pl.col("target") == "direction_1d"
    number = pl.Series(rng.uniform(0.4, 0.6, len(rows)))
    rows = rows.with_columns(
        cutoff=pl.when(is_direction).then("cutoff").otherwise(pl.col("opens_at") - BEFORE_OPEN),
        probability=pl.when(is_direction).then(number),
        forecast=pl.when(~is_direction).then(number - 0.5),
        fit_id=pl.lit("random"),
        stale_posts=False,
        stale_prices=False,
    )
    lake.write(contracts()["predictions"], rows)
    issued = rows.tail(ISSUED_SESSIONS * len(TICKERS) * len(PAIRS)).with_columns(
        forecast=pl.coalesce("probability", "forecast"),
        issued_at=pl.col("cutoff") + timedelta(minutes=1),
    )
    lake.write(contracts()["issued_forecasts"], issued)


def page_times(lake: Path) -> dict[str, tuple[float, float]]:
    """Medians of a page's seconds: just after every table has changed, and on the next visit."""
    command = [*TWEETSTOCK, "explore", "--port", "0", "--lake", str(lake)]
    settings = lake / SETTINGS_FILE
    saved = settings.read_text()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = (re.search(r"http://\S+", line) for line in server.stderr or ())
            site = next(filter(None, said))[0]
            _seconds(site)
            times = {}
            for title, path in PAGES.items():
                visits = []
                for _ in range(REPEATS):
                    # After an edit of the settings, the server keeps no view and no result.
                    settings.write_text(f"{saved}# {time.time()}\n")
                    visits.append((_seconds(site + path), _seconds(site + path)))
                first, again = map(median, zip(*visits, strict=True))
                times[title] = first, again
            return times
        finally:
            server.terminate()
            settings.write_text(saved)


def _seconds(address: str) -> float:
    started = time.perf_counter()
    with urlopen(address) as response:
        response.read()
    return time.perf_counter() - started


def main(lake: Path) -> None:
    if not lake.exists():
        wide_lake(lake)
    tensorflow = fastest(sys.executable, "-c", "import tensorflow")
    print(f"Importing TensorFlow takes {tensorflow:.2f} s.\n")
    print_markdown(
        ["Page", "After the lake changed", "Again", "The first, as a share of the import"],
        (
            [title, f"{first * 1000:.0f} ms", f"{again * 1000:.0f} ms", f"{first / tensorflow:.1%}"]
            for title, (first, again) in page_times(lake).items()
        ),
    )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(sys.argv[1]) if sys.argv[1:] else Path(folder, "lake"))
