"""Where lexicons come from: the package's own tables, or a lake's."""

from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import polars as pl

from tweetstock_dagster.lake.location import lake_root
from tweetstock_dagster.sentiment.scorer import Scorer

if TYPE_CHECKING:
    from tweetstock_dagster.lake.store import Lake

DATA = Path(__file__).with_name("data")
Name = Literal["swn", "sswn"]


def shipped(name: Name) -> pl.DataFrame:
    """A table that `python -m tweetstock_dagster.sentiment.build` made."""
    return pl.read_parquet(DATA / f"{name}.parquet", glob=False)


@cache
def shipped_scorer(name: Name) -> Scorer:
    return Scorer(shipped(name))


def lake_scorer(lake: "Lake") -> Scorer:
    """The lake's SSWN; the shipped one before its first run."""
    files = tuple(lake.files("sswn_lexicon"))
    return _stored_scorer(files) if files else shipped_scorer("sswn")


@lru_cache(maxsize=2)
def _stored_scorer(files: tuple[Path, ...]) -> Scorer:
    # A table's files are never rewritten, so their names identify its content.
    return Scorer(pl.read_parquet(list(files), glob=False, hive_partitioning=False))


def scorer_at(path: Path | str | None) -> Scorer:
    """The SSWN of the lake at `path`, or of the default lake if there is one. Creates no lake."""
    root = lake_root(path)
    if (root / "tables" / "sswn_lexicon").is_dir():
        from tweetstock_dagster.lake.store import Lake

        return lake_scorer(Lake.open(root))
    return shipped_scorer("sswn")
