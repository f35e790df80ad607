import re
import subprocess
import sys
from html import unescape
from pathlib import Path

import pytest

from tests.quality.frames import WEEK, record, valid
from tweetstock_dagster.engine.quality import docs
from tweetstock_dagster.engine.stage import Scope


def page_after(lake, **frames):
    for table, frame in frames.items():
        record(lake, table, frame, Scope())
    return docs.build(lake).read_text("utf-8")


def test_the_page_shows_each_check_and_the_rows_at_fault(lake):
    page = page_after(
        lake,
        tweet_sentiment=valid("tweet_sentiment", swn=[0, 0, 7, 0, 0]),
        feed_sessions=valid("feed_sessions", feed_down=[True] * 5),
        prices=valid("prices"),
    )
    text = " ".join(re.sub(r"<[^>]*>", " ", page).split())
    assert "feed_sessions no_outages (warning) prices none tweet_sentiment values_in_range" in text
    assert (
        "vader, swn, sswn values must be greater than or equal to -1 and less than or equal to 1"
        in text
    )
    assert "post_id=2, vader=1.0, swn=7.0" in text
    assert "5 at fault" in text
    assert page.count("fa-times ") == 2
    assert not re.search(r"https?://|<script", page)


def test_users_text_stays_text(lake):
    post_id = "<b>$bold</b> {{ 1 + 1 }} & ${x}"
    page = page_after(lake, raw_tweets=valid("raw_tweets", WEEK[:2], post_id=[post_id] * 2))
    assert "<b>" not in page
    assert post_id in unescape(page)


def test_an_empty_lake_gets_a_page_too(lake):
    assert "Nothing has been checked yet" in page_after(lake)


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
