"""Taking files out of the lake again."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.files.walk import as_paths
from tweetstock_dagster.sources.ledger import staging
from tweetstock_dagster.sources.ledger.batch import sync_rejected
from tweetstock_dagster.sources.ledger.tables import INGESTED_FILES


def undo(lake: Lake, paths: Iterable[Path | str]) -> list[str]:
    """Takes files out of the lake, and returns their names. A folder or archive means all in it.

    Of a file that was saved over, only the last version goes: the others may exist nowhere else.
    If some of its versions have lost their staged rows, those go instead.
    """
    name, content = pl.col("file"), pl.col("content_hash")
    file = pl.when(name.str.starts_with("landing/")).then(f"{lake.root}/" + name).otherwise(name)
    is_last = content == content.sort_by("ingested_at").last().over("file")
    with lake.lock():
        ledger, chosen = staging.ledger(lake), pl.lit(False)
        is_lost = pl.col("file_id").is_in(staging.lost(lake, ledger)["file_id"].to_list())
        goes_first = pl.when(is_lost.any().over("file")).then(is_lost).otherwise(is_last)
        for path in as_paths(paths):
            full = path.expanduser().absolute()
            names = {str(path), str(full.resolve()), str(full.parent.resolve() / full.name)}
            if not full.exists():
                names.add(str(lake.root / path))
            match = pl.any_horizontal(
                (file == n) & goes_first | file.str.starts_with(f"{n}/") for n in names
            )
            if ledger.filter(match).is_empty():
                raise UserError(
                    f"Nothing was taken in from {path}, or only copies of other files. To see what "
                    'was: tweetstock sql "select file from ingested_files".'
                )
            chosen |= match
        return take_out(lake, chosen)


def take_out(lake: Lake, chosen: pl.Expr) -> list[str]:
    """Takes out the files whose rows of the ledger match, and returns their names."""
    with lake.lock():
        ledger = staging.ledger(lake)
        removed, kept = ledger.filter(chosen), ledger.remove(chosen)
        lake.write(INGESTED_FILES, kept)
        sync_rejected(lake, kept)
        for batch in staging.batches(removed):
            # A run may still be reading it: see `staging.delete_unlisted`.
            with suppress(FileNotFoundError):
                os.utime(staging.folder(lake, batch))
    return removed["file"].sort().to_list()
