import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tweetstock_dagster import score
from tweetstock_dagster.sentiment import polarity
from tweetstock_dagster.sentiment.explain import contributions
from tweetstock_dagster.sentiment.lexicons import shipped_scorer
from tweetstock_dagster.sentiment.scorer import Scorer, squeeze
from tweetstock_dagster.sentiment.scoring import read

MEANINGS = {
    "positive": [
        "$AAPL 🔥🔥", "🚀", "crushed earnings", "sold my puts", "shorts are trapped",
        "shorts are here again lol, bye bears", "to the mooooon", "#bullish", "PT raised to $300",
        "+5.2% today", "picked up some 150c", "not bearish at all", "can't wait for Monday",
        "no reason to sell", "narrower loss", "don’t buy puts", "bears expect a crash",
    ],
    "negative": [
        "📉", "profit taking", "shares plunge", "bearish", "-3% premarket", "140p printing",
        "time to buy puts", "don't buy calls", "no longer bullish", "not going up", "Sell-off",
        "bulls are trapped", "cuts full-year guidance", "dead cat bounce", "failed to hold support",
        "sold all of my 20 calls", "bagholders everywhere",
    ],
    "neutral": [
        "$LOVE reports Tuesday", "gross margin", "crude oil", "shares", "conference call at 5",
        "@bullish https://example.com/moon", "2-3% of revenue", "Best Buy", "",
    ],
}  # fmt: skip


@pytest.mark.parametrize(("meaning", "texts"), MEANINGS.items())
def test_sswn_reads_traders(meaning, texts):
    found = dict(zip(texts, map(polarity, score(texts)["sswn"]), strict=True))
    assert found == dict.fromkeys(texts, meaning)


def test_no_scorer_sees_cashtags_handles_or_links():
    plain, tagged = score(
        ["reports Tuesday", "RT @good: $LOVE reports Tuesday http://a.b/win"]
    ).rows()
    assert (plain[0], plain[2]) == (tagged[0], tagged[2]) == (0, 0)
    assert polarity(tagged[1]) == "neutral"


def test_swn_knows_everyday_words():
    assert list(map(polarity, score(["excellent", "awful", "not excellent"])["swn"])) == [
        "positive",
        "negative",
        "negative",
    ]


def scorer(*terms):
    frame = pl.DataFrame({"term": terms})
    return Scorer(frame.with_columns(pos=pl.lit("any"), score=0.5, origin=pl.lit("market")))


@pytest.mark.parametrize(
    ("terms", "text", "found"),
    [
        (["dead", "dead cat", "dead cat bounce", "bounce"], "dead cat bounce", ["dead cat bounce"]),
        (["p q r", "r s", "s"], "p q r s", ["p q r", "s"]),
        (["p q", "q r", "p"], "p q r", ["p", "q r"]),
        (["p q", "q r", "r s"], "p q r s", ["p q", "r s"]),
        (["sell puts"], "sold all of my 20 puts", ["sell puts"]),
        (["sell puts"], "sold, puts", []),
        (["rally", "drop"], "rallies dropping rallied droppin", ["rally", "drop"] * 2),
        (["beat", "beats"], "beats beating", ["beats", "beat"]),
        (["short here"], "shorts here", []),
        (["+#%", "#c", "to 0", "to #"], "+1,200.5% 150c to 0 to 9", ["+#%", "#c", "to 0", "to #"]),
        (["-#%", "-#"], "covid-19 2-3%", []),
    ],
)
def test_matching(terms, text, found):
    assert contributions([text], scorer(*terms))["term"].to_list() == found


@pytest.mark.parametrize(
    ("text", "negated"),
    [
        ("not good", True),
        ("isn't going to be all that good", True),
        ("not now, good", False),
        ("not cheap but good", False),
        ("not one two three good", False),
        ("cant wait good", False),
    ],
)
def test_negation_ends_with_its_clause(text, negated):
    assert (contributions([text], scorer("good", "cant wait"))["weight"][-1] < 0) == negated


VOCABULARY = "not sold my puts buy the dip bears trapped 🚀 , up 5% short squeeze x".split()  # noqa: SIM905
posts = st.lists(st.sampled_from(VOCABULARY), max_size=6).map(" ".join) | st.text(max_size=12)


@settings(max_examples=30)
@given(st.lists(posts, max_size=5))
def test_a_score_depends_on_its_own_text_only(texts):
    together = score(texts)
    assert together.rows() == [score([text]).row(0) for text in texts]
    assert all(-1 <= value <= 1 for row in together.rows() for value in row)


@settings(max_examples=30)
@given(posts)
def test_explanations_add_up_to_the_score(text):
    sswn, words = shipped_scorer("sswn"), read([text])
    for total in (contributions([text], sswn)["weight"].sum(), sswn.word_scores(words)[0].sum()):
        assert squeeze(pl.Series([float(total)]).to_numpy()) == pytest.approx(sswn.score(words))


def test_very_long_posts_are_scored():
    scores = score(["🚀" * 100_000, "buy " * 20_000, "not " * 20_000 + "the " * 20_000])["sswn"]
    assert scores[:2].min() > 0.99
