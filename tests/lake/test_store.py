import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.support import bars
from tweetstock_dagster.engine.cleanup import clean_up
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake import delta, layout
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.warehouse import publish
from tweetstock_dagster.stages.sources.prices import PRICES

BY_TICKER = replace(PRICES, files_by="ticker")


def ask(lake, query):
    with duckdb.connect(publish(lake), read_only=True) as connection:
        return connection.sql(query).fetchall()


def test_a_write_replaces_only_its_parts_and_a_name_is_no_path(lake):
    lake.write(BY_TICKER, pl.concat([bars("A", [1, 2]), bars("../'B", [3])]))
    lake.write(BY_TICKER, bars("../'B", [4]), parts=["../'B"])
    assert sorted(lake.read("prices")["close"]) == [1, 2, 4]
    assert {path.parent.parent.name for path in lake.files("prices")} == {"prices"}


def test_a_table_of_an_earlier_release_gains_todays_columns_and_files(lake):
    earlier = replace(BY_TICKER, columns=PRICES.columns[:-1])
    lake.write(earlier, pl.concat([bars("A", [1]), bars("B", [2])]))
    assert lake.read("prices").schema == PRICES.schema
    lake.write(PRICES, bars("B", [3]), where=pl.col("ticker") == "B")
    assert [path.parent.name for path in lake.files("prices")] == ["prices"]
    assert ask(lake, "select close, break_reason from prices order by 1") == [(1, None), (3, None)]


@pytest.mark.parametrize("files_by", [None, "month"])
def test_any_writes_leave_the_rows_that_were_asked_for(lake, monkeypatch, files_by):
    monkeypatch.setattr(layout, "SMALL", 1_500)
    monkeypatch.setattr(layout, "MOST_FILES", 3)
    rng, contract = np.random.default_rng(0), replace(PRICES, files_by=files_by, dated_by="session")
    rows = PRICES.conform(pl.concat(bars(ticker, rng.uniform(1, 9, 60)) for ticker in "ABC"))
    expected = rows.clear()
    for _ in range(40):
        first, last = rows["session"].sample(2, seed=int(rng.integers(999))).sort()
        where = pl.col("session").is_between(first, last)
        given = rows.filter(where)
        # Mostly the same rows again; else one fewer, or one twice.
        given = [given, given, given[1:], pl.concat([given, given[:1]])][rng.integers(4)]
        lake.write(contract, given, where, contract.parts_between(first, last))
        expected = pl.concat([expected.remove(where), given])
        assert_frame_equal(lake.read("prices"), expected, check_row_order=False)
    assert len(pl.read_delta(str(lake.folder("prices").path))) == len(expected)


def test_one_more_day_writes_about_a_days_rows_and_files_stay_few(lake, monkeypatch):
    monkeypatch.setattr(layout, "SMALL", 1_500)
    rng = np.random.default_rng(0)
    rows = pl.concat(bars(f"T{number}", rng.uniform(1, 9, 130)) for number in range(20))
    seen, written = set(), []
    for day in rows["session"].unique().sort()[100:]:
        known = rows.filter(pl.col("session") <= day)
        # The last day's bars are still to be revised.
        lake.write(PRICES, known.with_columns(volume=pl.when(session=day).then(0).otherwise(1)))
        written.append(sum(len(pl.read_parquet(new)) for new in set(lake.files("prices")) - seen))
        seen.update(lake.files("prices"))
        assert len(lake.files("prices")) <= layout.MOST_FILES + 2
    assert written[1] <= 3 * 20 and np.mean(written[1:]) < 8 * 20


@pytest.mark.parametrize("is_record", [True, False])
def test_a_first_commit_that_is_cut_short_is_no_damage(lake, monkeypatch, is_record):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    table = replace(PRICES, is_record=is_record)
    monkeypatch.setitem(contracts(), "prices", table)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(delta, "create_table_with_add_actions", interrupt)
        lake.write(table, bars("A", [1]))
    assert lake.read("prices").is_empty()
    lake.write(table, bars("A", [2]), where=pl.lit(False))
    assert lake.read("prices")["close"].to_list() == [2]
    assert not (lake.root / "damaged").exists()


def test_a_newer_format_is_refused(lake):
    (lake.root / "lake.json").write_text(json.dumps({"format": 99, "synthetic": False}))
    with pytest.raises(UserError, match="Upgrade"):
        Lake.open(lake.root)


@pytest.mark.parametrize(
    ("text", "message"),
    [("[market\n", "not valid TOML"), ("[cleaning]\nmax_cashtag = 3", "cleaning.max_cashtag")],
)
def test_a_fault_in_the_settings_is_named(lake, text, message):
    (lake.root / "tweetstock.toml").write_text(text)
    with pytest.raises(UserError, match=message):
        Lake.open(lake.root)


def test_saving_a_setting_keeps_the_users_comments(lake):
    (lake.root / "tweetstock.toml").write_text("[market]\nexchange = 'XLON' # mine\n")
    Lake.open(lake.root).configure({"market": {"tickers": ["VOD.L"]}})
    assert "# mine" in (lake.root / "tweetstock.toml").read_text()
    assert Lake.open(lake.root).settings.market.tickers == ("VOD.L",)


def test_an_empty_lake_has_every_table_with_its_comments(lake):
    columns = ask(
        lake, "select table_name, column_name, comment from duckdb_columns() where not internal"
    )
    assert set(columns) == {
        (table.name, column.name, column.description)
        for table in contracts().values()
        for column in table.columns
    }
    assert ask(lake, "select count(*) from daily_sentiment") == [(0,)]


def test_a_new_description_reaches_the_warehouse_without_a_commit(lake):
    (lake.root / "dbt_like_sql").mkdir()
    for text in ("First.", "Second."):
        (lake.root / "dbt_like_sql" / "mine.sql").write_text(f"-- {text}\nselect 1 as one")
        build(lake, stages=["mine"])
        assert ask(lake, "select comment from duckdb_views() where view_name = 'mine'") == [(text,)]


def test_a_moved_lake_is_read_at_its_new_place(lake, tmp_path):
    lake.write(PRICES, bars("A", [1, 2]))
    publish(lake)
    moved = Lake.open(shutil.move(lake.root, tmp_path / "it's 100% *here*"))
    assert ask(moved, "select sum(close) from prices") == [(3,)]


def test_an_open_connection_keeps_its_snapshot_and_blocks_nothing(lake):
    lake.write(PRICES, bars("A", [1]))
    with duckdb.connect(publish(lake), read_only=True) as analyst:
        lake.write(PRICES, bars("A", [2]))
        clean_up(lake)
        assert analyst.sql("select close from prices").fetchall() == [(1,)]
    assert ask(lake, "select close from prices") == [(2,)]


@pytest.mark.parametrize("ending", ["c.close()", "os._exit(0)"])
def test_an_analysts_tables_are_set_aside_and_never_lost(lake, ending):
    path = publish(lake)
    assert not path.stat().st_mode & 0o222
    path.chmod(0o644)
    script = f"""import duckdb, os, sys
c = duckdb.connect(sys.argv[1])
c.execute('create table mine as select 7')
{ending}"""
    subprocess.run([sys.executable, "-c", script, path], check=True)
    lake.write(PRICES, bars("A", [1]))
    assert ask(lake, "select close from prices") == [(1,)]
    (kept,) = lake.root.glob("warehouse-edited-*.duckdb")
    with duckdb.connect(kept) as connection:
        assert connection.sql("from mine").fetchall() == [(7,)]


def test_cleaning_up_deletes_only_old_files_that_no_version_needs(lake):
    lake.write(PRICES, bars("A", [1]))
    (current,) = lake.files("prices")
    stray = shutil.copy(current, current.with_name("part-killed.snappy.parquet"))
    long_ago = time.time() - 30 * 86400
    for path in (current, stray):
        os.utime(path, (long_ago, long_ago))
    assert clean_up(lake) == 1
    assert not stray.exists()
    assert ask(lake, "select close from prices") == [(1,)]
