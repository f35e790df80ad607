import errno
import inspect
import pickle
import subprocess
import sys
from datetime import date, timedelta
from types import ModuleType

import duckdb
import pandas as pd
import polars as pl
import pytest

from tests.support import built, posts
from tweetstock_dagster import UserError, open_lake, score
from tweetstock_dagster.api.display import say
from tweetstock_dagster.api.failures import plain_errors
from tweetstock_dagster.sentiment import vader_scores

PRICES = pd.DataFrame(
    {"Close": [10.0, 11.0]}, index=pd.DatetimeIndex(["2021-03-01", "2021-03-02"], tz="US/Eastern")
)


@pytest.fixture
def opened():
    return open_lake(progress=False)


def test_importing_the_package_loads_no_library():
    program = "import sys; from tweetstock_dagster import open_lake; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "tweetstock_dagster" in done.stdout.split()
    assert not {"polars", "pydantic", "duckdb", "typer"} & set(done.stdout.split())


def test_the_public_functions_have_signatures_for_editors_and_notebooks(opened):
    methods = inspect.getmembers(opened, inspect.ismethod)
    for function in open_lake, score, vader_scores, *dict(methods).values():
        assert inspect.signature(function).return_annotation is not inspect.Signature.empty


def test_a_quiet_lake_can_be_sent_to_another_process(opened):
    assert pickle.loads(pickle.dumps(opened)).settings() == opened.settings()


def test_progress_is_printed_while_another_thread_imports_ipython(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "IPython", ModuleType("IPython"))
    say("still running")
    assert capsys.readouterr().err == "still running\n"


def test_frames_are_read_as_files_are_and_can_be_undone(opened):
    said = pl.DataFrame({"when": ["2021-03-01 09:00"], "words": ["$ACME soars"]})
    options = {"map": {"text": "words", "time": "when"}, "timezone": "America/New_York"}
    taken = opened.ingest(said, PRICES, ticker="acme", **options)
    assert taken.select("kind", "new", "first").rows() == [
        ("posts", 1, date(2021, 3, 1)),
        ("prices", 2, date(2021, 3, 1)),
    ]
    assert opened.ingest([PRICES, said.lazy()], ticker="acme", **options).is_empty()
    assert len(opened.undo(PRICES)) == 1
    assert opened.sql("select posts, prices from ingested_files").rows() == [(1, 0)]
    assert len(list((opened.path / "frames").iterdir())) == 1


def test_a_frame_of_several_tickers_from_yfinance_is_read(opened):
    wide = pd.concat({("Close", "AAA"): PRICES["Close"], ("Close", "BBB"): PRICES["Close"]}, axis=1)
    assert opened.ingest(wide).select("new", "tickers").row(0) == (4, ["AAA", "BBB"])


def test_a_bad_file_is_raised_after_the_good_ones_are_in(opened):
    with pytest.raises(UserError, match=r"absent\.csv: There is no such file"):
        opened.ingest("absent.csv", PRICES, ticker="ACME")
    assert opened.sql("select sum(prices) from ingested_files").item() == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lake: lake.ingest({"a": 1}), "This is a dict"),
        (lambda lake: lake.ingest(PRICES, timezone="Mars"), "Mars"),
        (lambda lake: lake.sql("select nothing"), "nothing"),
        (lambda lake: lake.sql("create table t as select 1"), "a file of your own"),
        (lambda lake: lake.sql("select [interval 1 day]"), "Cast it"),
        (lambda lake: lake.predict(), "has no data"),
        (lambda lake: lake.poll(), "No live source is on"),
        (lambda lake: lake.poll(["x", "fax"]), "no source 'fax'"),
        (lambda lake: lake.ingest(PRICES, map="close"), "NAME=VALUE"),
        (lambda lake: lake.ingest(PRICES, labels="0=bearish,1=glad"), "'glad' must be"),
        (lambda lake: lake.today(3), "YYYY-MM-DD"),
        (lambda lake: lake.fetch("bert"), "no resource"),
        (lambda lake: lake.explain(), "either a text"),
        (lambda lake: lake.audit(models="elm"), "goes with"),
        (lambda lake: lake.configure({"models": {"fold": 2}}), "no such setting"),
    ],
)
def test_a_mistake_is_a_plain_error(opened, call, message):
    with pytest.raises(UserError, match=message):
        call(opened)


@pytest.mark.parametrize("experiment", [None, "new"])
@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"until": "soon"}, "no step soon"),
        ({"models": "bert"}, "no model bert"),
        ({"only": "prizes", "models": "elm"}, "no asset prizes"),
        ({"tickers": "NONE"}, "no prices or posts"),
        ({"first": "3/4/2021"}, "YYYY-MM-DD"),
        ({"force": True}, "needs the assets"),
    ],
)
def test_a_mistaken_run_saves_nothing(opened, experiment, mistake, message):
    before = opened.settings()
    with pytest.raises(UserError, match=message):
        opened.run(experiment=experiment, settings={"models": {"names": ["nb"]}}, **mistake)
    assert opened.settings() == before
    assert not (opened.path / "experiments").exists()


def test_a_full_disk_and_a_damaged_file_are_plain_errors(small_lake):
    with pytest.raises(UserError, match="The disk is full"), plain_errors():
        raise OSError(errno.ENOSPC, "No space left on device")
    file = small_lake.files("session_tweets")[0]
    file.write_bytes(bytes(file.stat().st_size))
    opened = open_lake(progress=False)
    with pytest.raises(UserError, match="damaged"):
        opened.status()
    assert opened.verify()["can_repair"].to_list() == [True]


def test_a_long_lived_object_sees_later_data_and_settings(opened, lake, monkeypatch, tmp_path):
    assert opened.sql("from raw_tweets").is_empty()
    monkeypatch.chdir(tmp_path)
    with duckdb.connect(lake.root / "warehouse.duckdb", read_only=True):
        built(lake, posts(("2021-03-01T14:00:00", "$ACME")), stages=["raw_tweets"])
        assert opened.sql("select text from raw_tweets").item() == "$ACME"
    (lake.root / "tweetstock.toml").write_text("models.folds = 3")
    assert opened.settings()["models"]["folds"] == 3


def test_sql_takes_parameters_and_frames(opened):
    query = "select max(Close) * ?, max(date) - min(date), sum(1) as n, 5 as n from mine"
    assert opened.sql(query, 2, mine=PRICES).row(0) == (22.0, timedelta(days=1), 2, 5)


def test_status_today_and_explanations_are_frames(small_lake):
    opened = open_lake(progress=False)
    status = opened.status()
    assert status.filter(name="Tracked tickers")["detail"].item() == "3"
    assert "training_sets" in status.filter(kind="out of date")["name"]
    terms = opened.explain("$AAA beats, $BBB crashes")
    assert terms.filter(ticker="AAA")["sswn"][0] > 0 > terms.filter(ticker="BBB")["sswn"][0]
    query = "select ticker, session, post_count from daily_sentiment order by 3 desc, 1, 2"
    ticker, session, count = opened.sql(query).row(0)
    assert opened.today(session).filter(ticker=ticker)["posts"].item() == count
    assert len(opened.explain(ticker=ticker, date=session, posts=True)) == count
    assert opened.explain(ticker=ticker, date=str(session))["weight"].abs().min() > 0
