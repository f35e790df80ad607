"""Verdicts corrected for every try on their dates.

They are worked out when they are read: a later try changes them, and changes no table.
"""

import polars as pl

from tweetstock_dagster.evaluation import NO_EVIDENCE, SIGNAL, SKILL
from tweetstock_dagster.experiments import counting, record
from tweetstock_dagster.lake.store import Lake


def evaluations(lake: Lake) -> pl.DataFrame:
    """The table, with `verdict` and `verdict_vs_prices` corrected for all the `tries`.

    Each has its p-value as `p_tries`, and the verdict of its own run as `verdict_alone`.
    """
    return _of_models(lake, lake.read("evaluations"))


def signal_tests(lake: Lake) -> pl.DataFrame:
    """The table, with the same corrections as `evaluations`."""
    sessions = lake.read("signal_ics", ["session"])["session"]
    return _of_signals(lake, lake.read("signal_tests"), sessions)


def count_forecasts(
    lake: Lake, evaluations: pl.DataFrame, forecasts: pl.DataFrame, origin: str
) -> pl.DataFrame:
    """Records the tests of a user's forecasts, and corrects their verdicts."""
    counting.users_models(lake, evaluations, forecasts, origin)
    return _of_models(lake, evaluations)


def count_signals(
    lake: Lake, tests: pl.DataFrame, values: pl.DataFrame, origin: str
) -> pl.DataFrame:
    """The same for their signals. `values` has a ticker, a session and a column for each."""
    counting.users_signals(lake, tests, values, origin)
    return _of_signals(lake, tests, values["session"])


def _of_models(lake: Lake, rows: pl.DataFrame) -> pl.DataFrame:
    period = rows.select(pl.min("first_session"), pl.max("last_session")).row(0)
    tries = _count(record.on_dates(lake, "model", *period), rows, "model", "target")
    for against in ("", "_vs_prices"):
        rows = _corrected(lake, rows, tries, SKILL, against)
    luck = pl.format(
        "It passes among the {} tests of its own run, but {} were tried on these dates, and luck "
        "explains such a result among so many.",
        "hypotheses",
        "tries",
    )
    is_undone = pl.col("verdict") != pl.col("verdict_alone")
    return rows.with_columns(reason=pl.when(is_undone).then(luck).otherwise("reason"))


def _of_signals(lake: Lake, rows: pl.DataFrame, sessions: pl.Series) -> pl.DataFrame:
    period = sessions.to_frame().select(first=pl.min("session"), last=pl.max("session")).row(0)
    tries = _count(record.on_dates(lake, "signal", *period), rows, "signal", "outcome")
    return _corrected(lake, rows, tries, SIGNAL)


def _count(tried: pl.DataFrame, rows: pl.DataFrame, name: str, target: str) -> int:
    """The tries on record, and the rows that are planned and have never had a test."""
    untested = rows.filter(pl.col("p_value").is_null())
    planned = untested.join(tried, left_on=[name, target], right_on=["name", "target"], how="anti")
    return max(tried["try_id"].n_unique() + len(planned), len(rows))


def _corrected(
    lake: Lake, rows: pl.DataFrame, tries: int, found: str, against: str = ""
) -> pl.DataFrame:
    """Holm's correction, in which the other tries count as hypotheses that failed."""
    from tweetstock_dagster.evaluation.bootstrap import holm

    verdict, p_tries = f"verdict{against}", holm(f"p_value{against}", tries)
    is_luck = (pl.col(verdict) == found) & (p_tries > lake.settings.evaluation.alpha)
    return rows.with_columns(
        pl.when(is_luck).then(pl.lit(NO_EVIDENCE)).otherwise(verdict).alias(verdict),
        pl.col(verdict).alias(f"{verdict}_alone"),
        p_tries.alias(f"p_tries{against}"),
        tries=pl.lit(tries, pl.Int64),
    )
