"""Two files' bars for one session, and the fields in which they differ."""

from typing import NamedTuple

from tweetstock_dagster.lake.columns import LEVELS

# Files round prices differently, so smaller differences are not a change of basis.
TOLERANCE = 2e-4
VOLUME_ROUNDING = 0.01  # As in 1.10M.
_FLOAT_NOISE = 1e-5


class Bar(NamedTuple):
    """A file's bar, with what the rest of that file says about it."""

    open: float | None
    high: float | None
    low: float | None
    close: float
    adj_close: float
    volume: int | None
    row: int
    day: int
    ingested_at: int
    adjusted: bool
    close_adjusted: bool
    raw_range: bool
    rounding: float  # How far its prices may be from the exact ones.
    factor: float  # The adjusted close over the close, allowing for a mistyped adjusted close.
    neighbours_factor: float  # The same, where it is the close that is in doubt.
    before: float | None  # The closes of the file's bars beside it.
    after: float | None
    days_before: int  # From the file's first bar to here.
    days_after: int  # From here to the file's last bar.
    is_patch: bool  # The file has only a few bars, or scattered ones.


class Scale(NamedTuple):
    """What a bar's values are multiplied by."""

    level: float = 1.0
    adjusted_level: float = 1.0
    shares: float = 1.0


class Pair(NamedTuple):
    """A file's bar, and the one that the series holds for that session, with its scale."""

    own: Bar
    held: Bar
    scale: Scale
    ratio: float  # The series' close over the file's.
    slack: float  # The relative error that rounding alone can give `ratio`.
    is_copy: bool

    @classmethod
    def of(cls, own: Bar, held: Bar, scale: Scale) -> Pair:
        ratio = held.close * scale.level / own.close
        slack = TOLERANCE + own.rounding / own.close + held.rounding / held.close
        return cls(own, held, scale, ratio, slack, own[:6] == held[:6])

    @property
    def is_correction(self) -> bool:
        """Whether the later ingest is a few bars within the dates of the earlier."""
        old, new = sorted((self.own, self.held), key=lambda bar: bar.ingested_at)
        is_within = new.days_before <= old.days_before and new.days_after <= old.days_after
        return new.is_patch and is_within and new.ingested_at > old.ingested_at


def disputed_fields(pair: Pair, scale: Scale) -> list[str]:
    """The fields in which the bars differ even on one basis. Those of other bases round apart."""
    own, held = pair.own, pair.held
    if pair.is_copy:
        return []
    is_same_basis = scale.level == pair.scale.level
    names = LEVELS if is_same_basis else ("close",)
    is_equal = is_same_basis and own[:4] == held[:4]
    fields = [] if is_equal else [name for name in names if differs(pair, name, scale.level)]
    adjusted = held.adj_close * pair.scale.adjusted_level / (own.adj_close * scale.adjusted_level)
    if "close" not in fields and abs(adjusted - 1) > pair.slack:
        fields.append("adj_close")
    has_volumes = is_same_basis and own.volume is not None and held.volume is not None
    if has_volumes and abs(own.volume - held.volume) > VOLUME_ROUNDING * held.volume:  # type: ignore[operator]
        fields.append("volume")
    return fields


def differs(pair: Pair, name: str, level: float) -> bool:
    own, held = getattr(pair.own, name), getattr(pair.held, name)
    if own is None or held is None:
        return False
    if level == pair.scale.level:
        return abs(own - held) > max(pair.own.rounding, pair.held.rounding) + _FLOAT_NOISE * held
    return abs(held * pair.scale.level / (own * level) - 1) > pair.slack
