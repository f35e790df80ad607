"""A second copy, under `spare/`, of each table that nothing could make again."""

import logging
import shutil
from pathlib import Path

from tweetstock_dagster.errors import Damaged
from tweetstock_dagster.lake.delta import Folder, folder_of
from tweetstock_dagster.lake.files import replacing, set_aside

FOLDER = "spare"


def fault(root: Path, table: str) -> str | None:
    """Also finds a table that is gone, or has lost its last commits."""
    own, spare = folders(root, table)
    # The copy follows the table, so it is asked first.
    if spare.version() > own.version():
        return f"{own.path} is missing, or has lost commits"
    return own.fault()


def renew(root: Path, table: str) -> None:
    """Brings the copy level with the table. The caller holds the lake's lock."""
    _mirror(*folders(root, table))


def restore(root: Path, table: str) -> None:
    """Puts the copy in a damaged table's place. The caller holds the lake's lock."""
    own, spare = folders(root, table)
    if not (problem := fault(root, table)):
        return
    if spare.version() < max(own.witnessed(), 0) or spare.fault():
        raise Damaged(
            f"{problem}, and {spare.path} has no sound copy. Restore either from a backup. "
            f"To go on with what is left, delete {own.witness} and whatever is damaged."
        )
    set_aside(root, own.path)
    _mirror(spare, own)
    logging.getLogger(__name__).warning("%s. It was restored from %s.", problem, spare.path)


def folders(root: Path, table: str) -> tuple[Folder, Folder]:
    return folder_of(root, table), folder_of(root, table, FOLDER)


def _mirror(source: Folder, target: Folder) -> None:
    """Rows go before the log entry that names them, so a kill leaves a whole, older table."""
    if target.version() > source.version() or target.fault():
        target.delete()
    log = sorted(name for name in source.log_names() if name[0].isdigit())
    wanted = [*source.sizes(), *(f"_delta_log/{name}" for name in log)]
    held = {*target.sizes(), *(f"_delta_log/{name}" for name in target.log_names())}
    for name in wanted:
        if name not in held:
            with replacing(target.path / name) as aside:
                shutil.copyfile(source.path / name, aside)
    for name in held.difference(wanted):
        (target.path / name).unlink()
