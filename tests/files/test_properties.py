"""Generated posts and prices survive every container, and any order of ingests."""

import html
import io
import unicodedata
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tests.files.support import bars, posts, write
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger.ingest import ingest

START = datetime(2021, 3, 30, tzinfo=UTC)
TEXTS = st.text(
    st.sampled_from("\"',;\t\n&<#= é😀$") | st.characters(categories="LNP"), max_size=30
).map(lambda text: unicodedata.normalize("NFC", f"{text}!").strip())


def saved(frame, container):
    if container in ",;\t|":
        return frame.write_csv(
            separator=container, decimal_comma=container == ";", float_precision=2
        )
    if container == "xlsx":
        frame.write_excel(file := io.BytesIO())
    else:
        getattr(frame, f"write_{container}")(file := io.BytesIO())
    return file.getvalue()


CONTAINERS = st.sampled_from([*",;\t|", "json", "ndjson", "parquet", "xlsx"])


def loaded(*ingests):
    """The posts and bars of a lake after each list of files was ingested in turn."""
    with TemporaryDirectory() as folder:
        lake = Lake.open(Path(folder) / "lake")
        for number, contents in enumerate(ingests):
            paths = [write(lake, f"{number}/{n}/A", content) for n, content in enumerate(contents)]
            before, summary = len(posts(lake)), ingest(lake, paths)
            assert not summary.failed and not summary.rejected
            if taken := summary.taken.get("posts"):
                assert taken.rows - taken.duplicates == len(posts(lake)) - before
        return posts(lake), bars(lake)


@settings(max_examples=30)
@given(
    st.lists(TEXTS, min_size=1, max_size=6),
    CONTAINERS,
    st.sampled_from(["%+", "%s", "%d %b %Y %T %z"]),
)
def test_posts_round_trip(texts, container, spelling):
    want = pl.DataFrame({"text": texts}).with_columns(
        post_id=(pl.row_index().cast(pl.Int64) + 1369645464340660129).cast(pl.String),
        created_at=START + pl.duration(hours=pl.row_index() * 11),
    )
    file = want.with_columns(
        pl.col("created_at").dt.convert_time_zone("Asia/Kolkata").dt.to_string(spelling),
        text=pl.Series([html.escape(text) for text in texts]),
    )
    got, _ = loaded([saved(file, container)])
    assert_frame_equal(got.select(want.columns), want)


@settings(max_examples=25)
@given(
    st.lists(st.integers(1, 10**8), min_size=1, max_size=6),
    CONTAINERS,
    st.sampled_from(["%F", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%Y%m%d"]),
)
def test_prices_round_trip(cents, container, spelling):
    days = [date(2021, 3, 29) + timedelta(n) for n in range(len(cents))]
    want = pl.DataFrame({"session": days, "close": [c / 100 for c in cents], "volume": cents})
    _, got = loaded([saved(want.with_columns(pl.col("session").dt.to_string(spelling)), container)])
    assert_frame_equal(got.select(want.columns), want, rel_tol=1e-12)


POST = st.fixed_dictionaries(
    {
        "id": st.sampled_from([None, "1", "2", "1369645464340660129", "1369645464340660130"]),
        "time": st.sampled_from(["2021-03-31T23:59Z", "2021-03-31T23:59:30Z", "2021-04-01T00:00Z"]),
        "text": st.sampled_from(["up $F", "up $F today", "up…", "down"]),
        "author": st.sampled_from([None, "ann", "bob"]),
        "ticker": st.sampled_from([None, "F", "T"]),
        "retweets": st.integers(0, 2),
    }
)
# Where price files disagree the later wins, so these differ only in their days and their basis.
BARS = st.builds(
    lambda first, count, split: (
        "Date,Close,Volume\n"
        + "".join(
            f"2021-03-0{d},{(100 + d) / split},{10 * split}\n" for d in range(first, first + count)
        )
    ),
    st.integers(1, 4),
    st.integers(1, 3),
    st.sampled_from([1, 4]),
)


@settings(max_examples=20)
@given(
    st.lists(st.lists(POST, min_size=1, max_size=4), min_size=2, max_size=3),
    st.lists(BARS, max_size=3),
    st.data(),
)
@pytest.mark.slow
def test_pieces_in_any_order_equal_the_whole(pieces, price_files, data):
    whole = pl.DataFrame([post for piece in pieces for post in piece]).write_csv()
    files = [pl.DataFrame(piece).write_csv() for piece in pieces] + price_files
    at_once = loaded([whole, *price_files])
    in_turn = loaded(*([file] for file in data.draw(st.permutations(files))))
    for one, other in zip(at_once, in_turn, strict=True):
        assert_frame_equal(one, other, check_exact=True)
    assert at_once[0]["post_id"].is_unique().all()
