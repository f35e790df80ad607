"""Small files are read together, and each gets the result that it has alone."""

import io
import json
import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.files.support import V1, posts, take, write
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.files.walk import Source
from tweetstock_dagster.sources.formats import posts as post_reader
from tweetstock_dagster.sources.ledger import staging
from tweetstock_dagster.sources.ledger.batch import Batch
from tweetstock_dagster.sources.ledger.ingest import ingest
from tweetstock_dagster.sources.ledger.parse import Job, parse
from tweetstock_dagster.sources.ledger.undo import undo
from tweetstock_dagster.sources.options import Options

TIMES = ["%FT%TZ", "%FT%TZ", "%F %T", "%F", "%F 00:00", "%d/%m/%Y %R UTC", "%m/%d/%Y %R", "%R", "?"]
DATES = ["%F", "%F", "%F", "%d/%m/%Y", "%m/%d/%Y", "%F 23:00+00:00", "%F 15:30"]
EXTRAS = [
    {"id_str": "1369645464340660129", "user": {"screen_name": "ann", "bio": "x"}},
    {"user": {"screenName": "bob"}},
    {"user": None, "Ticker": "F"},
    {"user": "cy", "unused": {"deep": [1]}},
    {"user.screen_name": "di", "public_metrics": {"retweet_count": 3}},
    {"referenced_tweets": [{"type": "retweeted", "id": "7"}], "retweets": "1.2K"},
    {"label": "bullish"},
    {"label": 3},
    {"title": "Title", 'odd"key': float("nan")},
    {"text": None},
    {"data": [{"created_at": "2021-03-01T10:00Z", "text": "paged"}]},
]


def days(rng, step=1):
    first = datetime(2021, 3, rng.choice([1, 4, 14]), 15, tzinfo=UTC)
    return [first + timedelta(step * number) for number in range(rng.randrange(5))]


def post_rows(rng):
    usual = rng.choice(TIMES)
    spellings = [usual] * 5 + [rng.choice(TIMES)]
    return [
        {"created_at": day.strftime(rng.choice(spellings)), "text": rng.choice(["up", "donâ€™t"])}
        for day in days(rng)
    ]


def delimited(header, rows):
    return "".join(";".join(map(str, row)) + "\n" for row in (header, *rows))


def json_posts(rng):
    extras = [{}, *rng.sample(EXTRAS, 2)]
    lines = [json.dumps(row | rng.choice(extras)) for row in post_rows(rng)]
    return "\n".join(lines + rng.choice([[], [], ["{cut"], ['{"meta": {}}']])) + "\n"


def csv_posts(rng):
    label, other = rng.choice(["", "bearish", "1", "topic"]), rng.choice(["", "", "note"])
    rows = [(*row.values(), rng.choice(["", label]), other) for row in post_rows(rng)]
    return delimited(["time", "text", "label", ""], rows + rng.choice([[], [['"open']]]))


def two_times(rng):
    other = rng.choice(["%FT%T+02:00", "%FT%T+02:00", "%F %T", "2020-01-01T00:07Z"])
    rows = [(f"{day:%F %T}", day.strftime(other), "up") for day in days(rng)]
    return delimited(["datetime", "date", "text"], rows)


def parquet_posts(rng):
    schema = {"created_at": pl.String, "text": pl.String}
    pl.DataFrame(post_rows(rng), schema).write_parquet(file := io.BytesIO())
    return file.getvalue()


def prices(rng):
    spelling, close = rng.choice(DATES), rng.choice(["5.5", "5,5", "1.234", "1,234", "$7", "null"])
    tickers = rng.choice([[""], [""], ["F"], ["F", "T", "Median"], ["Ford"]])
    adjusted = rng.choice(["", "4"])
    rows = [
        (day.strftime(spelling), rng.choice(tickers), rng.choice([close, close, "6"]), adjusted)
        for day in days(rng, step=rng.choice([1, 1, 1, 0, 7]))
    ]
    text = delimited(["Date", "Symbol", "Close", "Adj Close"], rows)
    return text if "," in text else text.replace(";", ",")


def splits(rng):
    return delimited(["date", "ratio"], [(f"{d:%F}", 2) for d in days(rng, rng.choice([1, 99]))])


def files(maker, seed, count):
    rng = random.Random(seed)
    for number in range(count):
        name, content = rng.choice(["F.csv", "T_weekly.csv", "data.csv"]), maker(rng)
        yield f"{number}/{name}", content.encode() if isinstance(content, str) else content


def outcome(lake, tasks, options):
    results = [parse(jobs, Batch(lake), options) for jobs in tasks]
    rows = {
        kind: Counter(
            repr(row) for each in results for row in each.rows.get(kind, pl.DataFrame()).rows()
        )
        for kind in staging.SCHEMAS
    }
    return (
        [file for each in results for file in each.files],
        [problem for each in results for problem in each.problems],
        sum((each.notes for each in results), Counter()),
        rows,
    )


@pytest.mark.parametrize(
    ("maker", "timezone"),
    [
        (json_posts, "UTC"),
        (csv_posts, None),
        (two_times, None),
        (parquet_posts, "Asia/Tokyo"),
        (prices, None),
        (splits, None),
    ],
)
def test_a_file_is_read_alike_alone_and_among_others(lake, maker, timezone):
    jobs = [Job(Source(name, content), name, "") for name, content in files(maker, 0, 24)]
    options = Options(timezone=timezone)
    together = outcome(lake, [jobs], options)
    assert together == outcome(lake, [[job] for job in jobs], options)
    taken, refused, *_ = together
    assert taken and refused


def test_many_files_are_one_table_and_keep_their_own_ledger_rows(lake, tmp_path, monkeypatch):
    ingest(whole := Lake.open(tmp_path / "whole"), [V1])
    tables, read = [], post_reader.read_posts
    monkeypatch.setattr(post_reader, "read_posts", lambda r: tables.append(r.table) or read(r))
    lines = V1.read_text("utf-8").splitlines()
    paths = [write(lake, str(n), f"{lines[n % 6]}\n{{cut {n}\n") for n in range(60)]
    assert ingest(lake, paths).rejected == {"the line is not valid JSON": 60}
    assert len(tables) < 6
    assert_frame_equal(posts(lake), posts(whole))
    assert staging.ledger(lake).select("posts", "rejected").rows() == [(1, 1)] * 60
    undo(lake, paths[::6])
    assert len(posts(lake)) == 5


@pytest.mark.parametrize("user", [{"bio": ""}, {"id": 7} | {f"key_{n}": n for n in range(30)}])
def test_a_key_that_comes_late_or_is_spelled_otherwise_is_not_skimmed_over(lake, user):
    late = [{"user": user | {"screen_name": "ann"}}, {"user": {"Screen-Name": "bob"}}, {"TIC": "F"}]
    post = {"created_at": "2021-03-01T10:00Z", "user": user}
    lines = [post | {"text": f"up {n}"} | extra for n, extra in enumerate([{}, *late] * 2)]
    take(lake, "posts.jsonl", "\n".join(map(json.dumps, lines)))
    found = posts(lake).sort("text").select("author", "source_tickers").rows()
    usual = user.get("id") and "7"
    assert found == [(usual, []), ("ann", []), ("bob", []), (usual, ["F"])] * 2
