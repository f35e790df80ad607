"""What the model studies share. They run on request."""

from collections.abc import Callable, Iterator

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.errors import TooLittleData
from tweetstock_dagster.lake.contract import Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.stages.models.code import built_in_versions
from tweetstock_dagster.training import dataset


def study(
    compute: Callable[[Lake, Scope], Output | Iterator[Output]],
    tables: tuple[Contract, ...],
    deps: tuple[str, ...],
) -> Stage:
    """With too little data it has no rows, and says why."""

    def attempt(lake: Lake, scope: Scope) -> Output | Iterator[Output]:
        try:
            return compute(lake, scope)
        except TooLittleData as reason:
            return Output({table.name: table.empty() for table in tables}, {"note": str(reason)})

    return Stage(
        name=tables[0].name,
        step=None,
        compute=attempt,
        tables=tables,
        deps=deps,
        reads_own_features="feature_panel" in deps,
        inputs=_inputs,
        slow=True,
    )


def _inputs(lake: Lake) -> object:
    """Without the tuning budget and sweeps, which change no trial's result."""
    models = lake.settings.models.model_dump(exclude={"tuning", "custom", "parameters"})
    code = built_in_versions(lake)
    return code, models, lake.settings.lexicon.learn_until, dataset.glove_identity(lake)
