"""Why two files give other prices for one session: another adjustment basis, or a disagreement.

Splits and dividends restate whole stretches of prices by one factor. A provisional or mistyped
price stands alone. A file is rescaled only on evidence of the first.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations
from math import log
from typing import NamedTuple

from tweetstock_dagster.lake.columns import LEVELS

# Files round prices differently, so smaller differences are not a change of basis.
TOLERANCE = 2e-4
_FLOAT_NOISE = 1e-5
_VOLUME_ROUNDING = 0.01  # As in 1.10M.
# No split is smaller, and a price hardly moves further between a provisional and a final close.
SMALLEST_SPLIT, CERTAIN_SPLIT = 1.2, 1.8
_LONGEST_TYPO = 5  # Bars in a row.
# The share of a price that dividends take at once, and that they take in a year.
_ONE_DIVIDEND, _YEARS_DIVIDENDS = 0.03, 0.1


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
    close_adjusted: bool
    raw_range: bool
    rounding: float  # How far its prices may be from the exact ones.
    factor: float  # The adjusted close over the close, allowing for a mistyped adjusted close.
    neighbours_factor: float  # The same, where it is the close that is in doubt.
    before: float | None  # The closes of the file's bars beside it.
    after: float | None
    days_after: int  # From here to the file's last bar.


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

    @property
    def ratio(self) -> float:
        return self.held.close * self.scale.level / self.own.close

    @property
    def slack(self) -> float:
        """The relative error that rounding alone can give `ratio`."""
        return TOLERANCE + self.own.rounding / self.own.close + self.held.rounding / self.held.close

    @property
    def is_copy(self) -> bool:
        return self.own[:6] == self.held[:6]


def scales(pairs: Sequence[Pair]) -> list[Scale]:
    """What brings each of a file's shared bars, in their order, onto the series' basis."""
    if all(pair.is_copy for pair in pairs):
        return [pair.scale for pair in pairs]
    shown = dict(_shown_levels(pairs))
    places, found = list(shown), []
    for place, pair in enumerate(pairs):
        level = shown.get(place)
        if level is None:
            level = shown[nearest(places, place)] if shown else _either_basis(pair)
            if place in (0, len(pairs) - 1) and _is_dividend(pair, level, len(pairs) == 1):
                level = pair.ratio
        found.append(pair.scale if pair.is_copy else _scale(pair, level))
    return found


def nearest(ordered: Sequence[int], value: int) -> int:
    place = bisect_left(ordered, value)
    before, after = ordered[max(place - 1, 0)], ordered[min(place, len(ordered) - 1)]
    return before if value - before < after - value else after


def disputed_fields(pair: Pair, scale: Scale) -> list[str]:
    """The fields in which the bars differ even on one basis. Those of other bases round apart."""
    own, held, _ = pair
    if pair.is_copy:
        return []
    is_same_basis = scale.level == pair.scale.level
    names = LEVELS if is_same_basis else ("close",)
    fields = [name for name in names if _differs(pair, name, scale.level)]
    adjusted = held.adj_close * pair.scale.adjusted_level / (own.adj_close * scale.adjusted_level)
    if "close" not in fields and abs(adjusted - 1) > pair.slack:
        fields.append("adj_close")
    has_volumes = is_same_basis and own.volume is not None and held.volume is not None
    if has_volumes and abs(own.volume - held.volume) > _VOLUME_ROUNDING * held.volume:  # type: ignore[operator]
        fields.append("volume")
    return fields


def _differs(pair: Pair, name: str, level: float) -> bool:
    own, held = getattr(pair.own, name), getattr(pair.held, name)
    if own is None or held is None:
        return False
    if level == pair.scale.level:
        return abs(own - held) > max(pair.own.rounding, pair.held.rounding) + _FLOAT_NOISE * held
    return abs(held * pair.scale.level / (own * level) - 1) > pair.slack


def _shown_levels(pairs: Sequence[Pair]) -> Iterator[tuple[int, float]]:
    """The place and level of each bar for which there is evidence."""
    runs: list[list[int]] = []
    for place, pair in enumerate(pairs):
        if not runs or not _alike(pairs[place - 1], pair):
            runs.append([])
        runs[-1].append(place)
    for run in runs:
        # A basis that changes does not change back.
        is_inner = run[0] > 0 and run[-1] < len(pairs) - 1
        is_blip = is_inner and _alike(pairs[run[0] - 1], pairs[run[-1] + 1])
        is_blip |= len(run) <= _LONGEST_TYPO and _is_typo(pairs[run[0]], pairs[run[-1]])
        for place in run:
            pair = pairs[place]
            if not _differs(pair, "close", pair.scale.level):
                yield place, pair.scale.level
            elif not is_blip and (level := pair.ratio if len(run) > 1 else _lone_level(pair)):
                yield place, level


def _alike(one: Pair, other: Pair) -> bool:
    return abs(one.ratio / other.ratio - 1) < one.slack + other.slack - TOLERANCE


def _lone_level(pair: Pair) -> float | None:
    """The level that one session shows: all its prices moved alike, or they moved as in a split."""
    own, held, scale = pair
    prices = {(own.close, held.close)}
    if not (own.raw_range or held.raw_range):
        both = [name for name in LEVELS if getattr(own, name) and getattr(held, name)]
        if not all(_differs(pair, name, scale.level) for name in both):
            return scale.level
        prices = {(getattr(own, name), getattr(held, name)) for name in both}
    ratios = sorted(theirs / mine for mine, theirs in prices)
    agreed = [a for a, b in combinations(ratios, 2) if b / a - 1 < pair.slack]
    ratio = agreed[0] if agreed else held.close / own.close
    jump = max(ratio, 1 / ratio)
    if jump < SMALLEST_SPLIT:
        return ratio * scale.level if agreed else None
    is_fraction = abs(Fraction(jump).limit_denominator(4) / jump - 1) < pair.slack
    return ratio * scale.level if agreed or is_fraction or jump >= CERTAIN_SPLIT else None


def _is_typo(first: Pair, last: Pair) -> bool:
    """Whether a run's closes are far apart, and a file's bars around it side with the other."""

    def stands_out(start: Bar, end: Bar, other: Bar) -> bool:
        beside = [close for close in (start.before, end.after) if close]
        fit_other = (abs(log(c / other.close)) < abs(log(c / start.close)) for c in beside)
        return bool(beside) and all(fit_other)

    return abs(log(first.held.close / first.own.close)) >= log(SMALLEST_SPLIT) and (
        stands_out(first.own, last.own, first.held) or stands_out(first.held, last.held, first.own)
    )


def _either_basis(pair: Pair) -> float:
    """A correction is written on the basis of the file that it corrects, or on the newest."""
    return min((pair.scale.level, 1.0), key=lambda level: abs(log(pair.ratio / level)))


def _is_dividend(pair: Pair, level: float, is_only: bool) -> bool:
    """Whether an adjusted close, at an end of the overlap, can have been lowered by later bars."""
    own, held, _ = pair
    newer, older = sorted((own, held), key=lambda bar: (-bar.close_adjusted, -bar.days_after))
    is_correction = older.before is None and older.after is None
    if not (newer.close_adjusted and newer.days_after) or is_correction:
        return False
    most = _ONE_DIVIDEND + _YEARS_DIVIDENDS * newer.days_after / 365
    if not is_only:  # Two adjusted files differ by one factor throughout.
        return not older.close_adjusted and abs(pair.ratio / level - 1) < most
    others = [name for name in disputed_fields(pair, pair.scale) if "close" not in name]
    if newer.raw_range and newer.high and older.high:  # Their range shows a finished bar.
        most += _YEARS_DIVIDENDS
    return not others and 0 < 1 - newer.close / older.close < most


def _scale(pair: Pair, level: float) -> Scale:
    own, held, scale = pair
    level = _snapped(level, scale.level, pair.slack)
    factors = held.factor / own.factor
    if _differs(pair, "close", level):
        factors = held.neighbours_factor / own.neighbours_factor
    adjusted = level * factors * scale.adjusted_level / scale.level
    shares = scale.shares
    if level != scale.level:
        # A split restates volumes too, and a dividend does not.
        volume = held.volume * shares / own.volume if own.volume and held.volume else 1.0
        shares = 1 / level if abs(volume * level - 1) < abs(volume - 1) else 1.0
    return Scale(level, _snapped(adjusted, scale.adjusted_level, TOLERANCE), shares)


def _snapped(level: float, held_level: float, slack: float) -> float:
    return next((exact for exact in (held_level, 1.0) if abs(level / exact - 1) < slack), level)
