"""The folder, settings and databases of the lake's own Dagster instance."""

import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from tweetstock_dagster.lake import files

DAGSTER_HOME = "dagster"
_HEADING = "# This lake's Dagster instance. A `storage:` section here moves it to PostgreSQL.\n"
_SECTIONS = {
    "telemetry": "  enabled: false\n",
    "python_logs": "  python_log_level: INFO\n",
    "nux": "  enabled: false\n",
    "compute_logs": (
        "  module: dagster._core.storage.noop_compute_log_manager\n  class: NoOpComputeLogManager\n"
    ),
    "concurrency": (
        "  runs:\n    max_concurrent_runs: 4\n"
        "  pools:\n    granularity: run\n    default_limit: 1\n"
    ),
    "retention": (
        "  schedule:\n    purge_after_days: 30\n"
        "  sensor:\n    purge_after_days: {skipped: 1, success: 30, failure: 30}\n"
    ),
    "instance_class": (
        "  module: tweetstock_dagster.orchestration.internals\n  class: LakeInstance\n"
    ),
}
RUNS, EVENTS = "history/runs.db", "history/runs/index.db"
# Those that every run needs. The others each hold one run's log.
_DATABASES = (RUNS, EVENTS, "schedules/schedules.db")
_AS_LEFT = "as-left.txt"


def prepare(root: Path) -> None:
    """Adds the default sections that `dagster.yaml` lacks, and changes none that it has.

    It is called whenever a lake is opened, because `dagster dev` may be the first to use it.
    """
    path = root / DAGSTER_HOME / "dagster.yaml"
    # A lake that cannot be written can still be read, and Dagster reports a file that is not text.
    with suppress(OSError, UnicodeError):
        text = path.read_text("utf-8-sig") if path.exists() else _HEADING
        present = set(re.findall(r"""^["']?(\w+)["']? *:""", text, re.MULTILINE))
        if present & {"run_queue", "run_coordinator"}:
            present.add("concurrency")  # Dagster refuses two limits on the number of runs.
        added = "".join(f"{k}:\n{lines}" for k, lines in _SECTIONS.items() if k not in present)
        if added and _is_yaml(longer := f"{text.rstrip()}\n{added}"):
            files.write_text(path, longer)


def _is_yaml(text: str) -> bool:
    import yaml

    try:
        return isinstance(yaml.safe_load(text), dict)
    except yaml.YAMLError:
        return False


def damaged(root: Path) -> list[Path]:
    """The instance's databases that SQLite finds damaged. It reads all of each."""
    paths = sorted((root / DAGSTER_HOME).rglob("*.db"))
    return [path for path in paths if not _passes(path, "PRAGMA quick_check")]


def unopenable(root: Path) -> list[Path]:
    """The main databases that are cut short or are no databases at all. This is quick."""
    paths = filter(Path.exists, (root / DAGSTER_HOME / name for name in _DATABASES))
    query = "SELECT 'ok' FROM sqlite_master LIMIT 1"
    return [path for path in paths if not _passes(path, query)]


def set_aside(root: Path, path: Path) -> None:
    """Moves a damaged database away with its journals, so that Dagster makes a new one."""
    for suffix in ("-wal", "-shm", ""):
        files.set_aside(root, Path(f"{path}{suffix}"))


def note_as_left(root: Path) -> None:
    """Remembers the state of the instance's databases, when they agree with the lake."""
    if not is_as_left(root):
        files.write_text(root / DAGSTER_HOME / _AS_LEFT, _state(root))


def is_as_left(root: Path) -> bool:
    """False for an instance that is kept elsewhere, of which nothing is known."""
    home = root / DAGSTER_HOME
    if not ((home / _AS_LEFT).exists() and (home / EVENTS).exists()):
        return False
    return (home / _AS_LEFT).read_bytes() == _state(root).encode()


def _state(root: Path) -> str:
    state = []
    for name in ("dagster.yaml", RUNS, EVENTS, f"{EVENTS}-wal"):
        with suppress(FileNotFoundError):
            file = (root / DAGSTER_HOME / name).stat()
            state.append((name, file.st_size, file.st_mtime_ns))
    return repr(state)


def _passes(path: Path, query: str) -> bool:
    try:
        with closing(sqlite3.connect(path)) as connection:
            return connection.execute(query).fetchall() == [("ok",)]
    except sqlite3.DatabaseError as error:
        # One that is only locked or read-only is not damaged.
        return not error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
