"""What a run prints when it ends."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from tweetstock_dagster.api.running import failing_checks
from tweetstock_dagster.cli.common import as_text, print_table, say

if TYPE_CHECKING:
    import polars as pl

    from tweetstock_dagster.lake.store import Lake


def print_results(lake: Lake, ran: list[str], tell: Callable[[str], None] = say) -> None:
    data = " on synthetic data" if lake.synthetic else ""
    if lake.experiment:
        data += f", experiment {lake.experiment}"
        # It may have taken them ready made.
        ran = [*ran, *(table for table in ("signal_tests", "evaluations") if lake.files(table))]
    if "signal_tests" in ran:
        _print_signals(lake, f"The signal study{data}")
    if "evaluations" in ran:
        _print_verdicts(lake, f"Walk-forward results{data}")
    for line in failing_checks(lake):
        tell(as_text(line))
    if "report" in ran:
        print(f"Report{data}: {lake.results / 'report.html'}")


def _print_signals(lake: Lake, title: str) -> None:
    import polars as pl

    from tweetstock_dagster.evaluation import SIGNAL
    from tweetstock_dagster.experiments import tries

    tests = tries.signal_tests(lake)
    found = tests.filter(verdict=SIGNAL).sort("p_value")
    print(f"{title}: {len(found)} of {len(tests)} tests show a signal. See `tweetstock study`.")
    if not found.is_empty():
        figures = pl.col("ic").round(3), pl.col("t_stat").round(1)
        shown = found.select("signal", "outcome", *figures, "tradable")
        print_table(shown.columns, shown.iter_rows())


def _print_verdicts(lake: Lake, title: str) -> None:
    import polars as pl

    from tweetstock_dagster.experiments import tries

    rows = tries.evaluations(lake)
    targets = lake.settings.models.all_targets
    is_continuous = pl.col("target").is_in(
        [name for name in targets if targets[name].is_continuous]
    )
    _print_scores(rows.remove(is_continuous), ["accuracy", "mcc"], title)
    _print_scores(rows.filter(is_continuous), ["r2", "prices_r2"], f"{title}, continuous targets")
    if lucky := (rows["verdict"] != rows["verdict_alone"]).sum():
        print(
            f"{lucky} would pass alone, but not among the {rows['tries'][0]} tries on these dates."
        )
    stale = rows.drop_nulls("stale_fits").unique("model", maintain_order=True)
    for why, models in stale.group_by("stale_fits", maintain_order=True).agg("model").iter_rows():
        names = ",".join(models)
        print(as_text(f"Stale: {names}. {why} `tweetstock run --models {names}` renews them."))
    for caveat in rows["caveat"].drop_nulls().unique():
        print(caveat)


def _print_scores(rows: pl.DataFrame, scores: list[str], title: str) -> None:
    import polars as pl

    if rows.is_empty():
        return
    shown = rows.select("model", "target", pl.col(scores).round(3), "verdict", "verdict_vs_prices")
    if rows["stale_fits"].count():
        mark = pl.when(pl.col("stale_fits").is_not_null()).then(pl.lit("stale"))
        shown = shown.hstack(rows.select(fits=mark))
    print_table(shown.columns, shown.iter_rows(), title)
