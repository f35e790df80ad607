"""Puts the report together."""

from collections.abc import Mapping, Sequence

from tweetstock_dagster.experiments import tries
from tweetstock_dagster.lake.columns import ALL_TICKERS
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.report import RESULT_TABLES
from tweetstock_dagster.report.environment import templates_for
from tweetstock_dagster.report.figures import canvas, forecasts, posts, signals, studies
from tweetstock_dagster.report.queries.coverage import Coverage
from tweetstock_dagster.report.queries.forecasts import Forecasts
from tweetstock_dagster.report.queries.live import Live
from tweetstock_dagster.report.queries.provenance import Provenance
from tweetstock_dagster.report.queries.sentiment import Sentiment
from tweetstock_dagster.report.queries.signals import Signals
from tweetstock_dagster.report.queries.studies import Studies
from tweetstock_dagster.report.queries.verdicts import Verdicts
from tweetstock_dagster.sentiment.registry import SCORERS
from tweetstock_dagster.settings.targets import DIRECTIONS


def render(
    lake: Lake, outdated: Mapping[str, Sequence[str]] | None = None, unfinished: Sequence[str] = ()
) -> str:
    """The whole page.

    `outdated` has the slow stages' tables that predate their inputs, with their models.
    `unfinished` names the other stages that are out of date.
    """
    tables = {name: lake.read(name) for name in RESULT_TABLES}
    tables |= {"evaluations": tries.evaluations(lake), "signal_tests": tries.signal_tests(lake)}
    coverage = Coverage(lake)
    templates = templates_for(lake)
    templates.globals |= {
        "outdated": outdated or {},
        "unfinished": unfinished,
        "scorers": tuple(SCORERS),
        "directions": DIRECTIONS,
        "all_tickers": ALL_TICKERS,
        "tables": tables,
        "verdicts": Verdicts(tables["evaluations"]),
        "signals": Signals(tables["signal_tests"]),
        "coverage": coverage,
        "sentiment": Sentiment(lake, coverage.tickers["ticker"].to_list()),
        "forecasts": Forecasts(lake),
        "live": Live.of(lake, tables["evaluations"]),
        "studies": Studies(tables),
        "provenance": Provenance(lake),
        "draw": {"forecasts": forecasts, "posts": posts, "signals": signals, "studies": studies},
    }
    with canvas.style():
        return templates.get_template("report.html").render()
