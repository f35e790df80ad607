"""The signal study: the lake's own, or that of a user's signals."""

from typing import TYPE_CHECKING, Literal, get_args

from tweetstock_dagster.api import Say, frames
from tweetstock_dagster.api.running import update
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.pulse import Pulse

if TYPE_CHECKING:
    import polars as pl

    from tweetstock_dagster.lake.store import Lake

Moment = Literal["close", "pre_open"]
Table = Literal["tests", "ics", "quantiles", "decay"]
type Study = dict[Table, pl.DataFrame]

_KNOWN = {
    "close": "Each row is taken as known at its session's close, and tested on what follows that. "
    "If it was known before the open, give its moment as pre_open.",
    "pre_open": "Each row is taken as known five minutes before its session's open.",
}


def study(
    lake: Lake,
    say: Say,
    given: frames.Given | None,
    moment: Moment | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
) -> Study:
    """The tests, the strongest first, and the tables of detail."""
    from tweetstock_dagster.experiments import tries

    if given is not None:
        found = _of_users(lake, say, given, moment or "close", date_order, decimal)
    elif moment or date_order or decimal:
        raise UserError("--moment, --date-order and --decimal go with signals of your own.")
    else:
        update(lake, say, stages=["signal_tests"])
        found = {table: lake.read(f"signal_{table}") for table in get_args(Table)}
        found["tests"] = tries.signal_tests(lake)
    found["tests"] = found["tests"].sort("p_holm", "p_value", "signal", nulls_last=True)
    return found


def conclusions(tests: pl.DataFrame) -> list[str]:
    from tweetstock_dagster.evaluation import SIGNAL

    found = len(tests.filter(verdict=SIGNAL))
    lines = [f"{found} of {len(tests)} tests show a signal, after controls and Holm's correction."]
    if len(tests) and tests["tries"][0] > len(tests):
        lines.append(f"The verdicts count all {tests['tries'][0]:,} tries on these dates.")
    if "caveat" in tests.columns:
        doubts = tests.select("signal", "caveat").drop_nulls().unique(maintain_order=True)
        lines += [f"Warning, {signal}: {caveat}" for signal, caveat in doubts.rows()]
    return lines


def _of_users(
    lake: Lake,
    say: Say,
    given: frames.Given,
    moment: Moment,
    date_order: str | None,
    decimal: str | None,
) -> Study:
    import polars as pl

    from tweetstock_dagster.evaluation import own_signals
    from tweetstock_dagster.evaluation.study.plan import pairs_of
    from tweetstock_dagster.experiments import tries
    from tweetstock_dagster.stages.evidence import signal_tests

    if moment not in _KNOWN:
        raise UserError(f"There is no moment {moment!r}. Choose from {', '.join(_KNOWN)}.")
    keys, signals, others = own_signals.parse(frames.read(given), date_order, decimal)
    if others:
        say(f"These columns are no signals, and are left out: {', '.join(others)}.")
    update(lake, say, stages=signal_tests.PRICE_TABLES)
    # A signal may have any name, also that of an outcome or a control, so each gets a stand-in.
    names = {f"signal_{place}": name for place, name in enumerate(signals)}
    values = keys.with_columns(**{stand_in: signals[name] for stand_in, name in names.items()})
    panel = _panel(lake, say, values, moment, date_order)
    say(_KNOWN[moment])

    with Pulse(say, "Testing the signals"):
        tables = signal_tests.study_tables(lake, panel, pairs_of(dict.fromkeys(names, moment)))
    tables["signal_tests"] = own_signals.with_caveats(tables["signal_tests"], lake)
    own_name = pl.col("signal").replace(names)
    found = {table: tables[f"signal_{table}"].with_columns(own_name) for table in get_args(Table)}
    # The last bar's session has no outcome after its close, and late posts may still change it.
    last = lake.read("activity", ["session"])["session"].max()
    settled = values.filter(pl.col("session") < last)
    named = settled.select("ticker", "session").hstack(
        [settled[stand_in].alias(name) for stand_in, name in names.items()]
    )
    found["tests"] = tries.count_signals(lake, found["tests"], named, frames.origin(given))
    return found


def _panel(
    lake: Lake, say: Say, values: pl.DataFrame, moment: Moment, date_order: str | None
) -> pl.DataFrame:
    """The values beside the outcomes of every session that they span."""
    import polars as pl

    from tweetstock_dagster.evaluation import own_rows, own_signals
    from tweetstock_dagster.lake.columns import KEY
    from tweetstock_dagster.market import calendar
    from tweetstock_dagster.stages.evidence.signal_tests import load_outcomes

    sessions, bars = lake.read("sessions"), lake.read("activity", KEY)
    own_rows.refuse_late(values, sessions, calendar.zone(lake.settings.market), moment, date_order)
    notes = list(own_signals.left_out(values, bars, sessions["session"]))
    matched = values.join(bars, KEY, "semi")
    if matched.is_empty():
        advice = "Check the tickers and dates, or add prices with `tweetstock ingest PATH`."
        raise UserError(" ".join(["No row has an outcome in the lake.", *notes, advice]))
    for note in notes:
        say(note)
    spanned = load_outcomes(lake).filter(
        pl.col("ticker").is_in(matched["ticker"].unique().implode()),
        pl.col("session").is_between(matched["session"].min(), matched["session"].max()),
    )
    return spanned.join(matched.lazy(), KEY, "left").collect()
