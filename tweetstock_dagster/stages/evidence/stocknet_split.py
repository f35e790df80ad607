"""The models on StockNet's standard split."""

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.contract import Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.stages.evidence.columns import ACCURACY, MCC, MODEL, ROWS, SESSIONS, choice
from tweetstock_dagster.stages.evidence.inputs import fitting_settings
from tweetstock_dagster.stages.models.code import import_model

STOCKNET_SPLIT = Contract(
    "stocknet_split",
    "One row per model and sample on StockNet's standard split, beside the published figures.",
    (
        choice("sample", "With its filter on the size of moves, or not.", ("filtered", "all")),
        MODEL,
        choice("source", "Where the figures come from.", ("measured", "published")),
        ROWS,
        SESSIONS,
        *ACCURACY,
        *MCC,
    ),
    key=("sample", "source", "model"),
)


def compute(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.evaluation.stocknet import standard_split

    for name in lake.settings.models.names:
        import_model(lake, name)
    return Output({"stocknet_split": STOCKNET_SPLIT.from_records(standard_split(lake))})


STAGE = Stage(
    name="stocknet_split",
    step=None,
    compute=compute,
    tables=(STOCKNET_SPLIT,),
    deps=("feature_panel", "feed_gaps", "labels", "training_sets"),
    reads_own_features=True,
    inputs=fitting_settings,
    slow=True,
)
