"""Fitted estimators as files in the lake. A file is named by its content, so it never changes."""

import hashlib
import os
import pickle
import time
import warnings
from datetime import timedelta
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import polars as pl

from tweetstock_dagster.errors import Damaged
from tweetstock_dagster.lake.files import replacing, write_text
from tweetstock_dagster.lake.store import Lake

FOLDER, TABLE = "fits", "trained_models"
_DIGITS = 12


def save(lake: Lake, name: str, estimator: Any) -> str:
    """Returns the file's path relative to the lake."""
    content = pickle.dumps(estimator, protocol=5)
    file = f"{FOLDER}/{name}-{_digest(content)}.pickle"
    with replacing(lake.root / file) as aside:
        aside.write_bytes(content)
    _refusal(lake.root / file).unlink(missing_ok=True)
    return file


def load(lake: Lake, file: str) -> Any:
    """The estimator that a row of `trained_models` names. It is a pickle: trust the lake."""
    from sklearn.exceptions import InconsistentVersionWarning

    try:
        # Another release's object may load, and then forecast wrongly.
        with warnings.catch_warnings(action="error", category=InconsistentVersionWarning):
            return pickle.loads((lake.root / file).read_bytes())
    except MemoryError:
        raise
    except Exception as error:  # A newer library can fail in any way on an older one's object.
        write_text(_refusal(lake.root / file), repr(error))
        raise Damaged(
            f"The saved fit {lake.root / file} is missing, damaged or from other libraries, so its "
            "model is out of date. `tweetstock run` trains it again."
        ) from None


def is_spoiled(lake: Lake, file: str) -> bool:
    """Whether it is known, without loading it, that the fit cannot be loaded."""
    path = lake.root / file
    if not path.exists() or not path.stat().st_size or _refusal(path).exists():
        return True
    with path.open("rb") as content:
        content.seek(-1, os.SEEK_END)
        return content.read() != pickle.STOP


def unsound(lake: Lake) -> list[str]:
    """The fits that are not the bytes that were saved, or are known not to load."""
    if lake.fault(TABLE):
        return []
    return [
        file
        for file in lake.read(TABLE, ["file"])["file"].unique().sort()
        if is_spoiled(lake, file) or _digest((lake.root / file).read_bytes()) not in file
    ]


@cache
def libraries() -> dict[str, str]:
    """The releases whose objects a fit holds. Another may load them wrongly, or not at all."""
    return {name: metadata.version(name) for name in ("scikit-learn", "keras")}


def delete_unnamed(lake: Lake, older_than: timedelta) -> int:
    """Deletes old fits that no results name, and counts them. Young ones may await a commit.

    A fit that issued a forecast stays, because nothing could make it again.
    """
    deadline = time.time() - older_than.total_seconds()
    with lake.lock():
        users = lake.all_results()
        if any(u.fault(TABLE) for u in users) or all(u.version(TABLE) is None for u in users):
            return 0
        named = {lake.root / file for user in users for file in user.read(TABLE, ["file"])["file"]}
        named = named.union(*map(_issuers, users))
        ours = (lake.root / FOLDER).glob(f"*-{'[0-9a-f]' * _DIGITS}.pickle")
        old = [path for path in ours if path not in named and path.stat().st_mtime < deadline]
        for path in old:
            path.unlink()
            _refusal(path).unlink(missing_ok=True)
    return len(old)


def _issuers(lake: Lake) -> set[Path]:
    """The fits that `issued_forecasts` names. A per-ticker fit's id starts with its ticker."""
    fits = lake.scan("issued_forecasts").select("fit_id", "ticker").unique()
    stem = pl.col("fit_id").str.strip_prefix(pl.col("ticker") + "-")
    stems = fits.select(stem).unique().collect().to_series()
    return {lake.root / FOLDER / f"{stem}.pickle" for stem in stems}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGITS]


def _refusal(path: Path) -> Path:
    """Holds the error that loading the fit gave."""
    return path.with_suffix(".error")
