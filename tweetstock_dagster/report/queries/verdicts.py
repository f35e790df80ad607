"""The answer, from `evaluations` with every try counted. The report makes no verdict of its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from tweetstock_dagster.evaluation import NOT_TRAINED, SKILL, TOO_LITTLE
from tweetstock_dagster.evaluation.metrics import PLAUSIBLE_AUC
from tweetstock_dagster.settings.models import TARGETS
from tweetstock_dagster.settings.targets import BY_NAME

BEATS_BASELINES = pl.col("verdict") == SKILL
BEATS_PRICES = pl.col("verdict_vs_prices") == SKILL
JUDGED = ~pl.col("verdict").is_in([TOO_LITTLE, NOT_TRAINED])


@dataclass
class Verdicts:
    """Those on the targets of 0 or 1. Its `amounts` are those on the continuous ones."""

    evaluations: pl.DataFrame
    is_continuous: bool = False

    @cached_property
    def amounts(self) -> Verdicts:
        return Verdicts(self.evaluations, is_continuous=True)

    @property
    def _gain(self) -> str:
        return "r2_gain_vs_prices" if self.is_continuous else "auc_gain"

    @cached_property
    def tested(self) -> pl.DataFrame:
        """The strongest evidence first."""
        strength = JUDGED, BEATS_BASELINES & BEATS_PRICES, BEATS_BASELINES, self._gain
        is_of_kind = pl.col("r2").is_not_null() == self.is_continuous
        return (
            self.evaluations.filter(pl.col("rows") > 0, is_of_kind)
            .sort("model", "target")
            .sort(strength, descending=True, nulls_last=True, maintain_order=True)
        )

    @cached_property
    def untested(self) -> list[str]:
        """The models that had too little data to forecast some target."""
        return self._models(pl.col("rows") == 0, pl.col("verdict") == TOO_LITTLE)

    @cached_property
    def untrained(self) -> list[str]:
        return self._models(pl.col("verdict") == NOT_TRAINED)

    @property
    def lucky(self) -> pl.DataFrame:
        """The rows with a verdict of `skill` only if the other tries are forgotten."""
        verdicts = ("verdict", "verdict_vs_prices")
        differ = (pl.col(name) != pl.col(f"{name}_alone") for name in verdicts)
        return self.evaluations.filter(pl.any_horizontal(differ)).sort("model", "target")

    @property
    def caveats(self) -> list[str]:
        return self.evaluations["caveat"].drop_nulls().unique(maintain_order=True).to_list()

    def _models(self, *conditions: pl.Expr) -> list[str]:
        return self.evaluations.filter(conditions)["model"].unique().sort().to_list()

    @cached_property
    def targets(self) -> list[str]:
        """Ours in their own order, and then the user's."""
        tested = set(self.tested["target"])
        return [*(target for target in TARGETS if target in tested), *sorted(tested - {*TARGETS})]

    @property
    def directions(self) -> list[str]:
        return [
            target for target in self.targets if target in BY_NAME and BY_NAME[target].is_direction
        ]

    @cached_property
    def leader(self) -> dict[str, Any] | None:
        judged = self.tested.filter(JUDGED)
        return judged.row(0, named=True) if judged.height else None

    @cached_property
    def implausible(self) -> list[str]:
        """The models that forecast a direction too well to believe, if the prices are real."""
        direction = pl.col("target").is_in(self.directions)
        return self._models(direction, BEATS_BASELINES, pl.col("auc") > PLAUSIBLE_AUC)

    def tally(self, target: str | None = None) -> dict[str, Any]:
        """How many tests ended each way, and on which targets."""
        rows = self.tested.filter(target=target) if target else self.tested
        outcomes = {
            "judged": JUDGED,
            "skill": BEATS_BASELINES,
            "adds": BEATS_PRICES,
            "both": BEATS_BASELINES & BEATS_PRICES,
            "judged_vs_prices": pl.col("verdict_vs_prices") != TOO_LITTLE,
        }
        tally = rows.select(**outcomes).sum().row(0, named=True)
        for name, outcome in outcomes.items():
            found = rows.filter(outcome)["target"]
            tally[f"{name}_targets"] = [target for target in self.targets if target in found]
        return tally

    @cached_property
    def reach(self) -> float:
        """The largest end of any gain's interval, so that all are drawn to one scale."""
        ends = self.tested.select(pl.col(f"^{self._gain}.*$").abs().max()).max_horizontal().item()
        return max(ends or 0, 0.002 if self.is_continuous else 0.02)
