"""Every target. Its columns in `labels`, its folds, baselines and wording follow from its entry."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Target:
    """An outcome of 0 or 1, which is known `horizon` sessions after the forecast's own.

    `flag` is the column of `price_features` that holds the outcome once it is known. A direction
    has a `move`: the column of `labels` with the return whose sign it is. Any other target is
    the next session's flag.
    """

    title: str
    description: str
    flag: str
    horizon: int = 1
    move: str | None = None

    @property
    def is_direction(self) -> bool:
        return self.move is not None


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
}
DIRECTIONS = tuple(name for name, target in BY_NAME.items() if target.is_direction)
