"""Whatever happens to a lake, its tables equal a clean build's, or a sentence says why not."""

import os
import random
import shutil
from datetime import timedelta

import polars as pl
import pytest

from tests.support import FEATURE_TABLES, assert_same_tables
from tweetstock_dagster.engine.cleanup import clean_up
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.verification import findings
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger import staging
from tweetstock_dagster.sources.ledger.ingest import ingest_bytes
from tweetstock_dagster.sources.ledger.undo import undo
from tweetstock_dagster.training import issuing

SAMPLE = synthetic.market(tickers=2, sessions=60, posts=3, accuracy=0.9)
POSTS = SAMPLE.posts.select("created_at", "text", "author", id="post_id")
PRICES = SAMPLE.prices.select("ticker", "open", "high", "low", "close", "volume", date="session")
SETTINGS = [
    {"cleaning": {"max_cashtags": 1}},
    {"cleaning": {"max_cashtags": 4}},
    {"market": {"minutes_before_close": 30}},
    {"market": {"minutes_before_close": 0}},
    {"operations": {"date_grain": "day"}},
    {"models": {"folds": 3}},
]
STEPS = int(os.environ.get("HISTORY_STEPS", 8))


def update(lake):
    build(lake, "features", ["predictions"])


class History:
    """A lake, and the files that it should hold, in the order in which they came."""

    def __init__(self, folder, seed):
        self.folder, self.random, self.files, self.clean = folder, random.Random(seed), [], {}
        self.lake = Lake.open(folder / "lake").configure({"models": {"names": ["glm"], "folds": 2}})
        self.issued = self.lake.read("issued_forecasts")
        self.take("posts.csv", POSTS.head(-20))
        self.take("prices.csv", PRICES)

    def take(self, name, rows):
        data = rows.write_csv().encode()
        if data not in [content for _, content in self.files]:
            assert not ingest_bytes(self.lake, name, data).problems
            self.files.append((name, data))

    def ingest(self):
        rows = POSTS.slice(self.random.randrange(len(POSTS)), self.random.randint(5, 200))
        self.take(f"posts{self.random.randrange(3)}.csv", rows)

    def correct(self):
        """A close in a file of its own, or a post's time."""
        if self.random.random() < 0.7:
            bar = PRICES.sample(1, seed=self.random.randrange(10**6))
            self.take("fix.csv", bar.with_columns(close=(pl.col("high") + pl.col("low")) / 2))
        else:
            post = POSTS.sample(1, seed=self.random.randrange(10**6))
            self.take("moved.csv", post.with_columns(pl.col("created_at") + timedelta(3)))

    def undo(self):
        if len(self.files) > 2:
            name, _ = self.random.choice(self.files[2:])
            undo(self.lake, [name])
            self.files.remove([file for file in self.files if file[0] == name][-1])

    def configure(self):
        self.lake = self.lake.configure(self.random.choice(SETTINGS))

    def damage(self):
        """Never a record and its spare copy together: only a backup helps then."""
        if any("spare" in finding.problem for finding in findings(self.lake)):
            return self.repair()
        area = self.random.choice(["tables", "tables", "staged", "state", "fits", "spare"])
        depth = self.random.choice(["*", "*/*", "**/*"])
        paths = sorted((self.lake.root / area).glob(depth)) or [self.lake.root / "lake.json"]
        path = self.random.choice(paths)
        if path.is_dir():
            shutil.rmtree(path)
        elif self.random.random() < 0.5:
            path.unlink()
        else:
            os.truncate(path, path.stat().st_size // 2)
        self.lake = Lake.open(self.lake.root)

    def repair(self):
        for finding in findings(self.lake):
            if finding.mend:
                finding.mend()
        ledger = staging.ledger(self.lake).sort("ingested_at")
        lost = staging.lost(self.lake, ledger)["file_id"]
        for file_id, (name, data) in zip(ledger["file_id"], self.files, strict=True):
            if file_id in lost:
                ingest_bytes(self.lake, name, data)
        update(self.lake)
        assert list(findings(self.lake)) == []

    def cleanup(self):
        for path in self.lake.root.rglob("*"):
            os.utime(path, (0, 0))
        clean_up(self.lake)

    def check(self):
        try:
            update(self.lake)
        except UserError as error:
            assert "Ingest that file again" in str(error)
            assert len(staging.lost(self.lake, staging.ledger(self.lake)))
        else:
            assert_same_tables(self.lake, self.clean_build(), (*FEATURE_TABLES, "predictions"))
            issuing.issue(self.lake)
            assert issuing.issue(self.lake) == 0
        issued = self.lake.read("issued_forecasts").sort(issuing.ISSUED_FORECASTS.key)
        assert issued.head(len(self.issued)).equals(self.issued)
        self.issued = issued

    def clean_build(self):
        key = repr((self.files, self.lake.settings))
        if key not in self.clean:
            lake = Lake.open(self.folder / f"clean{len(self.clean)}")
            self.clean[key] = lake = lake.override(self.lake.settings.model_dump())
            for name, data in self.files:
                ingest_bytes(lake, name, data)
            update(lake)
        return self.clean[key]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORY_SEEDS", 1))))
def test_any_history_ends_equal_to_a_clean_build(tmp_path, seed):
    history, steps = History(tmp_path, seed), []
    history.check()
    while len(steps) < STEPS:
        kinds = ["ingest", "correct", "undo", "configure", "damage", "damage", "repair", "cleanup"]
        steps += history.random.sample(kinds, len(kinds))
    for step in (*steps, "repair"):
        print(step)
        getattr(history, step)()
        history.check()
    assert len(history.issued) >= 2
