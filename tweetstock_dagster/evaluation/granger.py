"""The SSWN paper's causality test: do three sessions of sentiment help to explain returns?"""

import numpy as np
import polars as pl
from statsmodels.regression.linear_model import OLS

from tweetstock_dagster.evaluation.metrics import Record
from tweetstock_dagster.lake.columns import KEY, LAGS
from tweetstock_dagster.sentiment.registry import SCORERS
from tweetstock_dagster.settings.evaluation import EvaluationSettings

MIN_SCORED_SESSIONS = 20


def by_ticker(
    panel: pl.DataFrame, outcomes: pl.DataFrame, settings: EvaluationSettings
) -> list[Record]:
    """A test for each ticker and scorer, from `feature_panel`.

    A session with no posts counts as neutral. One when the feed was down is unknown, and drops the
    rows that lag it. statsmodels' own `grangercausalitytests` allows no gaps, so this fits the same
    regression on the panel's lag columns.
    """
    returns = [f"return_1d{lag}" for lag in LAGS]
    known = pl.all_horizontal(
        pl.col("forward_return_1d", *returns, *(f"post_count{lag}" for lag in LAGS)).is_not_null()
    )
    rows = panel.join(outcomes.select(*KEY, "forward_return_1d"), KEY, "left").sort(KEY)
    records = []
    for (ticker,), sessions in rows.group_by("ticker", maintain_order=True):
        usable = sessions.filter(known)
        for scorer in SCORERS:
            scores = usable.select(f"{scorer}_mean{lag}" for lag in LAGS).fill_null(0)
            test = _test(usable["forward_return_1d"], usable.select(returns), scores, settings)
            records.append({"scorer": scorer, "ticker": ticker, "rows": usable.height} | test)
    return records


def _test(
    outcome: pl.Series, returns: pl.DataFrame, scores: pl.DataFrame, settings: EvaluationSettings
) -> Record:
    """Posts come with volatility, which fools the F test; sparse scores fool the robust test."""
    scored = (scores.to_series(-1) != 0).sum()
    if len(outcome) < settings.min_sessions or scored < MIN_SCORED_SESSIONS:
        return {}
    design = np.column_stack([np.ones(len(outcome)), returns.to_numpy(), scores.to_numpy()])
    if np.linalg.matrix_rank(design) < design.shape[1]:
        return {}
    fit = OLS(outcome.to_numpy(), design).fit()
    no_effect = np.eye(design.shape[1])[-len(LAGS) :]
    classic, robust = fit.f_test(no_effect), fit.f_test(no_effect, cov_p=fit.cov_HC3)
    return {
        "f_statistic": float(classic.fvalue),
        "p_value": float(max(classic.pvalue, robust.pvalue)),
    }
