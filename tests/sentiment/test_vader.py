import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from benchmarks.sentiment import stocknet_texts
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sentiment import batches, vader_scores


class ByTheRule(SentimentIntensityAnalyzer):
    """The library, with its "but" rule applied by position instead of by value."""

    @staticmethod
    def _but_check(words, sentiments):
        lower = [word.lower() for word in words]
        if "but" not in lower:
            return sentiments
        return [s * (0.5 if i < lower.index("but") else 1.5) for i, s in enumerate(sentiments)]


LIBRARY, RULE = SentimentIntensityAnalyzer(), ByTheRule()
PIECES = """
    good,bad,great,fear,risk,love,kind,no,not,never,isn't,shan't've,without,doubt,so,this,or,nor,but,
    least,at,very,kind of,sort of,just enough,barely,extremely,the shit,the bomb,bad ass,bus stop,
    yeah right,kiss of death,to die for,beating heart,stock,a,I,:),:D,<3,ok,lol,É,ß,ǅ,🔥,😀,🔛,❤️,
    👍🏽,5,$AAPL,http://t.co/x?y
""".replace("\n    ", "").strip().split(",")  # fmt: skip
words = st.builds(
    lambda piece, case, end: case(piece) + end,
    st.sampled_from(PIECES),
    st.sampled_from([str, str, str, str.upper, str.title]),
    st.sampled_from([" "] * 12 + ["", "! ", "?? ", ", ", "\n", "\xa0", "\x1f", "  "]),
)


def assert_matches(texts, analyzer=RULE):
    for text, row in zip(texts, vader_scores(texts).to_dicts(), strict=True):
        assert row == analyzer.polarity_scores(text), text


@settings(max_examples=60)
@given(st.lists(st.lists(words, max_size=9).map("".join), max_size=20))
def test_every_rule_matches_the_library(texts):
    assert_matches(texts)


def test_dense_mixes_of_rule_words_match_the_library():
    generator = np.random.default_rng(0)
    assert_matches([" ".join(generator.choice(PIECES, 7)) for _ in range(20_000)])


@settings(max_examples=40)
@given(st.lists(st.text(max_size=20), max_size=5))
def test_any_text_matches_the_library(texts):
    assert_matches(texts)


def test_the_whole_lexicon_matches_the_library():
    assert_matches([f"x {term.upper()}!" for term in [*LIBRARY.lexicon, *LIBRARY.emojis]])


def test_but_follows_the_rule_where_the_library_does_not():
    text = "fear quarter but risk guidance"
    assert LIBRARY.polarity_scores(text)["compound"] == -0.3919
    assert vader_scores([text])["compound"].item() == -0.5789


def test_thousands_of_emoji_are_scored():
    assert vader_scores(["🔥" * 200_000, "🔥"])["compound"].to_list() == [-1.0, -0.34]


@pytest.mark.parametrize("kind", [list, tuple, iter, pl.Series, pd.Series, np.array])
def test_any_sequence_is_accepted(kind):
    assert vader_scores(kind(["good", None, ""]))["compound"].to_list() == [0.4404, 0, 0]


def test_odd_input():
    assert vader_scores([]).schema == dict.fromkeys(["neg", "neu", "pos", "compound"], pl.Float64)
    assert vader_scores(["good \ud83d"])["compound"].item() == 0.4404
    for wrong in ("one text", ["good", 5]):
        with pytest.raises(UserError):
            vader_scores(wrong)


def test_batches_keep_the_order(monkeypatch):
    monkeypatch.setattr(batches, "MAX_BATCH", 7)
    assert_matches(PIECES)


@pytest.mark.slow
def test_every_stocknet_post_matches(shared):
    texts = stocknet_texts(shared / "data")
    assert len(texts) > 80_000
    assert_matches(texts)
