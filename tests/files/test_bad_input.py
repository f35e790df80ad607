"""Bad rows cost only themselves, bad files only themselves, and limits are refused clearly."""

import gzip
import io
import tarfile
from compression import zstd

import pytest

from tests.files.support import V1, YAHOO, bars, posts, refusal, rejected, take, write
from tests.files.test_samples import zipped
from tweetstock_dagster.sources.files import limits
from tweetstock_dagster.sources.ledger.ingest import ingest
from tweetstock_dagster.sources.options import Options

GOOD = '{"created_at":"2021-03-15T20:01:00Z","text":"fine"}\n'


def test_bad_csv_rows_keep_their_lines(lake):
    lines = [
        b"time,text",
        '1615838460,"two\nlines 😀"'.encode(),
        b'1615838461,"never closed',
        b"1615838462,kept",
        b"1615838463,one,too many",
        b"1970-01-01T00:00:00Z,epoch",
        b"2999-01-01T00:00:00Z,future",
        b"yesterday,vague",
        b"1615838464,\xff\xfe",
        b"1615838465,",
        b'1615838466,"last"',
    ]
    take(lake, "posts.csv", b"\n".join(lines))
    assert posts(lake)["text"].to_list() == ["two\nlines 😀", "kept", "last"]
    causes = {4: "quote", 6: "fields", 7: "1990", 8: "future", 9: "time", 10: "coding", 11: "text"}
    assert [line for line, _ in rejected(lake)] == list(causes)
    assert all(causes[line] in reason for line, reason in rejected(lake))
    assert (
        lake.read("rejected_rows").filter(line=7)["content"].item() == "1970-01-01T00:00:00Z,epoch"
    )


def test_bad_json_lines_keep_their_lines(lake):
    odd = ['{"created_at":', "42", "[" * 900_000, GOOD.replace("fine", "x" * 100_001).strip()]
    half_emoji = '{"created_at":1615838461,"text":"cut \\ud83d","lang":NaN}'
    take(lake, "posts.jsonl", "\n".join([*odd, GOOD, half_emoji]))
    assert posts(lake)["text"].to_list() == ["fine", "cut \ufffd"]
    causes = ["valid JSON", "JSON object", "nested", "100,000"]
    assert [line for line, _ in rejected(lake)] == [1, 2, 3, 4]
    assert all(cause in reason for cause, (_, reason) in zip(causes, rejected(lake), strict=True))


@pytest.mark.parametrize("start", [GOOD, "time,text\n1615838460,fine\n"])
def test_a_line_over_the_limit(lake, monkeypatch, start):
    monkeypatch.setattr(limits, "LINE_BYTES", 100)
    take(lake, "posts", f"{start}{'x' * 350}\n{start.splitlines()[-1].replace('fine', 'too')}")
    assert len(posts(lake)) == 2
    assert ["over the limit" in reason for _, reason in rejected(lake)] == [True]


@pytest.mark.parametrize("pack", [gzip.compress, zstd.compress, zipped])
def test_unpacked_size_is_limited(lake, monkeypatch, pack):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    assert "limit" in refusal(lake, "bomb", pack(GOOD.encode() * 100_000))
    assert posts(lake).is_empty()


def test_archive_depth_is_limited(lake):
    data = GOOD.encode()
    for _ in range(limits.ARCHIVE_DEPTH + 1):
        data = zipped(data)
    assert "nested" in refusal(lake, "deep.zip", data)


@pytest.mark.parametrize("pack", [gzip.compress, zstd.compress, zipped])
def test_a_cut_download_is_refused_whole(lake, pack):
    assert "damaged" in refusal(lake, "cut", pack(V1.read_bytes() * 200)[:-20])
    assert posts(lake).is_empty()


@pytest.mark.parametrize("damage", ["header", "cut", "checksum"])
def test_a_tar_archive_is_checked_to_its_end(lake, damage):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name in ("first.jsonl", "second.jsonl"):
            archive.add(V1, name)
    data = packed.getvalue()
    if damage == "header":
        data = data.replace(b"second", b"secomd")
    elif damage == "cut":
        data = data[: data.index(b"second") + 100]
    else:
        data = gzip.compress(data + bytes(100_000), compresslevel=0).replace(b"AAPL", b"AAPM")
    assert "damaged" in refusal(lake, "posts.tar", data)


def test_a_word_where_tar_has_its_mark_is_text(lake):
    line = GOOD.replace("fine", "x" * (255 - GOOD.index("fine")) + " mustard")
    assert line[257:262] == "ustar"
    take(lake, "posts.jsonl", line)
    assert len(posts(lake)) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not text"),
        (b"PAR1 and no more", "Parquet"),
        (b'[{"text": "a"},\n {"text": ', "Line 2"),
        (b'// posts\n{\n "text": "a"\n}', "Line 1 is not valid JSON"),
        (b"[" * 5000 + b"]" * 5000, "nested"),
        (b"time,text\nsoon,hello\n", "Every row"),
        (
            b"Date,Close\n" + b"".join(b"2021-03-15 10:0%d,%d\n" % (n, n + 1) for n in range(5)),
            "--stamped",
        ),
    ],
)
def test_unreadable_files(lake, content, cause):
    for _ in range(2):
        assert cause in refusal(lake, "AAPL.csv", content)


def test_a_folder_with_a_bad_file_and_some_that_are_not_data(lake, tweetstock):
    files = {
        "README.md": YAHOO.read_text(),
        "StockTable": "Sector\tSymbol\nTech\t$AAPL\n",
        "Company.csv": "ticker_symbol,company_name\nAAPL,apple\n",
        "broken.csv": "a,b\n1,2\n",
        "AAPL.csv": YAHOO.read_text(),
        "MSFT.csv": YAHOO.read_text(),
        "D/2021-03-10": V1.read_text(),
        "T/2021-03-10": V1.read_text(),
        "more.jsonl": V1.read_text() + GOOD,
    }
    for name, content in files.items():
        write(lake, name, content)
    done = tweetstock("ingest", lake.root.parent, status=1)
    assert "broken.csv" in done.stderr and done.stderr.count("Error") == 1
    assert done.stdout.count("Skipped") == 3
    assert "Posts: 7 new, 6 duplicates, from 2021-03-10 to 2021-03-17\n" in done.stdout
    assert "12 new, 0 duplicates, from 2021-03-10 to 2021-03-17, tickers AAPL, MSFT" in done.stdout
    assert "Rejected 2 (see rejected_rows): no close" in done.stdout
    counted = tweetstock("sql", "select count(*) n from rejected_rows", "--format", "csv")
    assert counted.stdout.split() == ["n", "2"]


def test_one_ticker_option_never_merges_two_securities(lake):
    paths = [write(lake, name, YAHOO.read_text()) for name in ("AAPL.csv", "MSFT.csv")]
    for given in ([paths[0].parent], paths):
        (problem,) = ingest(lake, given, Options(ticker="AAPL")).failed
        assert "MSFT" in problem.reason
    assert len(bars(lake)) == 6


def test_a_synthetic_lake_takes_no_files(tmp_path, lake, tweetstock):
    demo = type(lake).open(tmp_path / "demo", synthetic=True)
    assert "--lake" in tweetstock("ingest", V1, "--lake", demo.root, status=1).stderr
    assert posts(demo).is_empty()


def test_a_folder_gives_nothing_of_another_lake_in_it(tmp_path, lake):
    demo = type(lake).open(tmp_path / "demo", synthetic=True)
    (demo.root / "AAPL.csv").write_text(YAHOO.read_text())
    write(lake, "lake.json", V1.read_text())
    assert ingest(lake, [tmp_path]).skipped == [f"{demo.root} (another lake)"]
    assert bars(lake).is_empty()
    assert len(posts(lake)) == 6


@pytest.mark.parametrize("undo", [[], ["--undo"]])
def test_an_empty_path_is_not_the_current_folder(lake, tweetstock, undo):
    take(lake, "AAPL.csv", YAHOO.read_text())
    folder = write(lake, "MSFT.csv", YAHOO.read_text()).parent
    assert "path is empty" in tweetstock("ingest", "", *undo, cwd=folder, status=1).stderr
    assert set(bars(lake)["ticker"]) == {"AAPL"}


def test_a_file_that_was_given_its_options_is_not_asked_about_again(lake):
    content = "when,said\n2021-03-10 09:00,$AAPL up\n"
    columns = {"time": "when", "text": "said"}
    take(lake, "mine.csv", content, columns=columns, timezone="Asia/Tokyo")
    assert take(lake, "mine.csv", content).known == 1
    assert "--timezone" in refusal(lake, "mine.csv", content, columns=columns)
    assert refusal(lake, "mine.csv", content + "2021-03-10 10:00,$AAPL down\n")
    again = take(lake, "mine.csv", content, columns=columns, timezone="UTC")
    assert "Replaced a reading with other options: 1 file" in again.lines()
    assert posts(lake)["created_at"].dt.hour().to_list() == [9]
