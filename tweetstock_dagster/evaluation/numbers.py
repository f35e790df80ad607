"""One model's forecasts of a continuous target, beside its rivals on the same rows.

With many tickers, errors are taken within each moment, since the market's move is most of their
noise. With few, they are taken as they are. Either way a session is one observation.
"""

import numpy as np
import polars as pl
from scipy.special import stdtr

from tweetstock_dagster.evaluation import ACROSS_METHOD, ALONG_METHOD, NAIVE, metrics
from tweetstock_dagster.evaluation.bootstrap import DateBootstrap
from tweetstock_dagster.evaluation.comparison import Comparison, period, too_few_sessions
from tweetstock_dagster.evaluation.metrics import Record
from tweetstock_dagster.evaluation.study.inference import Estimate
from tweetstock_dagster.lake.columns import ACROSS_TICKERS
from tweetstock_dagster.settings.evaluation import EvaluationSettings


class Errors:
    """The forecasters' errors on some rows."""

    def __init__(self, rows: pl.DataFrame, horizon: int) -> None:
        self.rows, self.horizon = rows, horizon
        self._moment = metrics.moment_of(rows)
        tickers = rows.group_by(self._moment).len().select(pl.median("len")).item()
        self.method = ACROSS_METHOD if tickers >= ACROSS_TICKERS else ALONG_METHOD
        spread = self._of(pl.lit(rows["outcome"].mean())) ** 2
        self._variance = max(float(self._by_session(spread).mean()), 1e-18)

    def r2(self, name: str) -> float:
        return 1 - float(self._by_session(self._of(pl.col(name)) ** 2).mean()) / self._variance

    def gain(self, rival: str, nested: bool = False) -> Estimate:
        """The model's R² less the rival's.

        A model that nests its rival pays for estimating weights that may be 0. Clark and West
        (2007) give that cost back, which centres the figure on 0 when the weights are.
        """
        ours, theirs = self._of(pl.col("posts")), self._of(pl.col(rival))
        saved = theirs**2 - ours**2
        if nested:
            saved += (theirs - ours) ** 2
        return Estimate.of_mean(self._by_session(saved) / self._variance, self.horizon)

    def _of(self, forecast: pl.Expr) -> pl.Expr:
        error = pl.col("outcome") - forecast
        return error - error.mean().over(self._moment) if self.method == ACROSS_METHOD else error

    def _by_session(self, values: pl.Expr) -> np.ndarray:
        rows = self.rows.select("session", value=values)
        return rows.group_by("session").mean().sort("session")["value"].to_numpy()


def compare(
    rows: pl.DataFrame, horizon: int, settings: EvaluationSettings, nests_twin: bool
) -> Comparison:
    """`rows` come from `with_baselines`, with forecasts in `posts`, `prices` and `swn`.

    Prices alone forecast volume and range far better than any naive baseline. So that `skill`
    is a claim about the posts, the twin is among the rivals that `p_value` has to beat.
    """
    errors = Errors(rows, horizon)
    records = {name: _record(errors, name, settings) for name in ("posts", *NAIVE)}
    summary = records["posts"] | period(rows)
    summary |= {"method": errors.method, "baseline_r2": max(records[n]["r2"] for n in NAIVE)}
    shortfall = too_few_sessions(rows, horizon, settings)
    hurdles = [errors.gain(name, nested=nests_twin and name == "majority") for name in NAIVE]
    for name in ("prices", "swn"):
        if (shared := rows.drop_nulls(name)).is_empty():
            continue
        errors = Errors(shared, horizon)
        records[name] = _record(errors, name, settings)
        if name == "prices":
            summary |= errors.gain(name).interval("r2_gain_vs_prices")
            summary["prices_r2"] = records[name]["r2"]
            if too_few_sessions(shared, horizon, settings) is None:
                test = errors.gain(name, nested=nests_twin)
                summary |= {"t_vs_prices": test.t, "p_value_vs_prices": _p_value(test)}
                summary["p_of_plain_gain"] = _p_value(errors.gain(name))
                hurdles.append(test)
    if shortfall is None:
        summary["p_value"] = max(map(_p_value, hurdles))
    return Comparison(summary, list(records.values()), shortfall)


def reason(row: Record, alpha: float) -> str:
    """The grounds for the verdict, from the finished row of `evaluations`."""
    figures = f"Its R² is {row['r2']:z.3f}, the best naive baseline's {row['baseline_r2']:z.3f}"
    if "prices_r2" in row:
        figures += f", and that of prices alone {row['prices_r2']:z.3f}"
    if row["p_holm"] > alpha:
        return f"{figures}: it does not beat each of them by more than luck explains."
    if row["r2"] < max(row["baseline_r2"], row.get("prices_r2", -np.inf)):
        return f"{figures}: it found something, but its errors are no smaller for it."
    if not is_better_as_it_is(row, alpha):
        return f"{figures}: it may have found something, but luck explains so small a gain."
    return f"{figures}: a larger gain than luck explains."


def is_better_as_it_is(row: Record, alpha: float) -> bool:
    """Whether the gain over the twin is significant with no allowance, and no correction.

    Clark and West's allowance is as large as the model is noisy. With it alone, a lucky tree
    would be credited for a gain that its forecasts do not have.
    """
    return row.get("p_of_plain_gain", 0) <= alpha


def _record(errors: Errors, name: str, settings: EvaluationSettings) -> Record:
    bootstrap = DateBootstrap(errors.rows["session"], errors.horizon, settings)
    rank_ic = metrics.rank_ic(errors.rows, pl.col(name), bootstrap)
    about = {"forecaster": name, "rows": errors.rows.height, "r2": errors.r2(name)}
    return about | bootstrap.estimate("rank_ic", rank_ic, low=-1)


def _p_value(gain: Estimate) -> float:
    """One-sided."""
    return float(stdtr(gain.freedom, -gain.t))
