"""Trims the run history of the lake's own Dagster instance, and changes no asset's status.

Dagster's own way to delete a run takes its materialisations with it, and leaves its log's file.
"""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from tweetstock_dagster.lake.dagster_home import DAGSTER_HOME, EVENTS, RUNS

# A status rests on a partition's last materialisation, on a later attempt and that attempt's
# run, and on each check's last execution. Events of no run go by the age of the recent runs'.
_TRIM = """
BEGIN IMMEDIATE;
INSERT INTO recent SELECT run_id FROM runs
WHERE status NOT IN ('SUCCESS', 'FAILURE', 'CANCELED')
   OR backfill_id IN (SELECT key FROM bulk_actions WHERE status IN ('REQUESTED', 'CANCELING'));

CREATE TEMP TABLE needed AS
SELECT max(id) AS id FROM event_logs
WHERE dagster_event_type = 'ASSET_MATERIALIZATION' GROUP BY asset_key, partition
UNION
SELECT max(id) FROM event_logs
WHERE dagster_event_type IN ('ASSET_MATERIALIZATION', 'ASSET_MATERIALIZATION_PLANNED')
GROUP BY asset_key, partition;

DELETE FROM event_logs
WHERE id < (SELECT id FROM horizon) AND run_id NOT IN recent AND id NOT IN needed;
DELETE FROM asset_event_tags WHERE event_id NOT IN (SELECT id FROM event_logs);
DELETE FROM asset_check_executions
WHERE run_id NOT IN recent AND id NOT IN (
    SELECT max(id) FROM asset_check_executions GROUP BY asset_key, check_name, partition
);

DELETE FROM runs
WHERE run_id NOT IN recent
  AND run_id NOT IN (SELECT run_id FROM event_logs)
  AND run_id NOT IN (SELECT run_id FROM asset_check_executions);
DELETE FROM run_tags WHERE run_id NOT IN (SELECT run_id FROM runs);
COMMIT;
"""


def logs(root: Path) -> list[Path]:
    """Each run's log is a database of its own."""
    index = root / DAGSTER_HOME / EVENTS
    return [path for path in index.parent.glob("*.db") if path != index]


def trim(root: Path, keep_runs: int) -> int:
    """Deletes the logs of all finished runs but the last few, and counts them."""
    index, runs = (root / DAGSTER_HOME / name for name in (EVENTS, RUNS))
    # Listed first, so that the log of a run that starts meanwhile is not among them.
    found, recent = logs(root), None
    if len(found) <= keep_runs or not (index.exists() and runs.exists()):
        return 0
    # A busy database is trimmed next time, and a damaged one is for `verify`.
    with (
        suppress(sqlite3.DatabaseError),
        closing(sqlite3.connect(index, isolation_level=None)) as db,
    ):
        db.execute("ATTACH ? AS history", [str(runs)])
        last = "SELECT run_id FROM runs ORDER BY id DESC LIMIT ?"
        db.execute(f"CREATE TEMP TABLE recent AS {last}", [keep_runs])
        first = "SELECT min(id) AS id FROM event_logs WHERE run_id IN recent"
        db.execute(f"CREATE TEMP TABLE horizon AS {first}")
        db.executescript(_TRIM)
        recent = {run_id for (run_id,) in db.execute("SELECT run_id FROM recent")}
        _shrink(db)
    old = [path for path in found if recent and path.stem not in recent]
    for path in old:
        for suffix in ("", "-wal", "-shm"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
    return len(old)


def _shrink(db: sqlite3.Connection) -> None:
    """Later runs fill the room that a trim leaves, unless years were trimmed at once."""
    free, pages = (
        db.execute(f"PRAGMA {name}_count").fetchone()[0] for name in ("freelist", "page")
    )
    if free > pages / 2:
        db.execute("VACUUM")
