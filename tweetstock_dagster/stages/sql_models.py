"""A stage for each SQL model, shipped or the user's."""

from collections.abc import Iterator
from functools import partial

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.sql_models import Query, check_reads, load_queries
from tweetstock_dagster.lake.store import Lake


def stages(lake: Lake) -> Iterator[Stage]:
    queries = load_queries(lake.root)
    check_reads(queries, lake.settings.scorers.all_tables)
    models = {query.name: query for query in queries if not query.is_test}
    tests: dict[str, list[Query]] = {name: [] for name in models}
    for test in (query for query in queries if query.is_test):
        tested = next((name for name in test.reads if name in models), None)
        if tested is None:
            raise UserError(f"{test.path} tests no model. Name one with {{{{ ref('model') }}}}.")
        tests[tested].append(test)
    for name, model in models.items():
        reads = (*model.reads, *(t for test in tests[name] for t in test.reads if t != name))
        if model.window:
            reads += ("sessions",)
        yield Stage(
            name=name,
            step="features",
            compute=partial(_run_model, model, tests[name]),
            tables=(model.contract,),
            deps=tuple(dict.fromkeys(reads)),
            inputs=partial(_sql_inputs, (model, *tests[name])),
            tests=tuple(test.name for test in tests[name]),
        )


def _sql_inputs(queries: tuple[Query, ...], lake: Lake) -> object:
    """The SQL, and the state of the files and tables that it reads and that no stage makes."""
    reads = {name for query in queries for name in query.reads}
    state: list[object] = [
        lake.version(t) for t in ("ingested_files", "rejected_rows") if t in reads
    ]
    state += [file for query in queries for file in query.files()]
    if "quality_results" in reads:
        # Its version moves with every check, this model's own too.
        state += sorted(lake.read("quality_results").remove("passed")["detail"])
    return [(query.sql, query.window) for query in queries], state


def _run_model(model: Query, tests: list[Query], lake: Lake, scope: Scope) -> Iterator[Output]:
    from tweetstock_dagster.engine import incremental

    return incremental.run(lake, model, tests)
