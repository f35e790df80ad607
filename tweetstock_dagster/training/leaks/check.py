"""Compares a table's earlier values with what they were at the time."""

from collections.abc import Iterator
from datetime import date, datetime

import polars as pl

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.training.leaks import Claim, known
from tweetstock_dagster.training.leaks.replay import Replay

# One on each day of the week, since a leak may need a weekend.
CUTS = 5
# As a share of the value, or of the column's usual size if that is more.
NOISE = 1e-6
_UNREPEATABLE = (
    "has other values each time that it is built, so it cannot be checked for the future. In "
    "place of random(), write hash(ticker, session, 1) / 2^64, with any number as the seed."
)


def leaks(lake: Lake, claim: Claim) -> Iterator[str]:
    """For each column that later data has changed, a sentence with one of its rows."""
    key, replay = ["ticker", claim.place], Replay(lake, claim.table)

    def built(columns: list[str], at: datetime | None, in_one_order: bool = False) -> pl.DataFrame:
        return _numbers(replay.rows([*key, *columns], at, in_one_order), columns)

    suspects = list(claim.columns)
    stored = _numbers(lake.read(claim.table, [*key, *suspects]), suspects)
    for last, at in _cuts(lake, claim, stored, replay):
        is_due = (pl.col(claim.place) <= last) & ~_is_delayed(lake, claim, at)
        for column in _changes(claim, suspects, is_due, built(suspects, at), stored):
            # Rounding errors can break a tie either way, which moves a rank by far more than noise.
            then, now = (built([column], time, in_one_order=True) for time in (at, None))
            if row := _changes(claim, [column], is_due, then, now).get(column):
                ticker, place, before, after = row
                if _changes(claim, [column], is_due, then, built([column], at, in_one_order=True)):
                    yield f"{claim.table}.{column} {_UNREPEATABLE}"
                else:
                    yield (
                        f"{claim.table}.{column} uses the future: for {ticker} at {place} it is "
                        f"{_shown(after)}, but from what was known at {at:%Y-%m-%d %H:%M} UTC it "
                        f"is {_shown(before)}."
                    )
                suspects.remove(column)
        if not suspects:
            return


def _is_delayed(lake: Lake, claim: Claim, at: datetime) -> pl.Expr:
    """The tickers that lack one of the last bars, for which an outcome by `lead()` waits."""
    if claim.ahead is None:
        return pl.lit(False)
    sessions = lake.read("sessions").filter(pl.col("closes_at") <= at).sort("session")
    days = sessions["session"].tail(claim.ahead + 1)
    bars = (
        lake.scan("prices").group_by("ticker").agg(n=pl.col("session").is_in(days.implode()).sum())
    )
    return pl.col("ticker").is_in(
        bars.filter(pl.col("n") < len(days)).collect()["ticker"].implode()
    )


def _numbers(rows: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    return rows.cast(dict.fromkeys(columns, pl.Float64))


def _shown(value: float | None) -> str:
    return "null" if value is None else f"{value:.7g}"


def _changes(
    claim: Claim, columns: list[str], is_due: pl.Expr, then: pl.DataFrame, now: pl.DataFrame
) -> dict[str, tuple[str, date, float | None, float | None]]:
    """The latest row that `is_due` in which each column differs. A missing row counts as null."""
    key = ["ticker", claim.place]
    both = then.filter(is_due).join(now.filter(is_due), key, "full", coalesce=True, suffix=" now")
    found = {}
    for column in columns:
        before, after = pl.col(column), pl.col(f"{column} now")
        usual = after.abs().filter(after.is_finite() & (after != 0)).median().fill_null(0)
        is_close = (before - after).abs() <= NOISE * pl.max_horizontal(after.abs(), usual)
        is_same = before.eq_missing(after) | (is_close & after.is_finite()).fill_null(False)
        if len(changed := both.remove(is_same).select(*key, before, after)):
            found[column] = changed.sort(claim.place, "ticker").row(-1)
    return found


def _cuts(
    lake: Lake, claim: Claim, stored: pl.DataFrame, replay: Replay
) -> list[tuple[date, datetime]]:
    """The times to go back to, each after the last row that should be known by then.

    They are spread over the sessions that had a feed. Each turn of the calendar gets one, and each
    kind of rare row two.
    """
    moments = _moments(lake, claim, stored).join(stored.select(claim.place), claim.place, "semi")
    feed = lake.read("feed_sessions").remove("feed_down").select(day="session")
    fed = moments.join(feed, "day", "semi")
    moments = (fed if len(fed) else moments).sort("at")
    chosen: list[date] = []
    for number in range(CUTS):
        later = moments.slice(len(moments) * (2 * number + 1) // (2 * CUTS))
        on_its_day = later.filter(pl.col("day").dt.weekday() == number + 1)
        chosen.extend((on_its_day if len(on_its_day) else later)[claim.place].head(1))
    for is_turn in _turns(lake):
        telling = moments.filter(is_turn)[claim.place]
        if len(telling) and not telling.is_in(chosen).any():
            chosen.append(telling[2 * len(telling) // 3])
    for is_rare in _rare(claim, stored, replay):
        telling = moments.filter(is_rare)[claim.place]
        if len(telling) and telling.is_in(chosen).sum() < 2:
            chosen.extend(telling.gather([len(telling) // 3, 2 * len(telling) // 3]))
    return moments.filter(pl.col(claim.place).is_in(chosen)).select(claim.place, "at").rows()


def _turns(lake: Lake) -> Iterator[pl.Expr]:
    """The only days on which a figure of a month, a quarter or a year may show a leak."""
    sessions, day = lake.read("sessions").select(day="session"), pl.col("day")
    yield day == day.dt.month_end()
    for period in ("1mo", "1q", "1y"):
        for edge in (day.max(), day.min()):
            days = sessions.filter(day == edge.over(day.dt.truncate(period)))["day"]
            yield day.is_in(days.implode())


def _rare(claim: Claim, stored: pl.DataFrame, replay: Replay) -> Iterator[pl.Expr]:
    """Kinds of moment that may be the only ones to show a leak.

    A flag shows one only where it is raised. A hole that is filled from later rows shows one only
    at the hole: where an input is null, or where a value is that of the next row.
    """
    rows, place = stored.sort(claim.place), pl.col(claim.place)
    for value in map(pl.col, claim.columns):
        unusual = rows.filter(value != value.drop_nulls().mode().min())
        yield place.is_in(unusual[claim.place].implode())
        if claim.ahead is None:
            repeated = rows.filter(value == value.shift(-1).over("ticker"))
            yield place.is_in(repeated[claim.place].implode())
    if claim.ahead is None:
        yield from (pl.col("day").is_in(days.implode()) for days in replay.holes())


def _moments(lake: Lake, claim: Claim, stored: pl.DataFrame) -> pl.DataFrame:
    """Each `place` of a row, with its `day` and the time `at` which it should be known."""
    sessions = lake.read("sessions").sort("session")
    if claim.moment == "hour":
        hours = stored.select(pl.col("cutoff").unique().sort()).with_columns(at="cutoff")
        days = sessions.select("closes_at", day="session")
        moments = hours.join_asof(days, left_on="at", right_on="closes_at", strategy="forward")
    else:
        moments = sessions.select("session", day="session", at=known.TIMES[claim.moment])
    if claim.ahead is None:
        return moments
    ends = sessions.select(day="session", at=pl.col("closes_at").shift(-claim.ahead))
    return moments.drop("at").join(ends.drop_nulls(), "day")
