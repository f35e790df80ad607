"""The signal study: what the posts do tell, and what they do not."""

from collections.abc import Sequence

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.evaluation import METHODS, NO_EVIDENCE, SIGNAL, TOO_LITTLE
from tweetstock_dagster.evaluation.study.plan import (
    LAGGED,
    PAIRS,
    PRICE_CONTROLS,
    SIGNALS,
    Outcome,
    pairs_of,
)
from tweetstock_dagster.experiments import counting
from tweetstock_dagster.lake.columns import KEY, LAG_SESSIONS, SESSION
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.symbols import parse_ticker
from tweetstock_dagster.stages.evidence.columns import ROWS, SESSIONS, choice, count, share
from tweetstock_dagster.stages.sentiment import custom_scorers
from tweetstock_dagster.training import dataset

PAIR = (
    Column("signal", pl.String, "A feature of the posts.", required=True),
    Column("outcome", pl.String, "What follows the signal's moment.", required=True),
)
IC = Column("ic", pl.Float64, "The mean rank correlation of the signal with the outcome.")
T_STAT = Column("t_stat", pl.Float64, "Its t, with a session counted as one observation.")
TURNOVER = share("turnover", "The share of a quantile's tickers that were not in it a session ago.")
# What `load_outcomes` reads.
PRICE_TABLES = ("stg_prices", "price_features", "activity", "labels")

SIGNAL_TESTS = Contract(
    "signal_tests",
    "One row per signal and outcome: whether the one tells of the other, with no model in between.",
    (
        *PAIR,
        choice(
            "verdict",
            "`signal` needs both `ic` and `partial_ic` to pass Holm's correction, with one sign.",
            (SIGNAL, NO_EVIDENCE, TOO_LITTLE),
        ),
        choice("moment", "When the signal is known.", ("close", "pre_open")),
        Column("tradable", pl.Boolean, "Whether a position taken then earns the outcome.", True),
        choice("method", "What is ranked against what.", METHODS),
        ROWS,
        SESSIONS,
        IC,
        T_STAT,
        Column("partial_ic", pl.Float64, "`ic` after the controls: prices, volume and sectors."),
        Column("partial_ic_t", pl.Float64, "Its t."),
        Column("effect", pl.Float64, "The outcome's change per standard deviation of the signal."),
        Column("effect_t", pl.Float64, "Its t."),
        Column("partial_effect", pl.Float64, "`effect` after the controls."),
        Column("partial_effect_t", pl.Float64, "Its t."),
        share("turnover", "That of the lowest and highest rows of `signal_quantiles`."),
        share("p_value", "Two-sided: the larger of those of `ic` and `partial_ic`."),
        share("p_holm", "`p_value` after Holm's correction over the table."),
        share("detectable_ic", "The smallest true `ic` that passes the correction 4 times in 5."),
        count("hypotheses", "The rows that Holm's correction covers."),
    ),
    key=("signal", "outcome"),
)

SIGNAL_ICS = Contract(
    "signal_ics",
    "One row per signal, outcome and session.",
    (
        *PAIR,
        SESSION,
        Column("ic", pl.Float64, "Spearman's correlation; along time, the session's part in it."),
    ),
    key=("signal", "outcome", "session"),
)

SIGNAL_QUANTILES = Contract(
    "signal_quantiles",
    "One row per signal, outcome and fifth of the signal. Equal values share a fifth.",
    (
        *PAIR,
        Column("quantile", pl.Int64, "From 1, the lowest.", required=True, low=1, high=5),
        ROWS,
        Column("mean_outcome", pl.Float64, "Less the mean of those that it is ranked against."),
        TURNOVER,
    ),
    key=("signal", "outcome", "quantile"),
)

SIGNAL_DECAY = Contract(
    "signal_decay",
    "One row per signal, one-session outcome and delay: how the signal fades. Descriptive.",
    (
        *PAIR,
        Column("delay", pl.Int64, "The outcome is this many sessions later.", True),
        IC,
        T_STAT,
    ),
    key=("signal", "outcome", "delay"),
)

ATTENTION_EVENTS = Contract(
    "attention_events",
    "One row per measure and offset from a spike in a ticker's attention. Descriptive.",
    (
        Column("measure", pl.String, "A column of `price_features` or `activity`.", required=True),
        Column("offset", pl.Int64, "Sessions after the spike's; 0 or less is no forecast.", True),
        count("events", "Spikes."),
        Column("excess", pl.Float64, "The mean, less that of other tickers or, with few, days."),
        T_STAT,
    ),
    key=("measure", "offset"),
)


def load_outcomes(lake: Lake) -> pl.LazyFrame:
    """Each ticker and session, with its outcomes and controls. It needs prices, and no posts."""
    prices = lake.scan("price_features").select(*KEY, "return_1d", "diff_5d")
    bars = lake.scan("activity").join(prices, KEY).with_columns(abs_gap=pl.col("gap").abs())
    # Every session has a row, so that a shift by one row is a shift by one session.
    bars = lake.scan("stg_prices").select(KEY).join(bars, KEY, "left").sort(KEY)
    bars = bars.with_columns(
        pl.col(LAGGED).shift(lag).over("ticker").name.suffix(f"_lag{lag}") for lag in LAG_SESSIONS
    ).with_columns(
        pl.col(PRICE_CONTROLS).shift().over("ticker").name.prefix("last_"),
        next_volume=pl.col("day_volume").shift(-1).over("ticker"),
        next_range=pl.col("day_range").shift(-1).over("ticker"),
    )
    if sectors := {parse_ticker(t): name for t, name in lake.settings.market.sectors.items()}:
        bars = bars.with_columns(sector=pl.col("ticker").replace_strict(sectors, default=""))
    return bars.join(lake.scan("labels").select(*KEY, "^forward_return_.*$"), KEY, "left")


def load_panel(lake: Lake) -> pl.DataFrame:
    """Each ticker and session of the feed, with its signals, outcomes and controls."""
    at_close = [name for name, moment in SIGNALS.items() if moment == "close"]
    panel = (
        lake.scan("feature_panel")
        .select(*KEY, "post_count", *at_close)
        .join(lake.scan("overnight_sentiment"), KEY)
        .join(load_outcomes(lake), KEY)
    )
    # A session with no feed keeps its row, and says nothing.
    has_feed = ~dataset.in_gap(lake)
    return panel.with_columns(pl.when(has_feed).then(pl.col("post_count", *SIGNALS))).collect()


def study_tables(
    lake: Lake, panel: pl.DataFrame, pairs: Sequence[tuple[str, Outcome]]
) -> dict[str, pl.DataFrame]:
    from tweetstock_dagster.evaluation.study.findings import study

    found = study(panel, pairs, lake.settings.evaluation)
    return {
        "signal_tests": SIGNAL_TESTS.from_records(found.tests),
        "signal_ics": SIGNAL_ICS.concat(found.by_session),
        "signal_quantiles": SIGNAL_QUANTILES.concat(found.quantiles),
        "signal_decay": SIGNAL_DECAY.from_records(found.decay),
    }


def compute(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.evaluation.study.events import around_spikes

    panel, pairs = load_panel(lake), PAIRS
    for name in custom_scorers.up_to_date(lake):
        panel = _with_scorer(lake, panel, name)
        pairs += pairs_of({f"{name}_mean": "close", f"overnight_{name}": "pre_open"})
    tables = study_tables(lake, panel, pairs)
    tables["attention_events"] = ATTENTION_EVENTS.from_records(list(around_spikes(panel)))
    counting.lakes_signals(lake, tables["signal_tests"], tables["signal_ics"])
    return Output(tables, {"signals": len(tables["signal_tests"].filter(verdict=SIGNAL))})


def _with_scorer(lake: Lake, panel: pl.DataFrame, name: str) -> pl.DataFrame:
    """The user's scorer says nothing wherever SSWN says nothing, as when the feed was down."""
    beside = {f"{name}_mean": "sswn_mean", f"overnight_{name}": "overnight_sswn"}
    scores = lake.read(f"{name}_sentiment", [*KEY, *beside])
    return panel.join(scores, KEY, "left").with_columns(
        pl.when(pl.col(ours).is_not_null()).then(theirs) for theirs, ours in beside.items()
    )


def _inputs(lake: Lake) -> object:
    evaluation = lake.settings.evaluation
    scorers = custom_scorers.up_to_date(lake)
    return evaluation.alpha, evaluation.min_sessions, lake.settings.market.sectors, scorers


STAGE = Stage(
    name="signal_tests",
    step="report",
    compute=compute,
    tables=(SIGNAL_TESTS, SIGNAL_ICS, SIGNAL_QUANTILES, SIGNAL_DECAY, ATTENTION_EVENTS),
    deps=("feature_panel", "feed_gaps", "overnight_sentiment", *PRICE_TABLES),
    reads_own_scorers=True,
    inputs=_inputs,
)
