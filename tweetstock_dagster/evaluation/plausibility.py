"""Results that are too good to be true of returns, which anyone could have traded on."""

import polars as pl

from tweetstock_dagster.evaluation import SIGNAL
from tweetstock_dagster.evaluation.metrics import PLAUSIBLE_AUC
from tweetstock_dagster.evaluation.study.plan import OUTCOMES
from tweetstock_dagster.settings.targets import BY_NAME

# Good stock signals have a rank IC of 0.02 to 0.05.
PLAUSIBLE_IC = 0.1
# The demo's planted signals are far stronger than real ones.
_SYNTHETIC_IC, _SYNTHETIC_AUC = 0.5, 0.9
_RETURNS = [
    *(outcome.name for outcome in OUTCOMES if outcome.tradable),
    *(name for name, target in BY_NAME.items() if target.is_direction),
]
LEAK = "On real prices, so high a score is usually a leak. Check what each row could see."


def signal_leaks(synthetic: bool) -> pl.Expr:
    """For rows of `signal_tests`: the IC is two standard errors beyond what is plausible."""
    surely = pl.col("ic").abs() * (1 - 2 / pl.col("t_stat").abs())
    is_high = surely > (_SYNTHETIC_IC if synthetic else PLAUSIBLE_IC)
    return pl.col("tradable") & (pl.col("verdict") == SIGNAL) & is_high


def forecast_leaks(synthetic: bool) -> pl.Expr:
    """For rows of `evaluations`. Volume and range are easy to forecast, and are never marked."""
    auc, ic = (_SYNTHETIC_AUC, _SYNTHETIC_IC) if synthetic else (PLAUSIBLE_AUC, PLAUSIBLE_IC)
    is_high = (pl.col("auc_low") > auc) | (pl.col("rank_ic_low") > ic)
    return pl.col("target").is_in(_RETURNS) & is_high
