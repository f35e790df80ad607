"""How much of each paper's score is leakage, and what the pipeline could have detected."""

import polars as pl

from tweetstock_dagster.errors import TooLittleData
from tweetstock_dagster.evaluation.audit import lstm_paper, planted, sswn_paper
from tweetstock_dagster.evaluation.metrics import Record, as_table
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.tables.evaluation import LEAKAGE_AUDIT, PLANTED_SIGNALS
from tweetstock_dagster.training import dataset


def audit(lake: Lake) -> tuple[dict[str, pl.DataFrame], list[str]]:
    """The audit's tables, and the reason for each study that had too little data."""
    rows = dataset.load(lake)
    studies = (
        ("LSTM paper", LEAKAGE_AUDIT, lstm_paper.study),
        ("SSWN paper", LEAKAGE_AUDIT, sswn_paper.study),
        ("planted signals", PLANTED_SIGNALS, planted.study),
    )
    records: dict[str, list[Record]] = {LEAKAGE_AUDIT.name: [], PLANTED_SIGNALS.name: []}
    skipped = []
    for name, table, study in studies:
        try:
            records[table.name] += study(lake, rows)
        except TooLittleData as reason:
            skipped.append(f"Left out the {name}. {reason}")
    return {t.name: as_table(t, records[t.name]) for t in (LEAKAGE_AUDIT, PLANTED_SIGNALS)}, skipped
