"""Deletes the files that no table has needed for the grace period."""

from datetime import timedelta

from tweetstock_dagster.engine import stamps
from tweetstock_dagster.lake import spare
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.warehouse import publish
from tweetstock_dagster.sources.ledger import staging
from tweetstock_dagster.training import saved


def clean_up(lake: Lake) -> int:
    """Returns how many files it deleted. It leaves a damaged table, and all that is the user's."""
    hours = lake.settings.operations.keep_versions_hours
    deleted = sum(_delete_superseded(results, hours) for results in lake.all_results())
    deleted += staging.delete_unlisted(lake, timedelta(hours=hours))
    return deleted + saved.delete_unnamed(lake, timedelta(hours=hours))


def _delete_superseded(lake: Lake, hours: int) -> int:
    deleted = 0
    publish(lake)
    for table in (folder.name for folder in lake.results.glob("tables/*")):
        is_ours = table in contracts() or stamps.path(lake, table).exists()
        with lake.lock():
            if is_ours and lake.version(table) is not None and not lake.fault(table):
                deleted += lake.folder(table).delete_superseded(hours)
                if table in contracts() and contracts()[table].is_record:
                    spare.renew(lake.home(table), table)
    return deleted
