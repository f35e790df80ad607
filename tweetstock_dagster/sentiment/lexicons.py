"""Where lexicons come from: the package's own tables, or a lake's."""

import hashlib
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import polars as pl

from tweetstock_dagster.lake.location import lake_root
from tweetstock_dagster.sentiment.scorer import Scorer

if TYPE_CHECKING:
    from tweetstock_dagster.lake.store import Lake

DATA = Path(__file__).with_name("data")
COLUMNS = ["term", "pos", "score", "origin"]
Name = Literal["swn", "sswn"]


def shipped(name: Name) -> pl.DataFrame:
    """A table that `python -m tweetstock_dagster.sentiment.build` made."""
    return pl.read_parquet(DATA / f"{name}.parquet", columns=COLUMNS, glob=False)


def unlearned() -> pl.DataFrame:
    """SSWN before it learned from TFNS and Surge, for an honest test on those sets."""
    table = pl.read_parquet(DATA / "sswn.parquet", glob=False)
    return table.with_columns(score="prior").drop_nulls("score").select(COLUMNS)


def with_ids(lexicon: pl.DataFrame) -> pl.DataFrame:
    """Adds the paper's `id`, as a hash of `term#pos` that is the same in every lake."""
    features = (f"{term}#{pos}".encode() for term, pos in lexicon.select("term", "pos").rows())
    ids = [int.from_bytes(hashlib.blake2b(key, digest_size=6).digest()) for key in features]
    return lexicon.select(pl.Series("id", ids, pl.Int64), pl.all())


@cache
def shipped_scorer(name: Name) -> Scorer:
    return Scorer(shipped(name))


def lake_scorer(lake: Lake) -> Scorer:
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


def names_at(path: Path | str | None) -> dict[str, tuple[str, ...]]:
    """`market.names` of the lake at `path`, or of the default lake if there is one."""
    file = lake_root(path) / "tweetstock.toml"
    if not file.exists():
        return {}
    from tweetstock_dagster.settings import load

    return load(file).market.names
