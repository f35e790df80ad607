"""Tests each signal against each outcome, and corrects for their number."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from threading import Lock

import polars as pl
from threadpoolctl import threadpool_limits

from tweetstock_dagster.evaluation import (
    ACROSS_METHOD,
    ALONG_METHOD,
    NO_EVIDENCE,
    SIGNAL,
    TOO_LITTLE,
)
from tweetstock_dagster.evaluation.bootstrap import holm, sessions_needed
from tweetstock_dagster.evaluation.metrics import Record
from tweetstock_dagster.evaluation.study import figures, hindsight
from tweetstock_dagster.evaluation.study.controls import Controls
from tweetstock_dagster.evaluation.study.grid import ACROSS, Grid
from tweetstock_dagster.evaluation.study.inference import Estimate
from tweetstock_dagster.evaluation.study.plan import Outcome
from tweetstock_dagster.evaluation.study.sample import Sample
from tweetstock_dagster.parallel import THREADS
from tweetstock_dagster.settings.evaluation import EvaluationSettings

DELAYS = (0, 1, 2, 5)


@dataclass
class Study:
    """A record for each signal and outcome, and frames of detail for those with enough data."""

    tests: list[Record] = field(default_factory=list)
    by_session: list[pl.DataFrame] = field(default_factory=list)
    quantiles: list[pl.DataFrame] = field(default_factory=list)
    decay: list[Record] = field(default_factory=list)


class _SharedControls:
    """Prepares controls once for all threads. They are most of the memory, so only two are kept."""

    def __init__(self, grid: Grid) -> None:
        self._lock, self._prepare = Lock(), lru_cache(maxsize=2)(partial(Controls, grid))

    def of(self, outcome: Outcome, sample: Sample) -> Controls:
        with self._lock:
            return self._prepare(outcome.controls, sample.axis)


def study(
    panel: pl.DataFrame, pairs: Sequence[tuple[str, Outcome]], settings: EvaluationSettings
) -> Study:
    """The panel has a row for each ticker and session, with the pairs' columns and controls."""
    grid, found = Grid(panel), Study()
    test = partial(_test, grid, _SharedControls(grid), settings, len(pairs))
    # The pairs that share their controls are tested in a row.
    in_turn = sorted(pairs, key=lambda pair: pair[1].controls)
    with threadpool_limits(1), ThreadPoolExecutor(THREADS) as pool:
        tested = dict(zip(in_turn, pool.map(test, in_turn), strict=True))
    for pair in pairs:
        found.tests += tested[pair].tests
        found.by_session += tested[pair].by_session
        found.quantiles += tested[pair].quantiles
        found.decay += tested[pair].decay
    _judge(found.tests, settings.alpha)
    return found


def _test(
    grid: Grid,
    controls: _SharedControls,
    settings: EvaluationSettings,
    hypotheses: int,
    pair: tuple[str, Outcome],
) -> Study:
    """The study of one pair, as yet without a verdict."""
    signal, outcome = pair
    sample = Sample(grid.matrix(signal), grid.matrix(outcome.name))
    names = {"signal": signal, "outcome": outcome.name}
    record: Record = names | {
        "moment": outcome.moment,
        "tradable": outcome.tradable,
        "method": ACROSS_METHOD if sample.axis == ACROSS else ALONG_METHOD,
        "rows": int(sample.sizes.sum()),
        "sessions": len(sample.sessions),
    }
    if len(sample.sessions) < sessions_needed(outcome.horizon, settings):
        return Study([record])
    estimates = figures.estimates(sample, controls.of(outcome, sample), outcome.horizon)
    record |= _figures(estimates, hindsight.bias(sample, outcome.horizon))
    smallest = estimates["ic"].detectable(settings.alpha / hypotheses)
    # Above 1, not even a perfect correlation would be sure to show.
    record["detectable_ic"] = smallest if smallest <= 1 else None
    columns = {name: pl.lit(value) for name, value in names.items()}
    ics = pl.DataFrame({"session": grid.sessions[sample.sessions], "ic": sample.rank_ic})
    quantiles = figures.quantiles(sample).with_columns(**columns)
    record["turnover"] = figures.outer_turnover(quantiles)
    decay = [names | row for row in _decay(grid, sample, outcome)]
    return Study([record], [ics.with_columns(**columns)], [quantiles], decay)


def _figures(estimates: dict[str, Estimate], bias: float) -> Record:
    """A signal must show as it is and after the controls, so its p-value is the larger of both."""
    plain, controlled = (_beyond(bias, estimates[name]) for name in ("ic", "partial_ic"))
    agree = plain.value * controlled.value > 0
    record: Record = {"p_value": max(plain.p_value, controlled.p_value) if agree else 1.0}
    for name, estimate in estimates.items():
        record |= {name: estimate.value, "t_stat" if name == "ic" else f"{name}_t": estimate.t}
    return record


def _beyond(bias: float, estimate: Estimate) -> Estimate:
    """Without the part that the bias could have made. A bias the other way earns nothing."""
    explained = min(max(bias, min(estimate.value, 0)), max(estimate.value, 0))
    return replace(estimate, value=estimate.value - explained)


def _decay(grid: Grid, sample: Sample, outcome: Outcome) -> Iterator[Record]:
    """The IC against the same outcome some sessions later, if it spans one session."""
    for delay in DELAYS if outcome.horizon == 1 else ():
        later = Sample(sample.x, grid.matrix(outcome.name, ahead=delay)) if delay else sample
        if len(later.sessions):
            estimate = Estimate.of_mean(later.rank_ic, outcome.horizon)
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
