import random

import polars as pl
import pytest

from tests.support import posts
from tweetstock_dagster.settings.features import CleaningSettings
from tweetstock_dagster.text.cleaning import clean_posts
from tweetstock_dagster.text.tokens import tokens, without_links

LONG = "margins look much better than the street expects"


def clean(frame, **rules):
    return clean_posts(frame, CleaningSettings(**rules))


def one(text):
    return clean(posts(("2021-03-01T12:00:00", text))).row(0, named=True)


def on_days(*pairs, **columns):
    return posts(*((f"2021-03-{day:02}T12:00:00", text) for day, text in pairs), **columns)


def test_tokens_have_no_links_handles_cashtags_numbers_or_punctuation():
    row = one("RT @a_1: $AAPL isn’t going UP 5% on 3rd-quarter sales, @bob! https://t.co/x 🚀 café")
    assert row["tokens"] == ["isn't", "going", "up", "on", "quarter", "sales", "🚀", "café"]


def test_a_post_has_the_tokens_of_its_whole_text_whatever_is_cleaned_with_it():
    rng = random.Random(0)
    parts = [*"   \n$@.'’5aΣé🚀", "RT @", "AAPL", "http://", "ht…", "up", "isn"]
    texts = ["".join(rng.choices(parts, k=rng.randrange(12))) for _ in range(2000)]
    frame = on_days(*((1, text) for text in texts))
    whole = frame.select("post_id", tokens=tokens(without_links(pl.col("text"))))
    assert dict(clean(frame).select(whole.columns).rows()) == dict(whole.rows())


def test_stems_drop_stop_words_but_keep_negations_and_directions():
    row = one("The shares are not going up or down, Apple's margins fell below it")
    assert row["stems"] == ["share", "not", "go", "up", "down", "appl", "margin", "fell", "below"]


@pytest.mark.parametrize(
    ("text", "cashtags"),
    [
        ("Put $200 and $5k into $aapl’s dip, not $F.", ["AAPL", "F"]),
        ("$BRK.B is steady. $brk.b $BRK-B $BRK/B $BRK_B", ["BRK-B"]),
        ("$VOD.L and $0700.HK, at $100.50", ["VOD.L", "0700.HK"]),
        ("L$D and BE$T and US$ 4", []),
        ("Sold $AAPL.Then bought $MSFT-again, $GE/$F", ["AAPL", "MSFT", "GE", "F"]),
        ("$^GSPC, $^n225 and $EURUSD=X; $gc=f", ["^GSPC", "^N225", "EURUSD=X", "GC=F"]),
        ("$BTC.X is $btc-usd", ["BTC.X", "BTC-USD"]),
        ("$AAPL=$98.36, $FB=Facebook, $F=$12", ["AAPL", "FB", "F"]),
        ("The $D$ meson, $T$-duality, $pp$ collisions and $V$", []),
        (r"In $D=4$, $C(x)$, $T_c$ and $D^{*} \to K$ as $T \to 0$", []),
        ("=INDEX($A$2:$C$25)", []),
        ("$F$$$ and $GME$ with $T,$VZ,$^VIX at 15$", ["F", "GME", "T", "VZ", "^VIX"]),
        ("I need more $so I can buy $aapl. $It is $all gone", ["AAPL"]),
        ("$SO, $IT and $A, or $fb, $f and $Tsla", ["SO", "IT", "A", "FB", "F", "TSLA"]),
        ("see https://example.invalid/?q=$AAPL", []),
    ],
)
def test_cashtags(text, cashtags):
    assert one(text)["cashtags"] == cashtags


def test_a_copy_is_a_duplicate_only_within_reach_and_points_to_the_first():
    cleaned = clean(on_days((1, LONG), (2, f"RT @a: {LONG} http://t.co/1"), (10, LONG.upper())))
    assert cleaned["exclusion_reason"].to_list() == [None, "duplicate", None]
    assert cleaned["copy_of"].to_list() == [None, cleaned["post_id"][0], None]


def test_a_short_cheer_is_a_duplicate_only_from_its_own_author():
    cheers = on_days((1, "$A 🚀"), (2, "$A 🚀"), (3, "$A 🚀"), author=["a", "b", "a"])
    assert clean(cheers)["exclusion_reason"].to_list() == [None, None, "duplicate"]


def test_a_template_is_spam_after_its_allowed_repeats():
    adverts = on_days(*((day, f"$A{'BCDEF'[day]} up {day}%: {LONG}") for day in range(1, 5)))
    assert clean(adverts)["exclusion_reason"].to_list() == [None, None, None, "template_spam"]
    assert clean(adverts, template_repeats=1)["exclusion_reason"].count() == 3
    assert clean(adverts, reach_days=0)["exclusion_reason"].count() == 0


def test_stuffing_and_languages():
    frame = on_days(
        (1, "$A $B $C $D $E"),
        (2, "$A $B $C $D $A"),
        (3, "sube la bolsa"),
        (4, "$A 🚀"),
        (5, "株価が上がる $A"),
        (6, "nice"),
        language=["en", "en", "es", "und", None, "en-GB"],
    )
    reasons = ["cashtag_stuffing", None, "language", None, "language", None]
    assert clean(frame)["exclusion_reason"].to_list() == reasons
    assert clean(frame, languages=(), max_cashtags=5)["exclusion_reason"].count() == 0


def test_posts_without_words_and_no_posts_at_all():
    assert one("")["stems"] == []
    assert clean(on_days((1, "x")).filter(pl.lit(False))).is_empty()
