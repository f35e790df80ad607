"""Runs expectations through Great Expectations. Importing this takes seconds."""

import json
import threading
from collections.abc import Mapping
from functools import cache
from typing import Any

import great_expectations as gx
import numpy as np
import pandas as pd
from great_expectations.core.batch_definition import BatchDefinition
from great_expectations.data_context import EphemeralDataContext
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.execution_engine import pandas_execution_engine
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.validator.v1_validator import Validator

# The context's engine holds one active batch, so threads take turns.
_TURN = threading.Lock()
# By default every batch is hashed for a fingerprint, which nothing here reads.
pandas_execution_engine.HASH_THRESHOLD = 0


def failures(
    columns: Mapping[str, np.ndarray], configurations: tuple[str, ...], detail: str
) -> dict[str, Any]:
    """The result of each expectation that fails, by its column. `detail` is a result format."""
    data = pd.DataFrame(columns, copy=False)
    with _TURN:
        # `Batch.validate` builds this same validator, but loads the batch twice.
        validator = Validator(
            _batch_definition(), {"result_format": detail}, batch_parameters={"dataframe": data}
        )
        outcome = validator.validate_expectation_suite(_suite(configurations))
    for result in outcome.results:
        if not result.success and result.exception_info.get("raised_exception", True):
            raise RuntimeError(f"Great Expectations could not run a check: {result}")
    return {
        result.expectation_config.kwargs["column"]: result.result
        for result in outcome.results
        if result.expectation_config and not result.success
    }


def expectation(configuration: str) -> ExpectationConfiguration:
    return ExpectationConfiguration(**json.loads(configuration))


@cache
def _suite(configurations: tuple[str, ...]) -> gx.ExpectationSuite:
    return gx.ExpectationSuite("tweetstock", expectations=list(map(expectation, configurations)))


def _context() -> EphemeralDataContext:
    """A context in memory: no project folder, no analytics and no progress bars."""
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        analytics_enabled=False,
        progress_bars=ProgressBarsConfig(globally=False),
    )
    return gx.get_context(config, mode="ephemeral")


@cache
def _batch_definition() -> BatchDefinition:
    asset = _context().data_sources.add_pandas("lake").add_dataframe_asset("rows")
    return asset.add_batch_definition_whole_dataframe("rows")
