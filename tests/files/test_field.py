"""Shapes of public files, with invented content, and others of their kinds."""

import io
import json
import struct
from compression import zstd
from datetime import date, timedelta

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tweetstock_dagster
from tests.files.support import SAMPLES, V1, YAHOO, bars, posts, refusal, rejected, take, write
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.sources.ledger.ingest import ingest
from tweetstock_dagster.sources.options import Options

FIELD = SAMPLES / "field"


def load(lake, name, **options):
    summary = ingest(lake, [FIELD / name], Options(**options))
    assert not summary.failed
    return summary


def times(lake):
    return posts(lake)["created_at"].dt.strftime("%m-%d %H:%M").to_list()


def texts(lake):
    return posts(lake)["text"].to_list()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("WKLY_weekly.csv", "weekly"),
        ("Alphabet C Stock Price History.csv", "--ticker"),
        ("NVIDIA Stock Price History.csv", "--ticker"),
        ("gb18030_read_as_cp1125.csv", "--encoding"),
    ],
)
def test_refused_files(lake, name, cause):
    (problem,) = ingest(lake, [FIELD / name]).failed
    assert cause in problem.reason
    assert bars(lake).is_empty() and posts(lake).is_empty()


def test_weekly_bars_never_reach_daily_ones(lake):
    (problem,) = ingest(lake, [FIELD / "weekly_beside_daily"]).failed
    assert "weekly" in problem.reason
    assert bars(lake)["close"].gather([0, 5]).to_list() == [101, 112]


@pytest.mark.parametrize(
    ("name", "stamps", "cause"),
    [
        ("A.csv", "2021-01-29 2021-02-26 2021-03-31 2021-04-06", "monthly"),
        ("A.csv", "2021-05-24 2021-06-01 2021-06-07", "weekly"),
        ("A.csv", "2021-05-10 2021-05-24 2021-06-07", "fortnightly"),
        (
            "A.csv",
            " ".join(
                str(date(2021, 1, 4) + timedelta(n)) for n in (*range(0, 84, 7), *range(84, 114))
            ),
            "weekly",
        ),
        ("A_monthly.csv", "2021-01-01 2021-02-01", "monthly"),
        ("A.csv", "2020-03-31 2020-06-30 2020-09-30", "quarterly"),
        ("A.csv", "2021-06-07T09:30 2021-06-07T13:30 2021-06-08T09:30 2021-06-08T13:30", "daily"),
    ],
)
def test_other_intervals_are_refused(lake, name, stamps, cause):
    rows = "".join(f"{stamp},5\n" for stamp in stamps.split())
    assert cause in refusal(lake, name, f"Date,Close\n{rows}")


def test_one_weekly_ticker_among_daily_ones_is_refused(lake):
    steps = {"A": 1, "B": 1, "C": 7}
    rows = [(t, date(2021, 1, 4) + timedelta(n * steps[t]), 5) for t in steps for n in range(10)]
    content = pl.DataFrame(rows, ["ticker", "date", "close"], orient="row").write_csv()
    assert "C are weekly" in refusal(lake, "all.csv", content)


def test_scattered_corrections_are_daily_bars(lake):
    take(lake, "A.csv", "Date,Close\n2021-01-04,5\n2021-01-11,5\n2021-03-03,5\n")
    assert len(bars(lake)) == 3


def test_weekend_bars_are_kept(lake):
    load(lake, "crypto_close_after_cutoff")
    assert len(bars(lake).filter(ticker="BTC-USD")) == 7


def test_scweet(lake):
    load(lake, "scweet_embedded_text.csv")
    assert texts(lake) == [
        "$ACME crushed earnings",
        "$BOLT is a dead cat bounce",
        "Sold my $ACME calls",
        "$BOLT reports on Friday",
        "Adding more $ACME",
    ]
    assert posts(lake).select("post_id", "author").row(0) == ("1402000000000000701", "user_a")


def test_printed_bytes(lake):
    load(lake, "bytes_literal_text.csv")
    assert texts(lake) == [
        "$ACME 🚀🚀🚀",
        "I don’t feel bullish on $ACME",
        "Morning list\n$ACME\n$BOLT",
        "RT @user_a: $BOLT has a new plant",
        "$BOLT isn't holding 📉",
    ]
    assert posts(lake)["is_repost"].arg_true().to_list() == [3]


def test_mojibake_is_repaired_and_counted(lake):
    assert "Garbled texts that were repaired: 4" in load(lake, "mojibake_text.csv").lines()
    assert texts(lake)[:3] == ["$ACME 🚀🚀🚀", "I don’t feel bullish about $ACME", "$BOLT 📉"]


def test_sound_texts_are_not_repaired(lake):
    sound = ["café… “É”", "b'cause I said so", "√2 is irrational", "SÃO PAULO", "b'a' or b'b'"]
    content = pl.DataFrame({"time": range(1615838460, 1615838465), "text": sound}).write_csv()
    assert not take(lake, "a.csv", content).notes
    assert texts(lake) == sound


def test_a_broken_emoji_costs_only_its_row(lake):
    load(lake, "one_broken_emoji.csv")
    assert texts(lake) == [f"$ACME 🚀 don’t sell number {n}" for n in range(1, 6)]
    assert [line for line, _ in rejected(lake)] == [2]


def test_a_character_that_was_cut_after_its_first_byte_is_no_accented_letter(lake):
    take(lake, "a.csv", b"time,text\n1623168060,cut \xf0\n1623168061,it\xe2\x80\x99s\n")
    assert texts(lake) == ["it’s"]


def test_windows_1252_json(lake):
    line = load(lake, "windows_1252.json").lines()[0]
    assert line.endswith("posts, JSON in cp1252")
    assert texts(lake) == ["don’t buy $ACME, the café is empty"]


def timed(lines):
    return "time,text\n" + "".join(f"{1615838460 + n},{line}\n" for n, line in enumerate(lines))


@pytest.mark.parametrize(
    "lines", [["zu groß…", "café"], ["€5 up… don’t", "ÄÖÜß", "“£3” – ±3°"], ["plain", "it’s up"]]
)
def test_windows_1252_that_leaves_no_doubt(lake, lines):
    take(lake, "a.csv", timed(lines).encode("cp1252"))
    assert texts(lake) == lines


@pytest.mark.parametrize(
    ("encoding", "lines", "word"),
    [
        ("cp1252", ["NESTLÉ’s up", "it’s up", "it’s down"], "it’s"),
        ("cp1252", ["ação", "¿qué?"], "ação"),
        ("mac_roman", ["$A don’t sell", "$A café"], "don’t"),
        ("cp1250", ["$A świetne wyniki", "Spółka rośnie"], "świetne"),
        ("cp1250", ["$A dnes výrazně roste", "$A klesá"], "výrazně"),
        ("cp1254", ["$A satış yok", "$A bugün yükseldi"], "satış"),
        ("cp1251", ["$AAPL да", "$AAPL и MSFT"], "да"),
        ("gb18030", ["$AAPL 涨", "$AAPL 买 now"], "涨"),
    ],
)
def test_a_doubtful_encoding_is_asked_for(lake, encoding, lines, word):
    content = timed(lines).encode(encoding)
    reason = refusal(lake, "a.csv", content)
    assert "--encoding" in reason and f"{encoding} reads {word!r}" in reason
    take(lake, "a.csv", content, encoding=encoding)
    assert texts(lake) == lines


def test_a_doubt_late_in_a_large_file_refuses_all_of_it(lake):
    content = timed(["it’s " + "up " * 20_000] * 20 + ["satış"]).encode("cp1254")
    assert "cp1254 reads 'satış'" in refusal(lake, "a.csv.gz", zstd.compress(content))
    assert posts(lake).is_empty()


@pytest.mark.parametrize("container", ["JSON", "Parquet"])
def test_a_key_that_only_the_last_object_of_a_list_has(lake, container):
    post = {"time": 1615838460, "text": "up", "symbols": [{"id": 1}, {"id": 2, "symbol": "ACME"}]}
    pq.write_table(pa.Table.from_pylist([post]), parquet := io.BytesIO())
    take(lake, "posts", json.dumps(post) if container == "JSON" else parquet.getvalue())
    assert posts(lake)["source_tickers"].to_list() == [["ACME"]]


def test_parquet_lists_that_hold_no_text_are_left_out(lake):
    media = [{"bytes": b"\xff\xd8", "length": timedelta(seconds=5)}]
    post = {"time": 1615838460, "text": "up", "media": media, "hashes": [b"\xff"]}
    pq.write_table(pa.Table.from_pylist([post]), parquet := io.BytesIO())
    take(lake, "posts", parquet.getvalue())
    assert posts(lake)["text"].to_list() == ["up"]


def test_a_key_that_only_the_last_post_of_a_large_page_has(lake):
    page = [{"time": 1615838460 + n, "text": f"post {n}"} for n in range(10_001)]
    page[-1]["ticker"] = "ACME"
    take(lake, "posts", json.dumps({"data": page}, indent=1))
    assert posts(lake)["source_tickers"].explode().drop_nulls().to_list() == ["ACME"]


CONTAINERS = {
    "csv": pl.DataFrame.write_csv,
    "json lines": pl.DataFrame.write_ndjson,
    "json": lambda rows: json.dumps(rows.to_dicts(), ensure_ascii=False, indent=1),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    ("encoding", "text", "is_listed"),
    [
        ("utf-8", "don’t 🚀", True),
        ("utf-16", "don’t 🚀", True),
        ("cp1252", "don’t – café €5–6", True),
        ("cp1251", "акции растут", False),
        ("gb18030", "“Strong quarter”", False),
        ("gb18030", "$A 涨", False),
        ("shift_jis", "株価が上昇", False),
    ],
)
def test_every_container_has_the_same_encodings(lake, container, encoding, text, is_listed):
    rows = pl.DataFrame({"time": [1615838460, 1615838461, 1615838462], "text": ["a", text, text]})
    content = CONTAINERS[container](rows).encode(encoding)
    if not is_listed:
        assert "--encoding" in refusal(lake, "posts", content)
        assert posts(lake).is_empty()
    take(lake, "posts", content, encoding=None if is_listed else encoding)
    assert texts(lake) == ["a", text, text]


def test_languages(lake):
    load(lake, "language_names.csv")
    build(lake, stages=["clean_tweets"])
    reasons = lake.read("clean_tweets").sort("created_at")["exclusion_reason"]
    assert reasons.to_list() == [None, None, None, "language"]


def test_a_short_post_with_a_foreign_word_or_letter_keeps_its_language(lake):
    rows = ["German,$A ist schwach", "es-MX,$A cayó", "jpn,$A 上昇", "fr,$A pump", ",$A"]
    lines = "".join(f"161583846{n},{row}\n" for n, row in enumerate(rows))
    take(lake, "a.csv", f"time,lang,text\n{lines}")
    assert posts(lake)["language"].to_list() == ["de", "es", "ja", "und", None]


def test_repost_flags(lake):
    load(lake, "repost_flag_t.csv")
    assert posts(lake).filter("is_repost")["post_id"].str.tail(3).to_list() == ["802", "804"]


def test_the_summary_counts_as_the_table_does(lake):
    load(lake, "duplicates_counted_not_merged/one.csv")
    assert load(lake, "duplicates_counted_not_merged/two.csv").taken["posts"].duplicates == 5
    assert len(posts(lake)) == 5
    another = "user,time,text\nbob,2021-06-08T14:01:00Z,$ACME note number 1\n"
    assert take(lake, "another.csv", another).taken["posts"].duplicates == 0
    assert len(posts(lake)) == 6


def test_a_ticker_with_no_prices_is_named(lake):
    assert "ZZZZ has no prices in its file" in load(lake, "empty_ticker_unnamed.csv").lines()
    assert bars(lake)["ticker"].to_list() == ["OKAY"] * 5


@pytest.mark.parametrize(
    ("name", "options", "want"),
    [
        ("zone_et.csv", {}, "06-08 19:51,06-08 20:05,06-09 13:31,12-08 20:30,12-08 21:30"),
        ("epoch_beside_local_time.csv", {}, ",".join(f"06-08 21:{n}0" for n in range(5))),
        ("short_rows.csv", {}, ",".join(f"06-08 14:0{n}" for n in range(1, 6))),
        (
            "finviz_time_only_rows.csv",
            {"timezone": "America/New_York"},
            "06-07 20:20,06-08 01:45,06-08 11:15,06-08 15:40,06-08 18:03",
        ),
        ("twitter_archive_tweets.js", {}, ",".join(f"06-08 15:0{n}" for n in range(5))),
        ("telegram_export.json", {}, ",".join(f"06-08 16:0{n}" for n in range(1, 6))),
    ],
)
def test_post_times(lake, name, options, want):
    assert not load(lake, name, **options).rejected
    assert times(lake) == want.split(",")


@pytest.mark.parametrize("other", ["1400000000", "2021-06-08T00:00:00Z"])
def test_another_moment_does_not_stand_in_for_a_zone(lake, other):
    content = f"timestamp,created,text\n2021-06-08 14:07:00,{other},$A up\n"
    assert "--timezone" in refusal(lake, "a.csv", content)


def test_a_bare_time_takes_no_date_from_beyond_an_unreadable_row(lake):
    rows = ["Jun-08-21 02:03PM,a", "Jun-07-21 09:45PM,b,c", "04:20PM,d"]
    take(lake, "a.csv", "\n".join(["time,title", *rows]), timezone="UTC")
    assert texts(lake) == ["a"]


def test_a_file_that_was_cut_off_within_a_row_loses_that_row(lake):
    take(lake, "A.csv", "Date,Close,Volume\n2021-06-07,105,9\n2021-06-08,10")
    assert bars(lake)["close"].to_list() == [105]
    assert [line for line, _ in rejected(lake)] == [3]


def test_archive_and_telegram_texts(lake):
    load(lake, "twitter_archive_tweets.js")
    assert posts(lake)["is_repost"].arg_true().to_list() == [2]
    load(lake, "telegram_export.json")
    assert texts(lake)[6] == "Buying $ACME on the dip"


@pytest.mark.parametrize(
    ("name", "ticker", "want"),
    [
        ("nbsp_in_time.csv", "NBSP", {"NBSP": [20.0, 20.2, 20.9, 20.4, 20.8]}),
        ("pair_symbol.csv", None, {"ABC-USDT": [20.0, 20.2, 20.9, 20.4, 20.8]}),
        ("crsp_daily.csv", None, {"CRSA": [40, 40.4, 40.8, 41, 41.5]}),
        ("YHOO_table.csv", "YHOO", {"YHOO": [10.1, 10.3]}),
        (
            "wide_closes.csv",
            None,
            {
                "ACME": [20.0, 20.2, 20.9, 20.4, 20.8],
                "BOLT": [51.0, 50.5, 50.8, 51.3, 52.0],
                "CRAB": [10.0, 10.2, 10.1],
            },
        ),
    ],
)
def test_adjusted_closes(lake, name, ticker, want):
    assert not load(lake, name, ticker=ticker).rejected
    assert dict(bars(lake).group_by("ticker").agg("adj_close").rows()) == want
    assert bars(lake)["break_reason"].count() == 0


@pytest.mark.parametrize("rows", [("0.01,0.02", "-0.01,0.01"), ("5000,900", "8100,400")])
def test_columns_of_returns_or_volumes_are_no_closes(lake, rows):
    content = f"Date,A,B\n2021-06-07,{rows[0]}\n2021-06-08,{rows[1]}\n"
    assert "--map" in refusal(lake, "wide.csv", content)


@pytest.mark.parametrize(
    "content", [",LOW,POST,Total\n2021-06-07,20,90,110\n", "LOW,POST,Date\n20,90,2021-06-07\n"]
)
def test_wide_closes_whose_symbols_are_also_words(lake, content):
    take(lake, "wide.csv", content)
    assert set(bars(lake)["ticker"]) == {"LOW", "POST"}


@pytest.mark.parametrize("ticker", [None, "X"])
def test_ticker_cells(lake, ticker):
    cells = ["NASDAQ:ACME", "LON:VOD", "BP.UK", "BRK/B", "NA", "Total", "N/A", "nan", "MARS:X"]
    rows = "".join(f"2021-06-07,{cell},5\n" for cell in cells)
    summary = take(lake, "all.csv", f"date,ticker,close\n{rows}", ticker=ticker)
    assert bars(lake)["ticker"].to_list() == ["ACME", "BP.L", "BRK-B", "NA", "VOD.L"]
    assert summary.rejected == {"the ticker is missing or is not a symbol": 4}


def test_stooqs_london_file_is_the_london_listing(lake):
    take(lake, "vod_uk_d.csv", YAHOO.read_text())
    assert set(bars(lake)["ticker"]) == {"VOD.L"}


def test_when_every_row_is_rejected_the_commonest_reason_has_an_example(lake):
    reason = refusal(lake, "a.csv", "time,text\n1615838460,\nsoon,hello\nlater,bye\n")
    assert "the time is unreadable" in reason and "Line 3 is 'soon,hello'" in reason


def test_python_scores_text_as_the_command_does(lake, tweetstock):
    given = ["$A &lt;3 &quot;great&quot;", "I donâ€™t feel bullish", "b'\\xf0\\x9f\\x9a\\x80'"]
    path = write(lake, "a.csv", pl.DataFrame({"text": given}).write_csv())
    printed = pl.read_csv(tweetstock("score", path).stdout.encode()).drop("text")
    plain = tweetstock_dagster.score(['$A <3 "great"', "I don’t feel bullish", "🚀"])
    assert tweetstock_dagster.score(given).rows() == plain.rows() == printed.rows()


def test_the_score_command_takes_the_text_that_ingest_takes(tweetstock):
    printed = pl.read_csv(tweetstock("score", FIELD / "scweet_embedded_text.csv").stdout.encode())
    assert printed["sswn"][0] == tweetstock_dagster.score(["$ACME crushed earnings"])["sswn"][0] > 0


def test_what_else_a_twitter_archive_holds_is_skipped(lake):
    files = {
        "data/tweets.js": (FIELD / "twitter_archive_tweets.js").read_bytes(),
        "data/like.js": 'window.YTD.like.part0 = [{"like": {"tweetId": "1", "fullText": "a"}}]',
        "assets/app.js": "module.exports = {a: 1}",
        "assets/font.bin": bytes(range(1, 256)) * 3,
    }
    paths = [write(lake, name, content) for name, content in files.items()]
    summary = ingest(lake, [paths[0].parents[1]])
    assert (len(summary.skipped), summary.failed, len(posts(lake))) == (3, [], 5)


def test_jetstream(lake):
    def event(collection, operation, **record):
        commit = {"operation": operation, "collection": f"app.bsky.feed.{collection}", "rkey": "k"}
        commit |= {"record": {"createdAt": "2020-01-01T00:00:00Z", **record}} if record else {}
        return {"did": "did:plc:a", "time_us": 1725911162329308, "kind": "commit", "commit": commit}

    events = [
        event("like", "create", subject={"uri": "at://b"}),
        event("post", "create", text="$ACME up", langs=["en"]),
        event("post", "delete"),
        {"did": "did:plc:a", "time_us": 1725911162329309, "kind": "identity", "identity": {}},
    ]
    assert not take(lake, "stream.jsonl", "\n".join(map(json.dumps, events))).rejected
    assert posts(lake).select("post_id", "text", "author", "language").rows() == [
        ("at://did:plc:a/app.bsky.feed.post/k", "$ACME up", "did:plc:a", "en")
    ]
    assert times(lake) == ["09-09 19:46"]


def test_zstd_that_starts_with_a_skippable_frame(lake):
    skippable = struct.pack("<III", 0x184D2A5E, 4, 0)
    take(lake, "posts.zst", skippable + zstd.compress(V1.read_bytes()))
    assert len(posts(lake)) == 6
