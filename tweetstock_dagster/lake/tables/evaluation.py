"""The evidence: verdicts, the two studies, backtests and the audit."""

import polars as pl

from tweetstock_dagster.lake.contract import SESSION, TICKER, Column, Contract
from tweetstock_dagster.lake.tables.features import SCORERS

SKILL, NO_EVIDENCE, TOO_LITTLE = VERDICTS = ("skill", "no evidence", "too little data")
NAIVE = ("majority", "base_rate", "persistence")
STRATEGIES = ("long_flat", "long_short", "buy_and_hold")
# Not "ALL", which is Allstate.
ALL_TICKERS = "(all)"


def _choice(name: str, description: str, values: tuple[str, ...]) -> Column:
    return Column(name, pl.String, description, required=True, values=values)


def _count(name: str, description: str) -> Column:
    return Column(name, pl.Int64, description, low=0)


def _share(name: str, description: str) -> Column:
    return Column(name, pl.Float64, description, low=0, high=1)


def _estimate(name: str, description: str, low: float = 0) -> tuple[Column, ...]:
    """A figure and the ends of its interval."""
    return (
        Column(name, pl.Float64, description, low=low, high=1),
        Column(f"{name}_low", pl.Float64, "The lower end of its 95% interval.", low=low, high=1),
        Column(f"{name}_high", pl.Float64, "The upper end of its 95% interval.", low=low, high=1),
    )


_MODEL = Column("model", pl.String, "The model's name.", required=True)
_TARGET = Column("target", pl.String, "What is forecast.", required=True)
_SCORER = _choice("scorer", "Which score.", SCORERS)
_STRATEGY = _choice("strategy", "How forecasts become positions.", STRATEGIES)
_ROWS = _count("rows", "Ticker-sessions tested.")
_SESSIONS = _count("sessions", "Distinct sessions tested.")
_PERIOD = (
    Column("first_session", pl.Date, "The first session tested."),
    Column("last_session", pl.Date, "The last session tested."),
)
_ACCURACY = _estimate("accuracy", "The share of right calls; 0.5 or more calls a rise.")
_MCC = _estimate("mcc", "Matthews' correlation of calls with outcomes.", -1)
_METRICS = (
    *_ACCURACY,
    *_MCC,
    *_estimate("auc", "The area under the ROC curve."),
    *_estimate("f1", "The F1 score of the calls of a rise."),
    *_estimate("brier", "The mean squared error of the probabilities; lower is better."),
    *_estimate(
        "rank_ic",
        "The mean over sessions of the rank correlation, across three or more tickers, of the "
        "probability with the return (with the outcome, for volume and range).",
        -1,
    ),
)

EVALUATIONS = Contract(
    "evaluations",
    "One row per model and target: its walk-forward results and verdicts.",
    (
        _MODEL,
        _TARGET,
        _choice("verdict", "Whether it beats every naive baseline.", VERDICTS),
        _choice("verdict_vs_prices", "Whether it beats its price-only twin.", VERDICTS),
        Column("reason", pl.String, "The grounds for `verdict`, in a sentence.", required=True),
        _ROWS,
        _SESSIONS,
        *_PERIOD,
        _share("up_share", "The share of outcomes that are 1."),
        *_METRICS,
        _share("baseline_accuracy", "The highest accuracy among the naive baselines."),
        _share("baseline_auc", "The highest AUC among the naive baselines."),
        *_estimate("auc_gain", "`auc` less `baseline_auc`.", -1),
        _share("p_value", "One-sided: a higher AUC than every baseline, and within tickers."),
        _share("p_holm", "`p_value` after Holm's correction."),
        _share("detectable_gain", "The smallest true `auc_gain` found significant 4 times in 5."),
        _share("prices_accuracy", "The accuracy of the same model on prices alone."),
        _share("prices_auc", "The AUC of the same model on prices alone."),
        *_estimate("auc_gain_vs_prices", "`auc` less `prices_auc`: what posts add.", -1),
        _share("p_value_vs_prices", "One-sided: a higher AUC than the twin, and within tickers."),
        _share("p_holm_vs_prices", "`p_value_vs_prices` after Holm's correction."),
        _count("hypotheses", "The models and targets that Holm's correction covers."),
    ),
    key=("model", "target"),
)

FORECAST_METRICS = Contract(
    "forecast_metrics",
    "One row per model, target and forecaster: the model beside its rivals, on the same rows.",
    (
        _MODEL,
        _TARGET,
        _choice(
            "forecaster",
            "The model proper (`posts`), its price-only twin, its SWN variant, or a baseline.",
            ("posts", "prices", "swn", *NAIVE),
        ),
        _ROWS,
        *_METRICS,
        *_estimate("precision", "The share of calls of a rise that were right."),
        *_estimate("recall", "The share of rises that were called."),
        _count("true_up", "Rises that were called."),
        _count("false_up", "Calls of a rise that were wrong."),
        _count("false_down", "Rises that were missed."),
        _count("true_down", "Calls of no rise that were right."),
    ),
    key=("model", "target", "forecaster"),
)

TICKER_METRICS = Contract(
    "ticker_metrics",
    "One row per model, target and ticker. Descriptive: among many tickers, some are lucky.",
    (
        _MODEL,
        _TARGET,
        TICKER,
        _ROWS,
        _ACCURACY[0],
        _MCC[0],
        _share("base_rate_accuracy", "The accuracy of the ticker's own base rate."),
    ),
    key=("model", "target", "ticker"),
)

ROC_CURVES = Contract(
    "roc_curves",
    "One row per model, target and point on its walk-forward ROC curve.",
    (
        _MODEL,
        _TARGET,
        _share("false_positive_rate", "From 0 to 1, in steps of 0.02."),
        _share("true_positive_rate", "The share of rises called at that rate."),
    ),
    key=("model", "target", "false_positive_rate"),
)

CORRELATIONS = Contract(
    "correlations",
    "One row per scorer, weighting, ticker and delay: daily sentiment against direction.",
    (
        _SCORER,
        _choice(
            "weighting",
            "How a session's posts are averaged. `supplied_reposts` uses the export's counts, "
            "which were read after the cutoff, and appears only if the export has some.",
            ("plain", "reposts", "supplied_reposts"),
        ),
        Column("ticker", pl.String, f"The symbol, or `{ALL_TICKERS}` for all pooled.", True),
        Column("delay", pl.Int64, "Sessions ahead. 0 is the same day: no forecast.", True, 0, 7),
        _count("rows", "Ticker-sessions with posts and a known direction."),
        *_estimate("correlation", "The point-biserial correlation.", -1),
        _share("p_value", "Two-sided, allowing for overlapping horizons; null on too few rows."),
        _share("p_holm", "After Holm's correction over the pooled rows, or over all the others."),
        _share("normality_p", "Shapiro-Wilk on the daily scores: under 0.05, they are not normal."),
    ),
    key=("scorer", "weighting", "ticker", "delay"),
)

GRANGER_TESTS = Contract(
    "granger_tests",
    "One row per scorer and ticker: whether three sessions of sentiment help three of returns "
    "to explain the next return.",
    (
        _SCORER,
        TICKER,
        _count("rows", "Sessions in the regression."),
        Column("f_statistic", pl.Float64, "Granger's F statistic.", low=0),
        _share("p_value", "The larger of the F test's and the heteroskedasticity-robust test's."),
        _share("p_holm", "`p_value` after Holm's correction over the table."),
        _choice("verdict", "The result.", ("significant", NO_EVIDENCE, TOO_LITTLE)),
    ),
    key=("scorer", "ticker"),
)

BACKTESTS = Contract(
    "backtests",
    "One row per model, direction target and strategy: walk-forward results after costs.",
    (
        _MODEL,
        _TARGET,
        _STRATEGY,
        _SESSIONS,
        *_PERIOD,
        Column("cost_bps", pl.Float64, "The cost of a trade, in basis points of its size.", low=0),
        Column("total_return", pl.Float64, "The compound return.", low=-1),
        Column("annual_return", pl.Float64, "The mean return times 252 sessions."),
        Column("sharpe", pl.Float64, "The annualised Sharpe ratio, with no risk-free rate."),
        _share("max_drawdown", "The deepest fall from a peak, as a share of it."),
        Column("turnover", pl.Float64, "The mean share of capital traded in a session.", low=0),
    ),
    key=("model", "target", "strategy"),
)

BACKTEST_EQUITY = Contract(
    "backtest_equity",
    "One row per backtest and session of forecast; its return runs from the next open.",
    (
        _MODEL,
        _TARGET,
        _STRATEGY,
        SESSION,
        Column("turnover", pl.Float64, "The share of capital traded.", required=True, low=0),
        Column("gross_return", pl.Float64, "The return before costs.", required=True),
        Column("net_return", pl.Float64, "The return after costs.", required=True),
        Column("equity", pl.Float64, "What 1 has grown to.", required=True, low=0),
        _share("drawdown", "The fall from the peak so far, as a share of it."),
    ),
    key=("model", "target", "strategy", "session"),
)

BACKTEST_POSITIONS = Contract(
    "backtest_positions",
    "One row per model, direction target, ticker and session: the share of capital that each "
    "strategy takes at the next open. A short is negative.",
    (
        _MODEL,
        _TARGET,
        TICKER,
        SESSION,
        *(Column(name, pl.Float64, f"The position of {name}.", True, -1, 1) for name in STRATEGIES),
    ),
    key=("model", "target", "ticker", "session"),
)

_MAJORITY = _share("majority_accuracy", "The training majority's accuracy on the same rows.")
_PUBLISHED = _share("published_accuracy", "The published figure, on its authors' own data.")

LEAKAGE_AUDIT = Contract(
    "leakage_audit",
    "One row per paper, protocol and variant. These figures show leaks, and are not results.",
    (
        _choice("paper", "Whose method.", ("lstm", "sswn")),
        _choice("protocol", "As the paper may be read, or honest.", ("paper", "walk_forward")),
        _choice("variant", "The data as it is, or a control.", ("real", "placebo", "no_posts")),
        Column("model", pl.String, "What was fitted.", required=True),
        Column("description", pl.String, "What was done, in a sentence.", required=True),
        _count("tickers", "The tickers used."),
        _count("rows", "Test rows: subsets in the LSTM paper's protocol, else ticker-sessions."),
        *_ACCURACY,
        _MCC[0],
        _MAJORITY,
        _PUBLISHED,
    ),
    key=("paper", "protocol", "variant"),
)

PLANTED_SIGNALS = Contract(
    "planted_signals",
    "One row per size of signal planted in the lake's own rows: how often it was found.",
    (
        _share("planted_accuracy", "How often the planted score points the right way."),
        _MODEL,
        _ROWS,
        _count("trials", "Seeded plantings."),
        _count("detected", "Plantings that got the verdict `skill`."),
        _share("accuracy", "The mean walk-forward accuracy."),
        _share("auc", "The mean walk-forward AUC."),
    ),
    key=("planted_accuracy",),
)

STOCKNET_SPLIT = Contract(
    "stocknet_split",
    "One row per model and sample on StockNet's standard split, beside the published figures.",
    (
        _choice("sample", "With its filter on the size of moves, or not.", ("filtered", "all")),
        _MODEL,
        _choice("source", "Where the figures come from.", ("measured", "published")),
        _ROWS,
        _SESSIONS,
        *_ACCURACY,
        *_MCC,
    ),
    key=("sample", "source", "model"),
)
