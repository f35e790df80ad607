"""What X and StockTwits must both do, each through its real client."""

import random
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.live.server import DROP, Reply
from tweetstock_dagster import open_lake
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.sources.live import SOURCES, TransientError, configured

FAULT = Reply(503, b"<html>Service Unavailable</html>")
CUT_SHORT = Reply(200, b'{"da', {"Content-Length": 500})


def window_limit(seconds):
    body = {"response": {"status": 429}, "errors": [{"message": "Rate limit exceeded"}]}
    return Reply(429, body, {"x-rate-limit-reset": int(time.time()) + seconds})


def test_several_pages_and_an_empty_one_then_only_what_is_new(feed):
    feed.server.publish(250)
    feed.server.faults[2] = feed.server.empty_page
    assert feed.poll().posts == 250
    assert feed.stored() == feed.server.posts

    feed.server.publish(5, age=1)
    assert feed.poll().posts == 5
    assert feed.poll().posts == 0


@pytest.mark.parametrize("fault", [FAULT, DROP, CUT_SHORT, Reply(200, b"<html>"), Reply(200, {})])
def test_a_passing_fault_is_retried_with_backoff(feed, fault, pauses):
    feed.server.publish(110)
    feed.server.faults |= {2: fault, 3: fault}
    feed.poll()
    assert feed.stored() == feed.server.posts
    assert pauses == [1, 2]


def test_a_window_limit_is_waited_out(feed, pauses):
    feed.server.publish(110)
    feed.server.faults[2] = lambda request: window_limit(600)
    feed.poll()
    assert feed.stored() == feed.server.posts
    assert pauses == [pytest.approx(600, abs=30)]


@pytest.mark.parametrize("faults", [[FAULT] * 4, [DROP] * 4, [window_limit(50_000)]])
def test_a_lasting_fault_keeps_what_came_and_the_next_poll_leaves_no_gap(feed, faults):
    feed.server.publish(150)
    feed.server.faults |= dict(enumerate(faults, start=2))
    with pytest.raises(TransientError):
        feed.poll()
    assert sorted(feed.stored()) == sorted(feed.server.served) != []

    feed.server.publish(20, age=1)
    feed.poll()
    assert feed.stored() == feed.server.posts
    assert sorted(feed.server.served) == sorted(feed.server.posts)


@pytest.mark.parametrize("seed", range(2))
def test_any_run_of_interruptions_gives_each_post_once(feed, seed):
    chance = random.Random(seed)
    for age in (500, 400, 300):
        feed.server.publish(chance.randrange(250), age)
        feed.server.faults = {len(feed.server.requests) + chance.randint(1, 4): window_limit(5_000)}
        with suppress(TransientError):
            feed.poll()
    feed.server.faults.clear()
    feed.poll()
    assert feed.stored() == feed.server.posts
    assert sorted(feed.server.served) == sorted(feed.server.posts)


@pytest.mark.slow
def test_a_killed_poll_loses_nothing(feed):
    def kill(request):
        process.kill()
        return DROP

    feed.server.publish(150)
    feed.server.faults[2] = kill
    process = subprocess.Popen([Path(sys.executable).with_name("tweetstock"), "poll"])
    assert process.wait(120) == -9

    summary = feed.poll()
    assert feed.stored() == feed.server.posts
    assert sorted(feed.server.served) == sorted(feed.server.posts)
    if feed.name == "x":  # The page that the kill cut off may have been billed.
        assert "250 of this month's" in summary.notes[-1]


def test_the_first_poll_does_not_page_back_for_ever(feed):
    feed.server.publish(200, age=3 * 86_400)
    feed.server.publish(10)
    feed.poll()
    assert len(feed.server.requests) == 1
    assert feed.stored().items() <= feed.server.posts.items()
    assert set(sorted(feed.server.posts)[-10:]) <= set(feed.stored())


def test_sources_are_off_until_configured(lake, tweetstock):
    assert configured(Settings()) == []
    assert configured(Settings().override({"live": {"yahoo": {"tickers": ["F"]}}})) == ["yahoo"]
    with pytest.raises(UserError, match=r"Set live\.x\.queries"):
        SOURCES["x"](lake)
    assert "No live source is on" in tweetstock("poll", status=1).stderr


def test_the_command_goes_on_after_a_failed_source_and_says_so(x, stocktwits, tweetstock):
    x.server.faults[1] = Reply(401, {"detail": f"Bad token {x.token}"})
    stocktwits.server.publish(3)
    done = tweetstock("poll", status=1)
    assert done.stdout == "stocktwits: 3 posts, 0 price bars\n"
    assert "Check $X_BEARER_TOKEN" in done.stderr
    assert x.token not in done.stderr


def test_python_goes_on_after_a_failed_source_and_then_raises(x, stocktwits):
    x.server.faults[1] = Reply(401, {"detail": "Bad token"})
    stocktwits.server.publish(3)
    opened = open_lake(progress=False)
    with pytest.raises(UserError, match=r"x: .*Check \$X_BEARER_TOKEN"):
        opened.poll()
    stocktwits.server.publish(2)
    assert opened.poll("stocktwits").rows() == [("stocktwits", 2, 0)]
