"""`lake.json`, which makes a folder a lake and gives its format."""

import json
from pathlib import Path

from pydantic import BaseModel

from tweetstock_dagster.errors import Damaged, UserError
from tweetstock_dagster.lake import spare
from tweetstock_dagster.lake.files import read_json, write_text
from tweetstock_dagster.lake.location import MARKER

FORMAT = 3
OLDEST_FORMAT = 2


class Marker(BaseModel):
    format: int
    synthetic: bool


def read(root: Path) -> Marker | None:
    """None if the folder is no lake yet. A damaged marker is restored from its copy."""
    path = root / MARKER
    content = read_json(path)
    if content is None and (content := read_json(root / spare.FOLDER / MARKER)):
        write_text(path, json.dumps(content))
    if content is None and not path.exists() and not any(root.glob("tables/*/_delta_log")):
        return None
    try:
        marker = Marker.model_validate(content)
    except ValueError:
        example = Marker(format=OLDEST_FORMAT, synthetic=False).model_dump_json()
        raise Damaged(f"{path} is missing or damaged. Write {example} in it.") from None
    if marker.format > FORMAT:
        raise UserError(
            f"{root} has lake format {marker.format}, and this release reads up to {FORMAT}. "
            "Upgrade tweetstock."
        )
    if marker.format < OLDEST_FORMAT:
        raise UserError(f"No release reads the format of {root}. Ingest its files into a new lake.")
    return marker


def write(root: Path, synthetic: bool) -> Marker:
    marker = Marker(format=FORMAT, synthetic=synthetic)
    for folder in (root, root / spare.FOLDER):
        write_text(folder / MARKER, marker.model_dump_json())
    return marker
