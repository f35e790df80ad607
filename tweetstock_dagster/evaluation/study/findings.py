"""Tests each signal against each outcome, and corrects for their number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import polars as pl

from tweetstock_dagster.evaluation import NO_EVIDENCE, SIGNAL, TOO_LITTLE
from tweetstock_dagster.evaluation.bootstrap import holm, sessions_needed
from tweetstock_dagster.evaluation.metrics import Record
from tweetstock_dagster.evaluation.study import figures
from tweetstock_dagster.evaluation.study.inference import Estimate
from tweetstock_dagster.evaluation.study.plan import Outcome
from tweetstock_dagster.evaluation.study.sample import Sample
from tweetstock_dagster.settings.evaluation import EvaluationSettings

DELAYS = (1, 2, 5)


@dataclass
class Study:
    """A record for each signal and outcome, and frames of detail for those with enough data."""

    tests: list[Record] = field(default_factory=list)
    by_session: list[pl.DataFrame] = field(default_factory=list)
    quantiles: list[pl.DataFrame] = field(default_factory=list)
    decay: list[Record] = field(default_factory=list)


def study(
    panel: pl.DataFrame, pairs: Sequence[tuple[str, Outcome]], settings: EvaluationSettings
) -> Study:
    """The panel has a row for each ticker and session, with the pairs' columns and controls."""
    panel, found = panel.sort("session", "ticker"), Study()
    controls = cache(partial(figures.prepare_controls, panel))
    for signal, outcome in pairs:
        sample = Sample.of(panel, pl.col(signal), pl.col(outcome.name))
        names = {"signal": signal, "outcome": outcome.name}
        record: Record = names | {
            "moment": outcome.moment,
            "tradable": outcome.tradable,
            "method": "across tickers" if sample.group == "session" else "along time",
            "rows": len(sample.rows),
            "sessions": len(sample.sessions),
        }
        found.tests.append(record)
        if len(sample.sessions) < sessions_needed(outcome.horizon, settings):
            continue
        given = controls(outcome.controls, sample.group)
        record |= _figures(figures.estimates(sample, given, outcome.horizon))
        record["detectable_ic"] = _detectable(sample, outcome, settings.alpha / len(pairs))
        columns = {name: pl.lit(value) for name, value in names.items()}
        ics = pl.DataFrame({"session": sample.sessions, "ic": sample.rank_ic()})
        found.by_session.append(ics.with_columns(**columns))
        found.quantiles.append(figures.quantiles(sample).with_columns(**columns))
        record["turnover"] = figures.outer_turnover(found.quantiles[-1])
        if outcome.horizon == 1:
            found.decay.append(names | {"delay": 0, "ic": record["ic"], "t_stat": record["t_stat"]})
            found.decay += [names | row for row in _decay(panel, signal, outcome)]
    _judge(found.tests, settings.alpha)
    return found


def _figures(estimates: dict[str, Estimate]) -> Record:
    """A signal must show as it is and after the controls, so its p-value is the larger of both."""
    plain, controlled = estimates["ic"], estimates["partial_ic"]
    agree = plain.value * controlled.value > 0
    record: Record = {"p_value": max(plain.p_value, controlled.p_value) if agree else 1.0}
    for name, estimate in estimates.items():
        record |= {name: estimate.value, "t_stat" if name == "ic" else f"{name}_t": estimate.t}
    return record


def _detectable(sample: Sample, outcome: Outcome, alpha: float) -> float | None:
    """None where not even a perfect correlation would be sure to show."""
    smallest = Estimate.of_mean(sample.rank_ic(), outcome.horizon).detectable(alpha)
    return smallest if smallest <= 1 else None


def _decay(panel: pl.DataFrame, signal: str, outcome: Outcome) -> Iterator[Record]:
    for delay in DELAYS:
        sample = Sample.of(panel, pl.col(signal), pl.col(outcome.name).shift(-delay).over("ticker"))
        if len(sample.sessions):
            estimate = Estimate.of_mean(sample.rank_ic(), outcome.horizon)
            yield {"delay": delay, "ic": estimate.value, "t_stat": estimate.t}


def _judge(records: list[Record], alpha: float) -> None:
    p_values = pl.DataFrame(records, {"p_value": pl.Float64})
    corrected = p_values.select(holm("p_value", len(records))).to_series()
    for record, p_holm in zip(records, corrected, strict=True):
        if p_holm is None:
            verdict = TOO_LITTLE
        elif p_holm <= alpha:
            verdict = SIGNAL
        else:
            verdict = NO_EVIDENCE
        record |= {"p_holm": p_holm, "hypotheses": len(records), "verdict": verdict}
