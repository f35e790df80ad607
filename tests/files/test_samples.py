"""Every known export gives the same six posts or six sessions, in any container."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from compression import zstd

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.files.support import (
    SAMPLES,
    V1,
    bars,
    expected_bars,
    expected_posts,
    posts,
    take,
    write,
)
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.files import read_table
from tweetstock_dagster.sources.ledger import staging
from tweetstock_dagster.sources.ledger.ingest import ingest
from tweetstock_dagster.sources.options import Options

POST_FILES = sorted(p for p in (SAMPLES / "posts").iterdir() if "Company" not in p.name)
OWN_IDS = ("stocktwits", "bluesky", "reddit")
COLUMNS = ["post_id", "created_at", "text", "reposts"]


@pytest.mark.parametrize("path", POST_FILES, ids=lambda path: path.name)
def test_post_sample(lake, path):
    summary = ingest(lake, [path])
    assert not summary.failed and not summary.rejected
    got, want = posts(lake), expected_posts().select(COLUMNS)
    if path.name.startswith(("twint", "sentiment140")):
        want = want.with_columns(pl.col("text").str.replace("\n", " "))
    if path.name.startswith("sentiment140"):
        want = want.with_columns(pl.col("text").str.replace(" 😀", ""))
    if path.name.startswith("bluesky"):
        want = want.with_columns(pl.col("created_at") + pl.duration(seconds=2))
    if path.name.startswith((*OWN_IDS, "kaggle_stock")):
        want = want.drop("post_id")
    if path.name.startswith(("sentiment140", "reddit", "kaggle_stock")):
        want = want.drop("reposts")
    assert_frame_equal(got.select(want.columns), want)
    assert got["is_repost"].to_list() == [False] * 5 + [True]
    assert got["post_id"].n_unique() == 6


@pytest.mark.parametrize("path", sorted((SAMPLES / "prices").iterdir()), ids=lambda path: path.name)
def test_price_sample(lake, path):
    assert not ingest(lake, [path], Options(ticker="aapl")).failed
    both = path.name.startswith(("kaggle", "yfinance_multi"))
    want = expected_bars("AAPL", "MSFT") if both else expected_bars("AAPL")
    assert_frame_equal(bars(lake).drop("break_reason"), want, abs_tol=1e-4, rel_tol=0)


def test_all_exports_of_the_same_tweets_are_six_posts(lake):
    ingest(lake, [path for path in POST_FILES if not path.name.startswith(OWN_IDS)])
    got = posts(lake)
    assert got["post_id"].equals(expected_posts()["post_id"])
    assert got["text"][0].endswith("😀")
    assert got["source_tickers"][3].to_list() == ["AAPL", "MSFT"]


def test_tickers_come_from_a_second_file_taken_first(lake):
    for name in ("kaggle_Company_Tweet.csv", "kaggle_Tweet.csv"):
        ingest(lake, [SAMPLES / "posts" / name])
    assert posts(lake)["source_tickers"].list.join(" ").equals(expected_posts()["tickers"])


def zipped(data, name="a/posts.jsonl"):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return packed.getvalue()


def tarred(data, name="a/posts.jsonl"):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def records(data):
    return [json.loads(line) for line in data.splitlines()]


def parquet(frame):
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


PACKINGS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "zstd frames": lambda data: zstd.compress(data[:999]) + zstd.compress(data[999:]),
    "zip": zipped,
    "tar.xz": lambda data: lzma.compress(tarred(data)),
    "tar.zst": lambda data: zstd.compress(tarred(data)),
    "gzip in zip in tar": lambda data: tarred(zipped(gzip.compress(data))),
    "array": lambda data: json.dumps(records(data), indent=1),
    "search page": lambda data: json.dumps({"statuses": records(data), "search_metadata": {}}),
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "bom and blank lines": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"),
    "parquet.gz": lambda data: gzip.compress(parquet(pl.read_ndjson(data))),
    "flattened csv": lambda data: read_table(V1).write_csv(),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_every_container_gives_the_same_posts(lake, tmp_path, packing):
    ingest(plain := Lake.open(tmp_path / "plain"), [V1])
    take(lake, "no_suffix", PACKINGS[packing](V1.read_bytes()))
    assert_frame_equal(posts(lake), posts(plain))


def test_large_files_are_streamed_in_pieces(lake, monkeypatch):
    sources = "tweetstock_dagster.sources"
    for name in (
        "files.walk._SMALL_FILE_BYTES",
        "files.walk.IN_MEMORY_BYTES",
        "files.records._PIECE_BYTES",
        "ledger.batch.BUFFER_BYTES",
    ):
        monkeypatch.setattr(f"{sources}.{name}", 1)
    lines = [b'{"limit":{"track":3}}\n', *V1.read_bytes().splitlines(keepends=True)]
    take(lake, "big.zip", zipped(b"".join([*lines, b"{cut\n"])))
    assert_frame_equal(posts(lake).select(COLUMNS), expected_posts().select(COLUMNS))
    assert sorted(lake.read("rejected_rows")["line"]) == [1, 8]
    assert not list(staging.folder(lake).glob("*/spool"))


def test_typed_price_containers(lake):
    want = expected_bars("AAPL", "MSFT")
    want.write_excel(book := io.BytesIO())
    wide = want.pivot("ticker", index="session", values=["close", "volume"])
    wide.columns = ["Date", *(str((f, t)) for f in ("Close", "Volume") for t in ("AAPL", "MSFT"))]
    files = [
        book.getvalue(),
        parquet(want),
        want.write_json(),
        want.to_pandas().to_json(date_format="iso"),
    ]
    for number, content in enumerate([*files, parquet(wide)]):
        take(each := Lake.open(lake.root / str(number)), "prices", content)
        columns = want.columns if number < len(files) else ["ticker", "session", "close", "volume"]
        assert_frame_equal(bars(each).select(columns), want.select(columns))


def test_each_sheet_is_the_ticker_that_it_is_named_for(lake):
    from xlsxwriter import Workbook

    with Workbook(file := io.BytesIO()) as book:
        for ticker in ("AAPL", "MSFT"):
            expected_bars(ticker).drop("ticker").write_excel(book, ticker)
    take(lake, "portfolio.xlsx", file.getvalue())
    assert_frame_equal(bars(lake).drop("break_reason"), expected_bars("AAPL", "MSFT"))


def test_a_members_name_never_becomes_a_path(lake):
    take(lake, "up.tar", tarred(V1.read_bytes(), "../../escaped.jsonl"))
    assert len(posts(lake)) == 6
    assert not list(lake.root.parent.parent.rglob("escaped.jsonl"))


def test_read_table_keeps_every_row_and_digit(lake):
    path = write(lake, "any.csv", 'Report\n\nn;note\n007;"a;b"\n1369645464340660129;\n')
    assert read_table(path).rows() == [("007", "a;b"), ("1369645464340660129", None)]
    path = write(lake, "twice.csv", "a,a_3,a,b\n1,2,3,4\n")
    assert read_table(path).to_dicts() == [{"a": "1", "a_3": "2", "a_3_3": "3", "b": "4"}]
    path = write(lake, "one.csv", 'text\nup, up\n""\n"a, ""b"""\n')
    assert read_table(path)["text"].to_list() == ["up, up", None, 'a, "b"']
