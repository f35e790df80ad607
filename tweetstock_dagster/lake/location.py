"""Where the lake is. Cheap to import, for commands that may not need a lake."""

import os
from pathlib import Path

LAKE_VARIABLE = "TWEETSTOCK_LAKE"
MARKER = "lake.json"


def lake_root(path: Path | str | None = None) -> Path:
    """`path`, else `$TWEETSTOCK_LAKE`, else `./data_lake`."""
    return Path(path or os.environ.get(LAKE_VARIABLE) or "data_lake").expanduser().resolve()


def is_lake(folder: Path) -> bool:
    return (folder / MARKER).exists()
