"""The signals, outcomes and controls. The list is fixed, so that every test on it is counted."""

from collections.abc import Mapping
from dataclasses import dataclass

from tweetstock_dagster.lake.columns import HAR_FEATURES, LAG_SESSIONS
from tweetstock_dagster.sentiment.registry import SCORERS
from tweetstock_dagster.settings.targets import Moment

# Posts react to the bars before the latest too.
LAGGED = ("return_1d", "abs_return", "day_volume")
# What the bars say by themselves: returns and their size, and the HAR model of volume and range.
PRICE_CONTROLS: tuple[str, ...] = (
    *HAR_FEATURES,
    *(f"{name}_lag{lag}" for name in LAGGED for lag in LAG_SESSIONS),
)
GAP_CONTROLS = ("gap", "abs_gap")


@dataclass(frozen=True)
class Outcome:
    """`horizon` is the sessions that it spans. A position taken at its moment can earn a
    `tradable` one. What follows the open is also controlled for the gap, which showed the news.
    """

    name: str
    moment: Moment
    horizon: int = 1
    tradable: bool = False
    follows_gap: bool = False

    @property
    def controls(self) -> tuple[str, ...]:
        """The panel's columns. `last_` marks those of the session before."""
        if self.moment == "close":
            known = PRICE_CONTROLS
        else:
            known = tuple(f"last_{name}" for name in PRICE_CONTROLS)
        return (*known, *GAP_CONTROLS) if self.follows_gap else known


OUTCOMES = (
    *(Outcome(f"forward_return_{n}d", "close", horizon=n, tradable=True) for n in range(1, 8)),
    Outcome("next_volume", "close"),
    Outcome("next_range", "close"),
    Outcome("gap", "pre_open"),
    Outcome("open_to_close", "pre_open", tradable=True, follows_gap=True),
    Outcome("day_volume", "pre_open", follows_gap=True),
    Outcome("day_range", "pre_open", follows_gap=True),
)
SIGNALS: dict[str, Moment] = {
    **dict.fromkeys((f"{scorer}_mean" for scorer in SCORERS), "close"),
    "abnormal_attention": "close",
    "earnings_chatter": "close",
    **dict.fromkeys((f"overnight_{scorer}" for scorer in SCORERS), "pre_open"),
    "overnight_attention": "pre_open",
}


def pairs_of(signals: Mapping[str, Moment]) -> tuple[tuple[str, Outcome], ...]:
    """Each signal with each outcome of its moment."""
    return tuple(
        (signal, outcome)
        for signal, moment in signals.items()
        for outcome in OUTCOMES
        if outcome.moment == moment
    )


PAIRS = pairs_of(SIGNALS)
