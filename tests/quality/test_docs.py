import re
from html import unescape

from tests.quality.frames import WEEK, valid
from tweetstock_dagster.lake.tables import contracts
from tweetstock_dagster.pipeline.stage import Scope
from tweetstock_dagster.quality import docs
from tweetstock_dagster.quality.checks import validate
from tweetstock_dagster.quality.results import record


def page_after(lake, **frames):
    for table, frame in frames.items():
        record(lake, table, Scope(), validate(lake, contracts()[table], frame))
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
    assert "values must be greater than or equal to -1 and less than or equal to 1" in text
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
