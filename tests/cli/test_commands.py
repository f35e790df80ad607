import csv
import io
import json
import os
import subprocess
import sys
import tomllib

import pytest

from tests.support import bars, built, free_port, posts
from tweetstock_dagster.cli.common import print_table
from tweetstock_dagster.engine.request import parse_request
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.sources.demo import demo_lake
from tweetstock_dagster.sources.ledger.extent import tracked


def test_sql_prints_json_csv_and_a_table(tweetstock):
    query = (
        "select 1.5 as a, 'nan'::double as a, timestamptz '2021-03-10 13:45:00+00' as t, "
        "['é'] as l, '=1+1 [b]' as s, -2 as n"
    )
    assert json.loads(tweetstock("sql", query, "--format", "json").stdout) == [
        {
            "a": 1.5,
            "a_1": None,
            "t": "2021-03-10T13:45:00+00:00",
            "l": ["é"],
            "s": "=1+1 [b]",
            "n": -2,
        }
    ]
    _, row = csv.reader(io.StringIO(tweetstock("sql", query, "--format", "csv").stdout))
    assert row[3:] == ['["é"]', "'=1+1 [b]", "-2"]
    assert "=1+1 [b]" in tweetstock("sql", query).stdout
    assert json.loads(tweetstock("sql", "from prices", "--format", "json").stdout) == []


def test_a_narrow_terminal_wraps_long_texts_and_cuts_no_figure(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "55")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    row = ["forward_return_1d", "0.000084", "many words " * 5, "unseen"]
    print_table(["outcome", "p", "reason", "extra"], [row])
    shown, note = capsys.readouterr()
    assert "forward_return_1d" in shown and "0.000084" in shown and shown.count("words") == 5
    assert "unseen" not in shown and "extra" in note


def test_the_prompt_goes_on_after_a_mistake(tweetstock):
    typed = "select nothing;\ncreate table t as select 1;\nselect\n6 * 7;\nquit\nselect 99;"
    done = tweetstock("sql", input=typed, status=1)
    assert "42" in done.stdout
    assert "99" not in done.stdout
    assert "a file of your own" in done.stderr


def test_settings_prints_a_file_that_gives_the_same_settings(tweetstock, lake):
    changed = lake.configure(
        {"market": {"names": {"BRK-B": ["Berkshire"]}, "aliases": [{"symbol": "A", "ticker": "B"}]}}
    )
    assert Settings().override(tomllib.loads(tweetstock("settings").stdout)) == changed.settings


def test_status_names_the_next_step(tweetstock, small_lake, tmp_path):
    assert "tweetstock ingest" in tweetstock("status", "--lake", tmp_path / "new").stdout
    shown = tweetstock("status").stdout
    for fact in (
        "Tracked tickers: 3",
        "2021-01-05",
        "no_outages",
        "training_sets",
        "tweetstock run",
    ):
        assert fact in shown
    assert "clean_tweets" not in shown


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ((["APPL"], [], None, None), "no prices or posts for APPL"),
        (([], ["gpt"], None, None), "no model gpt"),
        (([], [], "3/4/2021", None), "YYYY-MM-DD"),
        (([], [], "2021-04-01", "2021-03-01"), "Swap"),
        (([], [], "2025-01-01", None), "posts run from 2021-01-04"),
    ],
)
def test_a_mistaken_request_is_named(small_lake_template, request_, message):
    with pytest.raises(UserError, match=message):
        parse_request(small_lake_template, *request_)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["predict"], "has no data"),
        (["predict", "--models", "gpt"], "no model gpt"),
        (["score", "absent.csv"], "Error: absent.csv: No such file or directory."),
    ],
)
def test_a_mistaken_command_gets_a_sentence(tweetstock, command, message):
    assert message in tweetstock(*command, status=1).stderr


def test_the_ui_refuses_a_mistyped_schedule(tweetstock, lake):
    lake.configure({"operations": {"training_cron": "often"}})
    port = free_port()
    assert "no cron expression" in tweetstock("ui", "--port", port, status=1, timeout=120).stderr


def test_a_new_lake_is_announced(tweetstock):
    assert "Created a new lake" in tweetstock("settings").stderr
    assert "Created" not in tweetstock("settings").stderr


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"fold": 2}, "models.fold: there is no such setting"),
        ({"names": "elm"}, "models.names: write a list"),
        ({"names": []}, "models.names: name at least one"),
        ({"names": ["gpt"]}, "models.names has gpt. .*choose from lstm[^;]*$"),
    ],
)
def test_a_mistaken_setting_is_named(changes, message):
    with pytest.raises(UserError, match=message):
        Settings().override({"models": changes})


def test_naming_a_ticker_that_has_only_posts_tracks_it(lake):
    built(lake, posts(("2021-03-01T14:00:00", "$brk.b")), stages=["raw_tweets"])
    assert tracked(parse_request(lake, ["BRK.B"], [], None, None)[0]) == ("BRK-B",)


def test_the_demo_and_a_users_data_never_share_a_lake(tweetstock, lake, tmp_path):
    assert "real data" in tweetstock("demo", "--lake", lake.root, status=1).stderr
    demo = demo_lake(tmp_path / "demo")
    refusal = tweetstock("ingest", demo.root / "sample", "--lake", demo.root, status=1)
    assert "synthetic" in refusal.stderr


@pytest.mark.parametrize("command", [["--help"], ["status"], ["sql", "select 1"]])
def test_quick_commands_load_no_heavy_library(command, small_lake):
    arguments = [sys.executable, "-X", "importtime", "-m", "tweetstock_dagster", *command]
    log = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    heavy = {"dagster", "tensorflow", "great_expectations", "nltk", "sklearn", "scipy", "pandas"}
    assert "typer" in loaded
    assert not loaded & heavy


def test_a_run_with_nothing_to_do_does_not_load_dagster(small_lake, tweetstock):
    tweetstock("run", "--until", "features")
    again = tweetstock(
        "run", "--until", "features", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    loaded = {line.rpartition("|")[2].strip() for line in again.stderr.splitlines()}
    assert "Nothing to do" in again.stderr
    assert "polars" in loaded
    assert "dagster" not in loaded


def test_an_old_symbol_names_the_ticker_that_has_the_prices(lake):
    built(lake, posts(("2021-03-01T14:00:00", "$FB")), bars("META", [5]), ["raw_tweets"])
    lake, request = parse_request(lake, ["FB"])
    assert request.tickers == tracked(lake) == ("META",)
