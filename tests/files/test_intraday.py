from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.files import support
from tests.files.support import refusal, take
from tests.market.hours import intraday_bars
from tweetstock_dagster.market.intraday import merge
from tweetstock_dagster.sources.ledger import selections
from tweetstock_dagster.sources.ledger.ingest import ingest

REAL = Path(__file__).parents[3] / "shared/data/intraday"
NEW_YORK = "America/New_York"
SPELLINGS = {
    "utc": lambda at: at.dt.strftime("%F %T+00:00"),
    "offset": lambda at: at.dt.convert_time_zone(NEW_YORK).dt.strftime("%F %T%:z"),
    "naive local": lambda at: at.dt.convert_time_zone(NEW_YORK).dt.strftime("%F %R"),
    "naive utc": lambda at: at.dt.strftime("%F %T"),
    "local marked as utc": lambda at: at.dt.convert_time_zone(NEW_YORK).dt.strftime("%FT%TZ"),
    "compact": lambda at: at.dt.convert_time_zone(NEW_YORK).dt.strftime("%Y%m%d %H%M%S"),
    "epoch": lambda at: at.dt.epoch("ms"),
    "chicago": lambda at: at.dt.convert_time_zone("America/Chicago").dt.strftime("%F %R"),
}


def csv(bars, stamped="start", spelling="utc"):
    stamp = SPELLINGS[spelling](pl.col(f"{stamped}s_at")).alias("Datetime")
    return bars.select(stamp, "open", "high", "low", "close", "volume").write_csv()


def stored(lake):
    assert support.bars(lake).is_empty()
    return merge(selections.prices(lake, ["AAPL"], kind="intraday")).select(intraday_bars().columns)


def autumn(minutes=60):
    """The clocks change in it, and it ends with a half day."""
    return intraday_bars("2021-11-04", "2021-11-26", minutes)


def extended(bars, minutes):
    """With two thin hours before the open and after the close."""
    day, step = pl.col("starts_at").dt.date(), timedelta(minutes=minutes)
    early = pl.col("starts_at").min() - timedelta(hours=2)
    starts = pl.concat(
        bars.group_by(day.alias("day"))
        .agg(starts_at=pl.datetime_range(first, first + timedelta(hours=2), step, closed="left"))
        .explode("starts_at")
        for first in (early, pl.col("ends_at").max())
    )
    thin = starts.join(bars[0].drop("starts_at"), how="cross").with_columns(
        ends_at=pl.col("starts_at") + step, volume=pl.lit(50, pl.Int64)
    )
    return pl.concat([bars, thin.select(bars.columns)]).sort("starts_at")


@pytest.mark.parametrize("stamped", ["start", "end"])
@pytest.mark.parametrize("spelling", list(SPELLINGS)[:-1])
def test_the_calendar_shows_the_zone_and_which_end_a_stamp_is(lake, stamped, spelling):
    summary = take(lake, "AAPL_1h.csv", csv(autumn(), stamped, spelling))
    assert_frame_equal(stored(lake), autumn())
    lines = "\n".join(summary.lines())
    assert f"Intraday bars: {len(autumn())} new, 0 duplicates, from 2021-11-04" in lines
    assert f"60-minute bars, stamped at their {stamped}" in lines
    assert ("marked as UTC" in lines) == (spelling == "local marked as utc")


@pytest.mark.parametrize("stamped", ["start", "end"])
@pytest.mark.parametrize("minutes", [1, 30, 60])
def test_in_extended_hours_the_volume_of_the_open_shows_it(lake, stamped, minutes):
    bars = extended(autumn(minutes), minutes)
    summary = take(lake, "AAPL.csv", csv(bars, stamped, "local marked as utc"))
    assert_frame_equal(stored(lake), bars)
    outside = summary.notes["Bars outside regular hours, which forecasts do not use"]
    assert outside == len(bars) - len(autumn(minutes))


def test_a_closing_tick_is_no_bar(lake):
    ticks = autumn().group_by(pl.col("starts_at").dt.date().alias("day")).last().drop("day")
    ticks = ticks.with_columns(starts_at="ends_at", volume=pl.lit(0, pl.Int64))
    take(lake, "AAPL.csv", csv(pl.concat([autumn(), ticks])))
    assert_frame_equal(stored(lake), autumn())


def test_bars_on_the_clock_hour(lake):
    bars = intraday_bars().with_columns(
        pl.col("starts_at") - timedelta(minutes=30),
        ends_at=pl.col("starts_at") + timedelta(minutes=30),
    )
    is_first = pl.col("starts_at").dt.hour() == 14
    expected = bars.with_columns(pl.col("starts_at") + pl.duration(minutes=30 * is_first))
    for stamps in (bars, expected):
        take(lake, "AAPL.csv", csv(stamps))
        assert_frame_equal(stored(lake), expected)
    assert "--stamped" in refusal(lake, "AAPL.csv", csv(bars, "end"))
    take(lake, "AAPL.csv", csv(bars, "end"), stamped="end")
    assert_frame_equal(stored(lake), expected)


def test_what_the_calendar_does_not_settle_is_asked(lake):
    midday = autumn(5).filter(pl.col("starts_at").dt.hour() == 16)
    assert "--stamped" in refusal(lake, "AAPL.csv", csv(midday))
    content = csv(autumn(5), "end", "chicago")
    assert "--timezone" in refusal(lake, "AAPL.csv", content, stamped="end")
    take(lake, "AAPL.csv", content, timezone="America/Chicago")
    take(lake, "AAPL_midday.csv", csv(midday), stamped="start", timezone=NEW_YORK, ticker="AAPL")
    assert_frame_equal(stored(lake), autumn(5))


@pytest.mark.parametrize("mark", ["", "Z"])
def test_a_zone_whose_summer_time_would_pass_for_the_other_end_is_asked(lake, mark):
    bars = intraday_bars("2021-03-08", "2021-04-30")
    stamps = pl.col("starts_at").dt.convert_time_zone("Europe/London").dt.strftime(f"%FT%T{mark}")
    content = bars.select(stamps.alias("time"), *bars.columns[3:]).write_csv()
    assert "--timezone" in refusal(lake, "AAPL.csv", content)
    assert "--timezone" in refusal(lake, "AAPL.csv", content, stamped="start")
    take(lake, "AAPL.csv", content, timezone="Europe/London")
    assert_frame_equal(stored(lake), bars)


def test_a_ticker_with_one_bar_is_read_as_the_others_in_its_file(lake):
    bars = pl.concat([intraday_bars(ticker="MSFT"), intraday_bars()[1]])
    take(lake, "bars.csv", bars.rename({"starts_at": "time"}).drop("ends_at").write_csv())
    assert_frame_equal(stored(lake), intraday_bars()[1])


def test_a_file_may_change_its_interval_but_not_have_two_at_once(lake):
    hours, fine = intraday_bars(), intraday_bars("2021-03-03", "2021-03-04", 5)
    take(lake, "AAPL.csv", csv(pl.concat([hours, fine])))
    assert_frame_equal(stored(lake), pl.concat([hours, fine]))
    both = pl.concat([intraday_bars(minutes=5), hours])
    assert "a file of its own" in refusal(lake, "AAPL.csv", csv(both))
    assert "one minute to one hour" in refusal(lake, "AAPL.csv", csv(autumn(120)))


def test_one_corrected_bar_never_passes_for_a_days(lake):
    bars = intraday_bars()
    take(lake, "AAPL.csv", csv(bars))
    bars[2, "volume"] = 7
    assert "--interval" in refusal(lake, "AAPL_1.csv", csv(bars[2]))
    take(lake, "AAPL_1.csv", csv(bars[2]), interval=60, stamped="start")
    assert_frame_equal(stored(lake), bars)


def test_no_row_is_left_out_in_silence(lake):
    stamps = ["2021-03-02 20:47:23Z", "2021-03-02", "2021-03-02 17:30", "2021-03-02 25:00Z"]
    bars = intraday_bars(last="2021-03-05")
    take(lake, "AAPL.csv", csv(bars) + "".join(f"{stamp},1,1,1,1,1\n" for stamp in stamps))
    assert [line for line, _ in support.rejected(lake)] == [37, 38, 39, 40]
    assert stored(lake)["close"].equals(bars["close"])


def test_a_bar_that_has_not_ended_is_rejected(lake):
    lake = lake.override({"market": {"exchange": "24/7"}})
    hour = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    bars = intraday_bars()[:5].with_columns(
        starts_at=pl.datetime_range(hour - timedelta(hours=2), hour + timedelta(hours=2), "1h")
    )
    summary = take(lake, "AAPL.csv", csv(bars), stamped="start")
    assert summary.rejected["the bar has not ended yet"] >= 2
    assert stored(lake)["ends_at"].max() <= datetime.now(UTC)


@pytest.mark.skipif(not REAL.exists(), reason="needs ../shared")
def test_yahoos_real_hourly_bars(lake):
    summary = ingest(lake, [REAL])
    assert not summary.failed
    bars = stored(lake)
    assert len(bars) == len(pl.read_csv(REAL / "AAPL_1h.csv"))
    assert bars["starts_at"][0] == datetime(2023, 12, 21, 15, 30, tzinfo=UTC)
    assert bars["ends_at"][5] == datetime(2023, 12, 21, 21, tzinfo=UTC)
