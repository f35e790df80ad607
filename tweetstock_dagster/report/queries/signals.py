"""The signal study, sorted into what the posts tell and what they do not."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from tweetstock_dagster.evaluation import SIGNAL, TOO_LITTLE

SIGNAL_NAMES = {
    "abnormal_attention": "the day's attention",
    "overnight_attention": "the night's attention",
    "earnings_chatter": "talk of earnings",
}
# Each outcome's subject, for the headline, and its own name.
OUTCOME_NAMES = {
    "forward_return_1d": ("returns", "the next session's return"),
    **{f"forward_return_{n}d": ("returns", f"the return over {n} sessions") for n in range(2, 8)},
    "open_to_close": ("returns", "the return from the open to the close"),
    "next_volume": ("volume", "the next session's volume"),
    "day_volume": ("volume", "the coming session's volume"),
    "next_range": ("range", "the next session's range"),
    "day_range": ("range", "the coming session's range"),
    "gap": ("the opening gap", "the opening gap"),
}
_STRENGTH = pl.col("partial_ic_t").abs()


def _name(signal: str) -> str:
    """Any other signal is the mean of a scorer, ours or the user's."""
    if signal in SIGNAL_NAMES:
        return SIGNAL_NAMES[signal]
    if signal.startswith("overnight_"):
        return f"the night's mood by {signal.removeprefix('overnight_').upper()}"
    if signal.endswith("_mean"):
        return f"the day's mood by {signal.removesuffix('_mean').upper()}"
    return signal


@dataclass(frozen=True)
class Signals:
    tests: pl.DataFrame

    @cached_property
    def judged(self) -> pl.DataFrame:
        """The strongest first, with `signal_name`, `outcome_name` and `subject`."""
        outcome = pl.col("outcome")
        return (
            self.tests.remove(verdict=TOO_LITTLE)
            .with_columns(
                signal_name=pl.col("signal").replace({s: _name(s) for s in self.tests["signal"]}),
                subject=outcome.replace({k: names[0] for k, names in OUTCOME_NAMES.items()}),
                outcome_name=outcome.replace({k: names[1] for k, names in OUTCOME_NAMES.items()}),
            )
            .sort(pl.col("verdict") == SIGNAL, _STRENGTH, "signal", "outcome", descending=True)
        )

    @property
    def tries(self) -> int:
        return self.tests["tries"][0]

    @property
    def lucky(self) -> pl.DataFrame:
        """Those that pass only if the other tries are forgotten."""
        return self.judged.filter(pl.col("verdict") != pl.col("verdict_alone"))

    @property
    def found(self) -> pl.DataFrame:
        return self.judged.filter(verdict=SIGNAL)

    @property
    def strongest(self) -> pl.DataFrame:
        """One row for each outcome that has a signal, and one for all the longer returns."""
        kind = pl.col("outcome").str.replace(r"_[2-7]d$", "")
        return self.found.filter(kind.is_first_distinct())

    @property
    def told(self) -> list[str]:
        return self.found["subject"].unique(maintain_order=True).to_list()

    @property
    def untold(self) -> pl.DataFrame:
        """The subjects with no signal, each with its tests and their usual `detectable_ic`."""
        return (
            self.judged.remove(pl.col("subject").is_in(self.told))
            .group_by("subject")
            .agg(pl.median("detectable_ic"), tests=pl.len())
            .sort("tests", "subject", descending=True)
        )
