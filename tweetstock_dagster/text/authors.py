"""Rules on who wrote a post: the user's lists, and accounts that flood the feed."""

from collections.abc import Sequence

import polars as pl

from tweetstock_dagster.settings.features import CleaningSettings

# With fewer other authors than this, a feed says nothing of how much is usual.
MIN_OTHER_AUTHORS = 10
# Reddit gives every removed account one name.
_NOBODY = ["", "[deleted]"]


def _handle(author: pl.Expr) -> pl.Expr:
    return author.str.strip_chars().str.strip_prefix("@").str.to_lowercase()


def is_by(authors: Sequence[str], author: pl.Expr) -> pl.Expr:
    """Whether the author is one of these, in any case, with or without an @."""
    if not authors:
        return pl.lit(False)
    return _handle(author).is_in(_handle(pl.lit(pl.Series(authors))).implode())


def is_prolific(posts: pl.DataFrame, rules: CleaningSettings) -> pl.Series:
    """For posts in time order: whether the author has by then posted far more than the others.

    Posts are counted from the start of the UTC day `reach_days` before, up to the post itself.
    """
    import numpy as np

    reach, flags = rules.reach_days, pl.repeat(False, len(posts), eager=True)
    rows = (~posts["author"].is_in(_NOBODY)).arg_true()
    if not reach or not 0 < rules.prolific_posts < len(rows):
        return flags
    day = posts["created_at"].gather(rows).dt.epoch("d").to_numpy()
    day = day - day[0] + reach + 1
    days = int(day[-1]) + reach + 2

    # With each author's posts in a row, those within reach of one are just before it.
    order = posts["author"].gather(rows).hash().to_frame().with_row_index()
    order = order.sort("author", maintain_order=True)
    by_author, place = order["index"].to_numpy(), np.arange(len(rows))
    keys = order["author"].rle_id().to_numpy().astype(np.int64) * days + day[by_author]
    own, since_last = np.empty((2, len(rows)), np.int64)
    own[by_author] = place + 1 - keys.searchsorted(keys - reach)
    since_last[by_author] = np.diff(keys, prepend=-days).clip(max=reach + 1)

    # A post stands for its author on the later days that the author's post before does not reach.
    begins = np.bincount(day + (reach + 1 - since_last).clip(1), minlength=days)
    earlier_authors = (begins - np.bincount(day + reach + 1, minlength=days)).cumsum()
    newcomers = np.append(0, (own == 1).cumsum())
    others = earlier_authors[day] + newcomers[1:] - newcomers[day.searchsorted(day)] - 1
    by_others = place + 1 - day.searchsorted(day - reach) - own

    floods = (own > rules.prolific_posts) & (own * others > rules.prolific_ratio * by_others)
    return flags.scatter(rows.filter(floods & (others >= MIN_OTHER_AUTHORS)), True)
