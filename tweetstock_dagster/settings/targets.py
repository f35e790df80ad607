"""Every target. Its rows, folds, baselines and wording follow from its entry."""

from dataclasses import dataclass
from typing import Literal

Moment = Literal["close", "pre_open", "hour"]


@dataclass(frozen=True, kw_only=True)
class Target:
    """What is forecast at a `moment`. It is known at most `horizon` sessions after its own.

    It is 0 or 1, unless it `is_continuous`. A direction has a `move`: the column with the return
    whose sign it is. A target with a `flag` is in `labels`, and the flag is the column of
    `price_features` that holds the outcome once it is known. The user's is in a `column` of theirs.
    """

    title: str
    description: str = ""
    moment: Moment = "close"
    is_continuous: bool = False
    horizon: int = 1
    flag: str | None = None
    move: str | None = None
    column: str | None = None

    @property
    def is_direction(self) -> bool:
        return self.move is not None

    @property
    def is_class_of_session(self) -> bool:
        """Such a target is learned from the rows of `feature_panel`, and from a session's words."""
        return self.moment == "close" and not self.is_continuous

    @property
    def in_labels(self) -> bool:
        return self.flag is not None


def _direction(days: int) -> Target:
    return Target(
        title="the next session's direction"
        if days == 1
        else f"the direction over {days} sessions",
        description="1 if that return is above 0, else 0.",
        flag=f"rose_{days}d",
        horizon=days,
        move=f"forward_return_{days}d",
    )


def _number(title: str, moment: Moment = "close", horizon: int = 1) -> Target:
    return Target(title=title, moment=moment, is_continuous=True, horizon=horizon)


def _net_return(days: int) -> Target:
    span = "the next session's return" if days == 1 else f"the return over {days} sessions"
    return _number(f"{span} net of the market", horizon=days)


DIRECTION_DAYS = (1, 2, 3, 4, 5, 6, 7)
BY_NAME = {
    **{f"direction_{days}d": _direction(days) for days in DIRECTION_DAYS},
    "volume_above_median": Target(
        title="high volume in the next session",
        description="1 if the next session's volume is above its trailing 20-session median.",
        flag="high_volume",
    ),
    "range_above_median": Target(
        title="a wide range in the next session",
        description="1 if the next session's high-low range is above its trailing "
        "20-session median.",
        flag="high_range",
    ),
    **{f"forward_return_{days}d": _net_return(days) for days in DIRECTION_DAYS},
    "next_volume": _number("the next session's volume"),
    "next_range": _number("the next session's range"),
    "day_volume": _number("the coming day's volume", "pre_open"),
    "day_range": _number("the coming day's range", "pre_open"),
    "open_to_close": _number("the coming day's return from open to close", "pre_open"),
    "direction_1h": Target(
        title="the next hour's direction", moment="hour", move="forward_return_1h"
    ),
    "volume_1h": _number("the next hour's volume", "hour"),
}
LABELS = {name: target for name, target in BY_NAME.items() if target.in_labels}
# The daily ones, which a backtest can trade.
DIRECTIONS = tuple(name for name, target in LABELS.items() if target.is_direction)
CONTINUOUS = tuple(name for name, target in BY_NAME.items() if target.is_continuous)
HOURLY = tuple(name for name, target in BY_NAME.items() if target.moment == "hour")
# What every model forecasts by default, and what the cheap ones add to it.
DEFAULT = "direction_1d"
CHEAP_DEFAULTS = ("day_volume", "day_range", *HOURLY)
