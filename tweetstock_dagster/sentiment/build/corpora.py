"""The public labelled sets, as `text` and `label` (-1, 0 or 1). See `data/CREDITS.md`."""

from pathlib import Path

import polars as pl

from tweetstock_dagster.sources.files import read_table
from tweetstock_dagster.sources.formats.unescape import clean_text


def _read(path: Path, text: str, label: str, meanings: dict[str, int]) -> pl.DataFrame:
    table = read_table(path)
    return pl.DataFrame(
        {"text": clean_text(table[text]), "label": table[label].replace_strict(meanings)}
    )


def tfns(folder: Path, part: str) -> pl.DataFrame:
    """Twitter Financial News Sentiment. Its "valid" part is for measuring only."""
    return _read(folder / f"tfns_{part}.csv", "text", "label", {"0": -1, "1": 1, "2": 0})


def surge(folder: Path) -> pl.DataFrame:
    return _read(folder / "surge.csv", "Tweet Text", "Sentiment", {"Negative": -1, "Positive": 1})


def sentiment140(folder: Path) -> pl.DataFrame:
    """For measuring only: it states no licence."""
    return _read(folder / "sentiment140_sample.csv", "text", "polarity", {"0": -1, "4": 1})
