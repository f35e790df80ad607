"""Where the lake is. Cheap to import, for commands that may not need a lake."""

import os
import re
from pathlib import Path

from tweetstock_dagster.errors import UserError

LAKE_VARIABLE = "TWEETSTOCK_LAKE"
MARKER = "lake.json"
SETTINGS_FILE = "tweetstock.toml"
EXPERIMENTS = "experiments"


def lake_root(path: Path | str | None = None) -> Path:
    """`path`, else `$TWEETSTOCK_LAKE`, else `./data_lake`."""
    return Path(path or os.environ.get(LAKE_VARIABLE) or "data_lake").expanduser().resolve()


def check_path(root: Path) -> None:
    """Delta and Dagster's databases read a path as a URL."""
    if root.is_file():
        raise UserError(f"{root} is a file. A lake is a folder: name one with --lake.")
    if found := re.search(r"[\[\]|?\x00-\x1f]|%[0-9A-Fa-f]{2}", str(root)):
        raise UserError(
            f"A lake cannot live in {root}, because of the {found[0]!r}. Use a path without it."
        )


def is_lake(folder: Path) -> bool:
    return (folder / MARKER).exists()


def is_experiment(folder: Path) -> bool:
    """Whether the folder is where a lake keeps an experiment, or would keep one."""
    return folder.parent.name == EXPERIMENTS and is_lake(folder.parents[1]) and not is_lake(folder)


def experiment_names(root: Path) -> list[str]:
    folders = (path.parent for path in root.glob(f"{EXPERIMENTS}/[!.]*/{SETTINGS_FILE}"))
    return sorted(folder.name for folder in folders if is_experiment(folder))
