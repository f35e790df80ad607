from datetime import date, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tweetstock_dagster.market import prices, splits
from tweetstock_dagster.sources.ledger import staging

FILES = st.lists(
    st.tuples(st.integers(1, 4), st.sampled_from([1, 2, 0.1]), st.sampled_from([1, 0.97])),
    min_size=1,
    max_size=12,
)


@given(FILES, st.randoms())
def test_overlapping_updates_on_any_bases_give_the_true_returns(files, random):
    rows, start = [], 0
    for name, (days, split, dividend) in zip(
        random.sample(range(99), len(files)), files, strict=True
    ):
        rows += [
            {
                "file_id": str(name),
                "ticker": "A",
                "session": date(2021, 1, 1) + timedelta(day),
                "close": (100 + day) / split,
                "adj_close": (100 + day) / split * dividend,
                "volume": round(1000 * split),
            }
            for day in range(start, start + days + 1)
        ]
        start += days
    staged = staging.conform("prices", pl.DataFrame(rows))
    order = pl.col("file_id").cast(pl.Int64)
    merged = prices.merge(staged.with_columns(current=True, file="file_id", ingested_at=order))
    assert prices.disagreements(merged).is_empty()
    growth = merged["adj_close"] / merged["adj_close"][0]
    assert growth.to_list() == pytest.approx([1 + day / 100 for day in range(start + 1)])
    assert merged["volume"].n_unique() == 1
    assert merged["break_reason"].count() == 0


def day(number):
    return date(2021, 1, 1) + timedelta(number)


def closes(first, *values, **more):
    return [{"session": day(n), "close": c, **more} for n, c in enumerate(values, first) if c]


def adjusted(first, *values):
    return [
        bar | {"adj_close": bar["close"], "close_adjusted": True} for bar in closes(first, *values)
    ]


def whole(first, *values, volume=1000):
    return [
        bar | {"open": bar["close"] * 0.99, "high": bar["close"] * 1.02, "low": bar["close"] * 0.98}
        for bar in closes(first, *values, volume=volume)
    ]


def merged(*files, listed=()):
    """The files, each in an ingest of its own."""
    rows = [
        bar | {"file_id": str(n), "ticker": "A"} for n, file in enumerate(files) for bar in file
    ]
    staged = staging.conform("prices", pl.DataFrame(rows, infer_schema_length=None))
    order = pl.col("file_id").cast(pl.Int64)
    listed = [("A", day(number), ratio, day(999)) for number, ratio in listed]
    return prices.merge(
        staged.with_columns(current=True, file="file_id", ingested_at=order),
        pl.DataFrame(listed, splits.SCHEMA, orient="row"),
    )


TRUE = (100, 101, 102, 101.5, 103, 104, 103.2, 105)
CORRECTIONS = {
    "two typos": (closes(0, 100, 101, 102, 10.15, 10.3, 104), closes(3, 101.5, 103)),
    "two neighbours": (closes(0, *TRUE), closes(3, 102.5, 104)),
    "four neighbours": (closes(0, *TRUE), closes(2, 103, 102.5, 104, 105)),
    "two adjusted neighbours": (adjusted(0, *TRUE), adjusted(3, 100.5, 102)),
    "two apart": (closes(0, *TRUE), closes(1, 102.01, 0, 0, 0, 0, 104.23)),
    "many apart": (closes(0, *[100] * 40), closes(0, *[101, 0, 0, 0, 0] * 8)),
    "a long stretch in cents": (closes(0, 1, *TRUE, 1), closes(1, *(c / 100 for c in TRUE))),
    "two last typos": (closes(0, 100, 101, 102, 101.5, 10.3, 10.4), closes(4, 103, 104, 105)),
    "two last bars": (closes(0, 100, 101, 102, 104, 105), closes(3, 103, 104, 106)),
    "three last bars of a copy": (closes(0, *TRUE), closes(0, *TRUE[:5], 103, 102.2, 104, 106)),
    "provisional, up a quarter": (closes(0, 99, 100, 101, 100, 100), closes(4, 125, 126, 127)),
    "provisional, then a crash": (closes(0, 99, 100, 101, 100, 100), closes(4, 43, 42)),
    "down a quarter": (closes(0, 99, 100, 101, 100, 100), closes(4, 75)),
    "down a half": (closes(0, 99, 100, 101, 100, 100), closes(4, 50)),
    "a whole bar": (whole(0, 100, 101, 106.58, 103), whole(2, 101.5)),
    "a whole last bar": (whole(0, 100, 101, 106.58), whole(2, 101.5, volume=1500)),
    "a whole bar, and a new day": (whole(0, 100, 101, 106.58), whole(2, 101.5, 102, volume=1500)),
    "provisional, adjusted": (adjusted(0, 99, 100, 101, 100, 100), adjusted(4, 98, 97, 99)),
}


@pytest.mark.parametrize("case", CORRECTIONS)
def test_the_later_ingest_wins_its_bars_and_changes_no_other(case):
    old, new = ({bar["session"]: bar["close"] for bar in file} for file in CORRECTIONS[case])
    got = merged(*CORRECTIONS[case])
    assert dict(got.select("session", "adj_close").rows()) == pytest.approx(old | new)
    disputes = prices.disagreements(got).filter(field="close")
    assert disputes.select("session", "value", "other_value").rows() == [
        (session, close, old[session])
        for session, close in new.items()
        if old.get(session, close) != close
    ]


@pytest.mark.parametrize(
    ("old", "new", "factor", "traces"),
    [
        (closes(0, *TRUE), closes(5, *(c * 0.98 for c in TRUE[5:]), 99), 0.98, 0),
        (closes(0, *TRUE), closes(1, *(c / 2 for c in TRUE[1:]), 53), 0.5, 0),
        (closes(0, *TRUE, volume=10), closes(7, 70, 71, volume=15), 2 / 3, 0),
        (closes(0, *TRUE, volume=20), closes(7, 100, 101, volume=21), 20 / 21, 0),
        (closes(0, *TRUE), closes(7, 52.5, 53), 0.5, 1),
        (whole(0, *TRUE), whole(7, 102.9, 103), 0.98, 1),
        (adjusted(0, *TRUE), adjusted(6, 101.136, 102.9, 103), 0.98, 2),
    ],
)
def test_a_new_basis_rescales_and_leaves_a_trace_if_it_rests_on_little(old, new, factor, traces):
    got = merged(old, new)
    assert got["adj_close"][:8].to_list() == pytest.approx([close * factor for close in TRUE])
    assert got["break_reason"].count() == 0
    assert len(prices.disagreements(got)) == traces


def test_no_return_crosses_a_corrected_close_that_may_be_a_split():
    got = merged(adjusted(0, 150, 150, 150), adjusted(2, 100, 101))
    assert got["break_reason"].to_list() == [None, None, "suspected_split", None]


@pytest.mark.parametrize(
    ("earlier", "ratio", "close", "want"),
    [
        (None, 21 / 20, 97, None),
        (None, 21 / 20, 98.1, None),
        (None, 5 / 4, 88, None),
        (None, 5 / 4, 84, 0.05),
        (100, 21 / 20, 97, -0.03),
        (100, 5 / 4, 88, -0.12),
        (200, 21 / 20, 98.1, 0.03),
        (200, 5 / 4, 88, 0.1),
        (200, 1 / 2, 50, None),
    ],
)
def test_an_unclear_split_follows_its_files_others_or_is_a_break(earlier, ratio, close, want):
    """`earlier` is the close before a listed 2:1 split, if there is one."""
    listed = [(15, ratio), (1, 2)] if earlier else [(15, ratio)]
    got = merged(closes(0, earlier or 100, *[100] * 14, close), listed=listed)
    assert got["break_reason"].to_list() == [None] * 15 + [None if want else "suspected_split"]
    if want:
        assert got["adj_close"].pct_change()[-1] == pytest.approx(want, abs=1e-4)
