"""Fitted estimators as files in the lake. A file is named by its content, so it never changes."""

import hashlib
import pickle
import time
from datetime import timedelta
from typing import Any

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.files import replacing
from tweetstock_dagster.lake.store import Lake

FOLDER = "fits"


def save(lake: Lake, name: str, estimator: Any) -> str:
    """Returns the file's path relative to the lake."""
    content = pickle.dumps(estimator, protocol=5)
    file = f"{FOLDER}/{name}-{hashlib.sha256(content).hexdigest()[:12]}.pickle"
    with replacing(lake.root / file) as aside:
        aside.write_bytes(content)
    return file


def load(lake: Lake, file: str) -> Any:
    """The estimator that a row of `trained_models` names. It is a pickle: trust the lake."""
    try:
        return pickle.loads((lake.root / file).read_bytes())
    except (FileNotFoundError, EOFError, pickle.UnpicklingError, ImportError, AttributeError):
        raise UserError(
            f"The saved model {file} is missing, damaged or from another release. "
            "Train again with `tweetstock run --only trained_models --force`."
        ) from None


def sweep(lake: Lake, older_than: timedelta) -> int:
    """Deletes old files that no row names, and counts them. Young ones may await their commit."""
    deadline = time.time() - older_than.total_seconds()
    with lake.lock():
        named = {lake.root / file for file in lake.read("trained_models", ["file"])["file"]}
        unnamed = set((lake.root / FOLDER).glob("*.pickle")) - named
        old = [path for path in unnamed if path.stat().st_mtime < deadline]
        for path in old:
            path.unlink()
    return len(old)
