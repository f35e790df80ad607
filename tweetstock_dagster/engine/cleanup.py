"""Deletes the files that no table has needed for the grace period, and old runs' logs."""

import time
from datetime import timedelta

from tweetstock_dagster.engine import stamps
from tweetstock_dagster.lake import dagster_history, spare
from tweetstock_dagster.lake.files import write_text
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.warehouse import publish
from tweetstock_dagster.sources.ledger import staging
from tweetstock_dagster.training import saved

# Logs are trimmed this many at a time, because each trim reads all of Dagster's index.
_SPARE_RUNS = 10
# Its time is that of the last cleanup.
_CLEANED = "state/cleaned"


def keep_tidy(lake: Lake) -> int:
    """Cleans up once in each grace period, so that a lake needs no daemon to stay small."""
    operations, cleaned = lake.settings.operations, lake.root / _CLEANED
    if not cleaned.exists():
        write_text(cleaned, "")
    if time.time() - cleaned.stat().st_mtime > 3600 * operations.keep_versions_hours:
        return clean_up(lake)
    if len(dagster_history.logs(lake.root)) > operations.keep_runs + _SPARE_RUNS:
        return dagster_history.trim(lake.root, operations.keep_runs)
    return 0


def clean_up(lake: Lake) -> int:
    """Returns how many files it deleted. It leaves a damaged table, and all that is the user's."""
    hours = lake.settings.operations.keep_versions_hours
    deleted = sum(_delete_superseded(results, hours) for results in lake.all_results())
    deleted += staging.delete_unlisted(lake, timedelta(hours=hours))
    deleted += saved.delete_unnamed(lake, timedelta(hours=hours))
    deleted += dagster_history.trim(lake.root, lake.settings.operations.keep_runs)
    write_text(lake.root / _CLEANED, "")
    return deleted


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
