"""Deletes the files that no table has needed for the grace period."""

from datetime import timedelta

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.warehouse import publish
from tweetstock_dagster.sources.ledger import staging
from tweetstock_dagster.training import saved


def clean_up(lake: Lake) -> int:
    """Returns how many superseded table files it deleted."""
    hours, deleted = lake.settings.operations.keep_versions_hours, 0
    publish(lake)
    for folder in lake.root.glob("tables/*"):
        with lake.lock():
            if table := lake.delta(folder.name):
                # `full` also finds what a killed writer left, which no commit names.
                gone = table.vacuum(hours, False, enforce_retention_duration=False, full=True)
                table.create_checkpoint()
                table.cleanup_metadata()
                deleted += len(gone)
    staging.sweep(lake, timedelta(hours=hours))
    saved.sweep(lake, timedelta(hours=hours))
    return deleted
