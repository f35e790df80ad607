"""How much of each paper's score is leakage, and what this lake could have detected."""

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.errors import TooLittleData
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.stages.evidence.columns import (
    ACCURACY,
    MCC,
    MODEL,
    ROWS,
    choice,
    count,
    share,
)
from tweetstock_dagster.stages.evidence.inputs import fitting_settings
from tweetstock_dagster.training import dataset

_MAJORITY = share("majority_accuracy", "The training majority's accuracy on the same rows.")
_PUBLISHED = share("published_accuracy", "The published figure, on its authors' own data.")

LEAKAGE_AUDIT = Contract(
    "leakage_audit",
    "One row per paper, protocol and variant. These figures show leaks, and are not results.",
    (
        choice("paper", "Whose method.", ("lstm", "sswn")),
        choice("protocol", "As the paper may be read, or honest.", ("paper", "walk_forward")),
        choice("variant", "The data as it is, or a control.", ("real", "placebo", "no_posts")),
        Column("model", pl.String, "What was fitted.", required=True),
        Column("description", pl.String, "What was done, in a sentence.", required=True),
        count("tickers", "The tickers used."),
        count("rows", "Test rows: subsets in the LSTM paper's protocol, else ticker-sessions."),
        *ACCURACY,
        MCC[0],
        _MAJORITY,
        _PUBLISHED,
    ),
    key=("paper", "protocol", "variant"),
)

PLANTED_SIGNALS = Contract(
    "planted_signals",
    "One row per size of signal planted in the lake's own rows: how often it was found.",
    (
        share("planted_accuracy", "How often the planted score points the right way."),
        MODEL,
        ROWS,
        count("trials", "Seeded plantings."),
        count("detected", "Plantings that got the verdict `skill`."),
        share("accuracy", "The mean walk-forward accuracy."),
        share("auc", "The mean walk-forward AUC."),
    ),
    key=("planted_accuracy",),
)


def compute(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.evaluation.audit import lstm_paper, planted, sswn_paper

    rows = dataset.load(lake)
    studies = (
        ("LSTM paper", LEAKAGE_AUDIT, lstm_paper.study),
        ("SSWN paper", LEAKAGE_AUDIT, sswn_paper.study),
        ("planted signals", PLANTED_SIGNALS, planted.study),
    )
    records: dict[Contract, list[dict[str, object]]] = {LEAKAGE_AUDIT: [], PLANTED_SIGNALS: []}
    skipped = []
    for name, table, study in studies:
        try:
            records[table] += study(lake, rows)
        except TooLittleData as reason:
            skipped.append(f"Left out the {name}. {reason}")
    tables = {table.name: table.from_records(found) for table, found in records.items()}
    return Output(tables, {"note": " ".join(skipped)})


STAGE = Stage(
    name="leakage_audit",
    step=None,
    compute=compute,
    tables=(LEAKAGE_AUDIT, PLANTED_SIGNALS),
    deps=(
        "feature_panel",
        "feed_gaps",
        "labels",
        "price_features",
        "session_tweets",
        "clean_tweets",
    ),
    reads_own_features=True,
    inputs=fitting_settings,
    slow=True,
)
