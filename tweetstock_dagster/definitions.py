"""What `workspace.yaml` loads."""

import os
from pathlib import Path

from tweetstock_dagster.lake.location import LAKE_VARIABLE, is_lake
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration.code_location import build_definitions


def _lake() -> Lake:
    """The lake that holds `$DAGSTER_HOME`, unless `$TWEETSTOCK_LAKE` names one."""
    holder = Path(os.environ.get("DAGSTER_HOME", "")).parent
    holds_it = is_lake(holder) and not os.environ.get(LAKE_VARIABLE)
    return Lake.open(holder if holds_it else None)


defs = build_definitions(_lake())
