from datetime import date

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from tweetstock_dagster.training import subsets
from tweetstock_dagster.training.subsets import POST_END

DAY = date(2020, 1, 2)


@given(
    st.lists(st.lists(st.sampled_from("abc"), max_size=3), min_size=1, max_size=40),
    st.none() | st.integers(1, 6),
    st.integers(1, 8),
)
def test_subsets_are_even_runs_of_whole_posts(texts, max_subsets, min_posts):
    posts = pl.DataFrame({"tokens": texts}, {"tokens": pl.List(str)}).with_columns(
        ticker=pl.lit("A"), session=DAY, created_at=pl.int_range(pl.len()), post_id=pl.lit("")
    )
    cut = subsets.cut(posts.reverse(), max_subsets, min_posts)
    assert cut.height == min(max(1, len(texts) // min_posts), max_subsets or len(texts))
    assert cut["posts"].min() >= min(min_posts, len(texts))
    assert cut["posts"].max() - cut["posts"].min() <= 1
    assert [word for tokens in cut["tokens"] for word in tokens] == [w for t in texts for w in t]

    rows = pl.DataFrame({"ticker": ["B", "A"], "session": DAY})
    silent, read = subsets.attach(rows, cut)["subsets"].to_list()
    assert silent is None
    assert [subset.count(POST_END) for subset in read] == cut["posts"].to_list()
    assert [w for subset in read for w in subset] == [w for t in texts for w in (*t, POST_END)]
