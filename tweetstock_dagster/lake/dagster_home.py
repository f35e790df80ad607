"""The folder and settings of the lake's own Dagster instance."""

from pathlib import Path

from tweetstock_dagster.lake.files import write_text

DAGSTER_HOME = "dagster"
DEFAULTS = """\
# This lake's Dagster instance. A `storage:` section here moves it to PostgreSQL.
telemetry:
  enabled: false
python_logs:
  python_log_level: INFO
nux:
  enabled: false
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
concurrency:
  runs:
    max_concurrent_runs: 4
  pools:
    granularity: run
    default_limit: 1
"""


def prepare(root: Path) -> None:
    """Called whenever a lake is opened, because `dagster dev` may be the first to use it."""
    path = root / DAGSTER_HOME / "dagster.yaml"
    if not path.exists():
        write_text(path, DEFAULTS)
