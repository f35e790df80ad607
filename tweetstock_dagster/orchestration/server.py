"""Dagster's web server and daemon for a lake, on loopback."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

from dagster_graphql import DagsterGraphQLClient, DagsterGraphQLClientError

from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.dagster_home import DAGSTER_HOME
from tweetstock_dagster.lake.files import write_text
from tweetstock_dagster.lake.location import LAKE_VARIABLE
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration.automation import schedules
from tweetstock_dagster.orchestration.instance import open_instance
from tweetstock_dagster.orchestration.partitions import Partitions, register_tickers
from tweetstock_dagster.orchestration.progress import Say

HOST = "127.0.0.1"
_LOCATION = "tweetstock"
_WORKSPACE = f"""\
load_from:
  - python_module: {{module_name: tweetstock_dagster.definitions, location_name: {_LOCATION}}}
"""
# `python -m dagster`, which stops when its input closes, as it does even if this process is killed.
_DAGSTER = """\
import os, runpy, signal, threading
stop = lambda: (os.read(0, 1), os.kill(os.getpid(), signal.SIGTERM))
threading.Thread(target=stop, daemon=True).start()
runpy.run_module("dagster", run_name="__main__")
"""


def serve(lake: Lake, port: int, say: Say) -> int:
    """Runs until it is interrupted, and reloads the definitions when they would differ."""
    loaded, workspace = _shape(lake), lake.root / DAGSTER_HOME / "workspace.yaml"
    with open_instance(lake) as instance:
        register_tickers(instance, Planner(lake).tickers)
    write_text(workspace, _WORKSPACE)
    options = ["-w", str(workspace), "-h", HOST, "-p", str(port), "--log-level", "warning"]
    server = subprocess.Popen(
        [sys.executable, "-c", _DAGSTER, "dev", *options],
        stdin=subprocess.PIPE,
        env={**os.environ, LAKE_VARIABLE: str(lake.root), "PYTHONWARNINGS": "ignore"},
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
                    DagsterGraphQLClient(HOST, port).reload_repository_location(_LOCATION)
                    loaded = shape
    except KeyboardInterrupt:
        return 0
    finally:
        server.terminate()
        server.wait()


def _shape(lake: Lake) -> object:
    """What the definitions are built from: settings, dates and code versions."""
    schedules(lake)  # Refuses a mistyped cron setting, which Dagster would show as a traceback.
    planner = Planner(lake)
    versions = {name: planner.version(stage) for name, stage in planner.catalog.stages.items()}
    return lake.settings, Partitions(planner).dates, versions
