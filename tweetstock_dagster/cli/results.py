"""What a run prints when it ends."""

from typing import TYPE_CHECKING

from tweetstock_dagster.cli.common import print_table

if TYPE_CHECKING:
    from tweetstock_dagster.lake.store import Lake


def print_results(lake: "Lake", ran: list[str]) -> None:
    data = " on synthetic data" if lake.synthetic else ""
    if "evaluations" in ran:
        columns = ["model", "target", "accuracy", "mcc", "verdict", "verdict_vs_prices"]
        rows = lake.read("evaluations", columns).iter_rows()
        rounded = ([round(v, 3) if isinstance(v, float) else v for v in row] for row in rows)
        print_table(columns, rounded, f"Walk-forward results{data}")
    if "report" in ran:
        print(f"Report{data}: {lake.root / 'report.html'}")
