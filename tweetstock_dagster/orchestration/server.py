"""Dagster's web server and daemon for a lake, on loopback."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from dagster_graphql import DagsterGraphQLClient, DagsterGraphQLClientError

from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.progress import Say
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.explorer import ADDRESS_VARIABLE, HOST
from tweetstock_dagster.lake.dagster_home import DAGSTER_HOME
from tweetstock_dagster.lake.files import write_text
from tweetstock_dagster.lake.location import LAKE_VARIABLE, SETTINGS_FILE
from tweetstock_dagster.lake.sql_models import sql_files
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration import command
from tweetstock_dagster.orchestration.automation import schedules
from tweetstock_dagster.orchestration.instance import LOCATION
from tweetstock_dagster.orchestration.partitions import Partitions

_WORKSPACE = f"""\
load_from:
  - python_module: {{module_name: tweetstock_dagster.definitions, location_name: {LOCATION}}}
"""
# `python -m dagster`, which stops when its input closes, as it does even if this process is killed.
_DAGSTER = """\
import os, runpy, signal, threading
stop = lambda: (os.read(0, 1), os.kill(os.getpid(), signal.SIGTERM))
threading.Thread(target=stop, daemon=True).start()
runpy.run_module("dagster", run_name="__main__")
"""


def serve(lake: Lake, port: int, say: Say, explorer: str) -> int:
    """Runs until it is interrupted, and reloads the definitions when they would differ.

    Each asset's page links to the address of the `explorer`.
    """
    loaded, workspace = _shape(lake), lake.root / DAGSTER_HOME / "workspace.yaml"
    command.show(lake)
    write_text(workspace, _WORKSPACE)
    options = ["-w", str(workspace), "-h", HOST, "-p", str(port), "--log-level", "warning"]
    places = {LAKE_VARIABLE: str(lake.root), "DAGSTER_HOME": str(workspace.parent)}
    server = subprocess.Popen(
        [sys.executable, "-c", _DAGSTER, "dev", *options],
        stdin=subprocess.PIPE,
        env={**os.environ, **places, ADDRESS_VARIABLE: explorer, "PYTHONWARNINGS": "ignore"},
        cwd=workspace.parent,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    fault = ""
    try:
        while True:
            with suppress(subprocess.TimeoutExpired):
                return server.wait(timeout=10)
            try:
                shape, fault = _shape(Lake.open(lake.root)), ""
            except UserError as error:
                if fault != str(error):
                    say(f"No run can start until this is mended: {error}")
                fault = str(error)
                continue
            with suppress(DagsterGraphQLClientError):
                if shape != loaded:
                    DagsterGraphQLClient(HOST, port).reload_repository_location(LOCATION)
                    loaded = shape
    except KeyboardInterrupt:
        return 0
    finally:
        server.terminate()
        server.wait()


def _shape(lake: Lake) -> object:
    """What the definitions are built from.

    It has the files' times, because the UI may be reloaded between a mistake and its mending.
    """
    schedules(lake)  # Refuses a mistyped cron setting, which Dagster would show as a traceback.
    files = [lake.root / SETTINGS_FILE, *(path for _, path in sql_files(lake.root))]
    folders = filter(Path.is_dir, lake.root.glob("dbt_like_sql/**/"))
    times = {path: path.stat().st_ctime_ns for path in (*files, *folders) if path.exists()}
    return Partitions(Planner(lake)).dates, times
