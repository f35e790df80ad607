from datetime import date

import polars as pl
import pytest

from tests.support import bars, posts
from tweetstock_dagster import score
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sentiment.people import read_scores
from tweetstock_dagster.sources.ledger.frames import ingest_frames

TEXTS = [f"$AAPL {word} number {i}" for word in ("zorbly", "quaffle") for i in range(10)]
LABELS = pl.DataFrame({"text": TEXTS, "label": [1] * 10 + [-1] * 10})
MARCH_2 = "2021-03-02T15:00:00"


def entry(lake, term):
    build(lake, "lexicon")
    return lake.read("sswn_lexicon").filter(term=term).select("score", "origin").rows()


def write(lake, name, text, encoding="utf-8"):
    path = lake.root / "lexicon" / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def test_undated_labels_adapt_the_lexicon_and_rescore(lake):
    ingest_frames(lake, "posts", posts((MARCH_2, "$AAPL zorbly")))
    build(lake, stages=["tweet_sentiment"])
    assert lake.read("tweet_sentiment")["sswn"].item() == 0
    ingest_frames(lake, "labels", labels=LABELS)
    build(lake, stages=["tweet_sentiment"])
    assert lake.read("tweet_sentiment")["sswn"].item() == score(["zorbly"])["sswn"].item() > 0.05

    version = lake.version("sswn_lexicon")
    ingest_frames(lake, "more", posts(("2021-03-03T15:00:00", "$AAPL news"), post_id=["7"]))
    build(lake, "lexicon")
    assert lake.version("sswn_lexicon") == version


@pytest.mark.parametrize("dated_by", ["the label", "a post with its text"])
def test_dated_labels_count_only_up_to_learn_until(lake, dated_by):
    dated = posts(*((MARCH_2, f"RT @ann: {text.upper()} http://t.co/x") for text in TEXTS))
    if dated_by == "the label":
        ingest_frames(lake, "labels", labels=LABELS.with_columns(dated["created_at"]))
    else:
        ingest_frames(lake, "labels", labels=LABELS)
        assert entry(lake, "zorbly")
        ingest_frames(lake, "posts", dated)
    assert not entry(lake, "zorbly")
    assert not entry(lake.override({"lexicon": {"learn_until": date(2021, 3, 1)}}), "zorbly")
    assert entry(lake.override({"lexicon": {"learn_until": date(2021, 3, 2)}}), "zorbly")


def test_a_term_enters_with_ten_voters(lake):
    nine = "term,voter,score\n" + "".join(f"Zorbly,v{i},0.5\n" for i in range(9))
    write(lake, "votes.csv", nine + "zorbly,V0,1\n")
    assert entry(lake, "zorbly") == []
    write(lake, "votes.csv", nine + "zorbly,v9,1\n")
    assert entry(lake, "zorbly") == [(0.55, "votes")]


def test_overrides_win_over_everything(lake):
    ingest_frames(lake, "labels", labels=LABELS)
    write(lake, "votes.csv", "term,voter,score\n" + "".join(f"zorbly,{i},1\n" for i in range(10)))
    write(lake, "overrides.csv", "term,score\nzorbly,0\nmoon,-0.9\n")
    assert entry(lake, "zorbly") == [(0, "override")]
    assert not lake.read("sswn_lexicon")["term"].str.contains("zorbly | zorbly").any()
    assert score(["to the moon", "mooning"])["sswn"].max() < -0.5


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("term,score\nSell-Off,-0.5\ncafé,1\nundecided,\n", "utf-8"),
        ("Score;Term;Note\r\n-0,5;sell off;why\r\n\r\n+1;Café;\r\n", "utf-8-sig"),
        ("term\tscore\ncafé\t0\n sell off \t-.5\ncafé\t1\n", "utf-16"),
        ("term, score\nsell off, -0.5\ncafé, 1\n", "cp1252"),
    ],
)
def test_files_are_read_as_people_save_them(lake, text, encoding):
    assert read_scores(write(lake, "overrides.csv", text, encoding)).rows() == [
        ("café", 1),
        ("sell off", -0.5),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("moon,1\n", "names its columns"),
        ("term,score\nmoon,5\n", "moon,5"),
        ("term,score\nmoon,nan\n", "moon,nan"),
        ("term,score\nmoon,high\n", "moon,high"),
        ("term,score\n,1\n", "fix the row"),
        ("term,score\n$TSLA,1\n", "TSLA,1"),
    ],
)
def test_a_bad_row_is_named(lake, text, message):
    with pytest.raises(UserError, match=message):
        read_scores(write(lake, "overrides.csv", text))


def test_frequent_unknown_words_are_listed(lake):
    endings = ["rallies", "is up", "looks great", "the aapl way", "🦖 soon", "rarity"]
    ingest_frames(
        lake, "posts", posts(*((MARCH_2, f"$AAPL zorbly {e}") for e in endings)), bars("AAPL", [1])
    )
    write(lake, "votes.csv", "term,voter,score\nzorbly,ann,1\n")
    build(lake, stages=["unknown_terms"])
    assert lake.read("unknown_terms", ["term", "posts", "voters"]).rows() == [("zorbly", 6, 1)]
