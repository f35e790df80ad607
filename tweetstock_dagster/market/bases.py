"""Why two files give other prices for one session: another adjustment basis, or a disagreement.

Splits and dividends restate whole stretches of prices by one factor. A provisional or mistyped
price stands alone. A file is rescaled only on evidence of the first.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations, pairwise
from math import log

from tweetstock_dagster.lake.columns import LEVELS
from tweetstock_dagster.market.pairs import (
    TOLERANCE,
    VOLUME_ROUNDING,
    Bar,
    Pair,
    Scale,
    differs,
    disputed_fields,
)

# Few splits are smaller than the first, and few real moves are larger than the second.
SMALLEST_SPLIT, CERTAIN_SPLIT = 1.2, 1.8
# So many bars in a row can be wrong together, and so many can differ by one factor by chance.
FEW_BARS, _CHANCE_BARS = 5, 2
# The share of a price that dividends take at once, and that they take in a year.
_ONE_DIVIDEND, _YEARS_DIVIDENDS = 0.03, 0.1


def scales(pairs: Sequence[Pair]) -> tuple[list[Scale], set[int]]:
    """What brings each of a file's shared bars, in their order, onto the series' basis.

    Also the places of the bars whose rescaling rests on so little that the user has to see them.
    """
    if all(pair.is_copy for pair in pairs):
        return [pair.scale for pair in pairs], set()
    shown, doubtful = _shown_levels(pairs)
    places, found = list(shown), []
    for place, pair in enumerate(pairs):
        level = shown.get(place)
        if level is None:
            level = shown[nearest(places, place)] if shown else _either_basis(pair)
            if place in (0, len(pairs) - 1) and _is_dividend(pair, level, len(pairs) == 1):
                level = pair.ratio
                doubtful.add(place)
        found.append(pair.scale if pair.is_copy else _scale(pair, level))
    return found, {place for place in doubtful if found[place].level != 1}


def nearest(ordered: Sequence[int], value: int) -> int:
    place = bisect_left(ordered, value)
    before, after = ordered[max(place - 1, 0)], ordered[min(place, len(ordered) - 1)]
    return before if value - before < after - value else after


def _shown_levels(pairs: Sequence[Pair]) -> tuple[dict[int, float], set[int]]:
    """The level at each place for which there is evidence, and the places where that is thin."""
    shown = {
        n: p.scale.level for n, p in enumerate(pairs) if not differs(p, "close", p.scale.level)
    }
    first_same, doubtful = min(shown, default=None), set()
    for run in _runs(pairs):
        places = [place for place in run if place not in shown]
        if not places or not _is_basis(pairs, run, first_same):
            continue
        if len(run) > _CHANCE_BARS or _restates_volume(pairs[run[0]]):
            shown |= {place: pairs[place].ratio for place in places}
            continue
        for place in places:
            if level := _thin_level(pairs[place], is_lone=len(run) == 1):
                shown[place] = level
                doubtful.add(place)
    return dict(sorted(shown.items())), doubtful


def _runs(pairs: Sequence[Pair]) -> Iterator[range]:
    """The stretches in which the closes differ by one factor."""
    cuts = [place for place, two in enumerate(pairwise(pairs), 1) if not _alike(*two)]
    return (range(start, stop) for start, stop in pairwise([0, *cuts, len(pairs)]))


def _alike(one: Pair, other: Pair) -> bool:
    return abs(one.ratio / other.ratio - 1) < one.slack + other.slack - TOLERANCE


def _is_basis(pairs: Sequence[Pair], run: range, first_same: int | None) -> bool:
    """Whether a run can be another basis, from where it lies. `first_same` has equal closes."""
    first, last = pairs[run[0]], pairs[run[-1]]
    is_inner = run[0] > 0 and run[-1] < len(pairs) - 1
    if is_inner and _alike(pairs[run[0] - 1], pairs[run[-1] + 1]):
        return False  # A basis that changes does not change back.
    if _restates_volume(first):
        return True
    if _is_typo(first, last, is_short=len(run) <= FEW_BARS):
        return False
    if all(pairs[place].is_correction for place in run):
        # Raw closes are no correction of adjusted ones, nor the other way round.
        return len(run) > _CHANCE_BARS and first.own.close_adjusted != first.held.close_adjusted
    if len(run) > FEW_BARS or first_same is None:
        return True
    # Only the bars before an event are restated, and two adjusted files differ throughout.
    return run[0] <= first_same and not (first.own.close_adjusted and first.held.close_adjusted)


def _restates_volume(pair: Pair) -> bool:
    """Whether the shares traded differ by the inverse of the closes' factor, as after a split."""
    own, held = pair.own, pair.held
    if not (own.volume and held.volume):
        return False
    factor = held.close / own.close
    # Equal volumes must not pass for a small factor's inverse.
    most = min(VOLUME_ROUNDING, abs(log(factor)) / 20)
    return abs(factor * held.volume / own.volume - 1) < most


def _thin_level(pair: Pair, is_lone: bool) -> float | None:
    """The level that a bar of a run of one or two shows, if a split or a dividend explains it."""
    own, held, scale = pair[:3]
    prices = {(own.close, held.close)}
    if not (own.raw_range or held.raw_range):
        both = [name for name in LEVELS if getattr(own, name) and getattr(held, name)]
        if not all(differs(pair, name, scale.level) for name in both):
            return None
        prices = {(getattr(own, name), getattr(held, name)) for name in both}
    ratios = sorted(theirs / mine for mine, theirs in prices)
    agreed = [a for a, b in combinations(ratios, 2) if b / a - 1 < pair.slack]
    ratio = agreed[0] if agreed and is_lone else held.close / own.close
    jump = max(ratio, 1 / ratio)
    if jump >= SMALLEST_SPLIT:
        is_fraction = abs(Fraction(jump).limit_denominator(4) / jump - 1) < pair.slack
        is_shown = bool(agreed) or not is_lone or (is_fraction and jump >= CERTAIN_SPLIT)
    elif agreed:
        is_shown = _can_hide_dividends(pair)
    else:
        newer, older = _newer_first(pair)
        is_shown = not is_lone and newer.close_adjusted and newer.close < older.close
    return ratio * scale.level if is_shown else None


def _can_hide_dividends(pair: Pair) -> bool:
    """Some exports adjust whole bars and do not say so. A close beside an adjusted one is raw."""
    own, held = pair.own, pair.held
    if own.close_adjusted or held.close_adjusted:
        return True
    return not ((own.adjusted and held.adjusted) or "volume" in disputed_fields(pair, pair.scale))


def _is_typo(first: Pair, last: Pair, is_short: bool) -> bool:
    """Whether a run's closes are far apart, and a file's bars around it side with the other.

    A long run at a file's end is what a split in raw prices looks like, so it takes both sides.
    """

    def stands_out(start: Bar, end: Bar, other_start: Bar, other_end: Bar) -> bool:
        sides = (start.before, start, other_start), (end.after, end, other_end)
        fit_other = [
            abs(log(beside / other.close)) < abs(log(beside / bar.close))
            for beside, bar, other in sides
            if beside
        ]
        return len(fit_other) >= (1 if is_short else 2) and all(fit_other)

    own, held = (first.own, last.own), (first.held, last.held)
    is_far = abs(log(first.held.close / first.own.close)) >= log(SMALLEST_SPLIT)
    return is_far and (stands_out(*own, *held) or stands_out(*held, *own))


def _either_basis(pair: Pair) -> float:
    """A correction is written on the basis of the file that it corrects, or on the newest."""
    return min((pair.scale.level, 1.0), key=lambda level: abs(log(pair.ratio / level)))


def _newer_first(pair: Pair) -> list[Bar]:
    """First the bar whose close can allow for more dividends."""
    return sorted((pair.own, pair.held), key=lambda bar: (-bar.close_adjusted, -bar.days_after))


def _is_dividend(pair: Pair, level: float, is_only: bool) -> bool:
    """Whether an adjusted close, at an end of the overlap, can have been lowered by later bars."""
    newer, older = _newer_first(pair)
    is_one_bar = older.before is None and older.after is None
    is_correction = is_one_bar or (pair.is_correction and is_only)
    if not (newer.close_adjusted and newer.days_after) or is_correction:
        return False
    most = _ONE_DIVIDEND + _YEARS_DIVIDENDS * newer.days_after / 365
    if not is_only:  # Two adjusted files differ by one factor throughout.
        return not older.close_adjusted and abs(pair.ratio / level - 1) < most
    others = [name for name in disputed_fields(pair, pair.scale) if "close" not in name]
    if newer.raw_range and newer.high and older.high:  # Their range shows a finished bar.
        most += _YEARS_DIVIDENDS
    elif older.close_adjusted:  # Nothing tells this from a provisional close.
        return False
    return not others and 0 < 1 - newer.close / older.close < most


def _scale(pair: Pair, level: float) -> Scale:
    own, held, scale = pair[:3]
    level = _snapped(level, scale.level, pair.slack)
    factors = held.factor / own.factor
    if differs(pair, "close", level):
        factors = held.neighbours_factor / own.neighbours_factor
    adjusted = level * factors * scale.adjusted_level / scale.level
    shares = scale.shares
    if level != scale.level:
        # A split restates volumes too, and a dividend does not.
        volume = held.volume * shares / own.volume if own.volume and held.volume else 1.0
        shares = 1 / level if abs(volume * level - 1) < abs(volume - 1) else 1.0
    return Scale(level, _snapped(adjusted, scale.adjusted_level, TOLERANCE), shares)


def _snapped(level: float, held_level: float, slack: float) -> float:
    if abs(level / held_level - 1) < slack:
        return held_level
    return 1.0 if abs(level - 1) < slack else level
