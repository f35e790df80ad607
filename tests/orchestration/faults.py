"""Ways for a stage to go wrong, each for the length of a `with` block."""

import sys
from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import dagster as dg
import polars as pl

from tweetstock_dagster.engine.catalog import Catalog
from tweetstock_dagster.engine.stage import Output
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake


@contextmanager
def computing(name, fault):
    """`fault` gets the stage's output, and returns another or raises."""
    module = sys.modules[Catalog(Lake.open()).stages[name].module]
    compute = module.STAGE.compute
    faulty = replace(module.STAGE, compute=lambda lake, scope: fault(compute(lake, scope)))
    with patch.object(module, "STAGE", faulty):
        yield


def error(output):
    raise UserError("It broke.")


def repeated_rows(ticker=None):
    def fault(output):
        name, rows = next(iter(output.tables.items()))
        again = rows.filter(ticker=ticker) if ticker else rows
        return Output({**output.tables, name: pl.concat([rows, again.head(1)])})

    return fault


def terminated(instance):
    """What the Terminate button does: it marks the run, and interrupts its process."""

    def fault(output):
        (run,) = instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED]))
        instance.report_run_canceling(run)
        raise KeyboardInterrupt

    return fault
