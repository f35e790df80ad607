import re
import shlex
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from html import unescape
from pathlib import Path

import duckdb
import pytest

from tests.quality.frames import WEEK, record, valid
from tests.report.lakes import commands, parse, words
from tweetstock_dagster.engine.quality import checks, results
from tweetstock_dagster.engine.stage import Scope
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.lake.warehouse import publish
from tweetstock_dagster.report import advice, data_docs, wording
from tweetstock_dagster.report.page import render


def page_after(lake, **frames):
    for table, frame in frames.items():
        record(lake, table, frame, Scope())
    return data_docs.build(lake).read_text("utf-8")


def test_failures_come_first_in_plain_words_with_their_days_and_what_to_do(lake):
    html = page_after(
        lake,
        tweet_sentiment=valid("tweet_sentiment", swn=[0, 0, 7, 0, 0]),
        daily_sentiment=valid("daily_sentiment", raw_count=[4, 4, 4, 4, 400], post_count=[1] * 5),
        prices=valid("prices")[[0, 1, 4]],
    )
    page = parse(html)
    assert [section["id"] for section in page.select("section")] == [
        "failures",
        "tweet_sentiment-values_in_range",
        "daily_sentiment-no_spam_surges",
        "prices-no_missing_sessions",
        "passes",
    ]
    assert words(page, "h1").startswith("3 of")
    assert "post_id is 2, vader is 1.0, swn is 7.0" in words(page, ".failure td")
    surge = words(page, "#daily_sentiment-no_spam_surges")
    cells = words(page, "#daily_sentiment-no_spam_surges tbody tr > *")
    assert cells == "5 Mar 2021 AAPL 1 of 400 posts were kept"
    assert "What should hold: No session has 50" in surge and "What to do: Excluded" in surge
    assert f"checked {wording.day(datetime.now(UTC))}, " in surge
    assert words(page, "#prices-no_missing_sessions tbody th") == "4 Mar 2021 3 Mar 2021"
    assert "no_suspected_splits" in words(page, "#passes details:not([open])")
    assert not re.search(r"https?://|<script|must belong", html)

    links = parse(render(lake)).select("#data dt a")
    assert [link["href"] for link in links] == [
        f"data_docs/index.html#{section['id']}" for section in page.select(".failure")
    ]


def test_a_query_lists_the_faults_that_the_page_leaves_out(lake):
    days = [WEEK[0] + timedelta(day) for day in range(30)]
    page = parse(
        page_after(lake, feed_sessions=valid("feed_sessions", days, feed_down=[True] * 30))
    )
    assert len(page.select(".failure tbody tr")) == 20
    assert "the latest 20 of 30" in words(page, ".failure .missing")
    (command,) = commands(page)
    assert shlex.split(command)[3:] == ["--lake", str(lake.root)]
    with duckdb.connect(publish(lake), read_only=True) as warehouse:
        assert warehouse.sql(shlex.split(command)[2]).pl()["first_day"].to_list() == days[::-1]
        for told in advice.BY_CHECK.values():
            assert not told.query or warehouse.sql(told.query).columns


def test_every_check_has_its_advice():
    declared = {rule.name for table in contracts().values() for rule in checks.declared(table)}
    assert declared == set(advice.BY_CHECK)


def test_users_text_stays_text(lake):
    post_id = "<b>$bold</b> {{ 1 + 1 }} & ${x}"
    page = page_after(lake, raw_tweets=valid("raw_tweets", WEEK[:2], post_id=[post_id] * 2))
    assert "<b>$bold" not in page
    assert post_id in unescape(page)


def test_an_empty_lake_gets_a_page_too(lake):
    assert "Nothing has been checked yet" in page_after(lake)
    assert "Nothing has been checked yet" in page_after(lake, prices=valid("prices").clear())


def test_each_row_that_a_sql_test_selects_is_listed_under_its_day(lake):
    wrong = valid("prices").select("ticker", "session", "close")
    check = checks.of_test("returns_are_possible", wrong)
    results.record_all(lake, [("price_features", Scope(), [check])])
    page = parse(page_after(lake))
    assert "What should hold: No price falls by all" in words(page, ".failure")
    assert words(page, ".failure tbody tr:last-child > *") == (
        "1 Mar 2021 AAPL selected by the test: close is 10.0"
    )


@pytest.mark.slow
def test_great_expectations_stays_silent_and_off_the_network():
    script = """
import os, sys

def stop_before_any_network_call(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        os._exit(3)

sys.addaudithook(stop_before_any_network_call)
from tests.quality.test_docs import page_after, valid
from tweetstock_dagster.lake.store import Lake
assert "at fault" in page_after(Lake.open(), prices=valid("prices", close=[-1] * 5))
"""
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=root)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
