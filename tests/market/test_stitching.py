from datetime import date, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tweetstock_dagster.market import prices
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
