"""Files that are replaced whole or not at all."""

import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    try:
        yield aside
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as aside:
        aside.write_text(text, "utf-8")


def share(source: Path, path: Path) -> None:
    """Gives a file that never changes a second name, which takes no room."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.hardlink_to(source)
    except OSError:  # Not every file system has hard links.
        shutil.copyfile(source, path)


def read_json(path: Path) -> dict[str, Any] | None:
    """None if the file is missing or damaged."""
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError, ValueError:
        return None
    return content if isinstance(content, dict) else None


def set_aside(root: Path, path: Path) -> None:
    """Moves a damaged file or folder, if it is there, to the lake's `damaged/`."""
    if path.exists():
        kept = root / "damaged" / f"{datetime.now():%Y%m%d}-{uuid.uuid4().hex[:6]}-{path.name}"
        kept.parent.mkdir(exist_ok=True)
        path.rename(kept)
