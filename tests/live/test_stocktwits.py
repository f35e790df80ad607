import pytest

from tests.live.server import Reply
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.live import TransientError

LIMITED = {"response": {"status": 429}, "errors": [{"message": "Rate limit exceeded"}]}


@pytest.mark.parametrize(
    "limit", [Reply(429, LIMITED), Reply(200, LIMITED), Reply(429, b"<html>Slow down</html>")]
)
def test_an_hourly_limit_ends_the_poll_without_waiting(stocktwits, limit, pauses):
    stocktwits.server.publish(50)
    stocktwits.server.faults[2] = limit
    with pytest.raises(TransientError, match="rate limit") as failure:
        stocktwits.poll()
    assert (len(stocktwits.stored()), failure.value.wait, pauses) == (30, 3_600, [])


def test_an_unknown_symbol_is_named_and_the_others_go_on(stocktwits):
    stocktwits.server.publish(5)
    assert list(stocktwits.poll(symbols=["NO/PE", "AAPL"]).failed) == ["NO/PE"]
    assert stocktwits.server.requests[0].path == "/api/2/streams/symbol/NO%2FPE.json"
    assert stocktwits.stored() == stocktwits.server.posts


def test_a_block_page_is_not_retried(stocktwits):
    stocktwits.server.faults[1] = Reply(403, b"<html>Blocked</html>")
    with pytest.raises(UserError, match="check its terms"):
        stocktwits.poll()
    assert len(stocktwits.server.requests) == 1


@pytest.mark.parametrize("at_limit", ["empty page", "last page", "always more"])
def test_the_paging_limit_is_reported_once_and_polling_goes_on(stocktwits, at_limit):
    stocktwits.server.at_limit = at_limit
    stocktwits.server.publish(5, age=900)
    stocktwits.poll()
    stocktwits.server.publish(1_000)
    summary = stocktwits.poll()
    assert summary.posts == 800
    (note,) = summary.notes
    assert "AAPL: posts are missing from" in note
    assert f"up to post {sorted(stocktwits.server.posts)[-800]}" in note

    stocktwits.server.publish(3, age=1)
    summary = stocktwits.poll()
    assert (summary.posts, summary.notes, len(stocktwits.stored())) == (3, [], 808)


def test_a_long_sweep_that_meets_the_stored_posts_reports_no_gap(stocktwits):
    stocktwits.server.publish(5, age=900)
    stocktwits.poll()
    stocktwits.server.publish(780)
    summary = stocktwits.poll()
    assert (summary.posts, summary.notes) == (780, [])
    assert stocktwits.stored() == stocktwits.server.posts


@pytest.fixture
def interrupted(stocktwits):
    """After a poll of two requests, which left 70 posts unread."""
    stocktwits.server.publish(100, age=900)
    stocktwits.server.faults[2] = Reply(429, LIMITED)
    with pytest.raises(TransientError):
        stocktwits.poll()


def test_a_gap_that_has_slipped_past_the_limit_is_given_up(stocktwits, interrupted):
    stocktwits.server.publish(790)
    assert "posts are missing" in stocktwits.poll().notes[0]
    assert stocktwits.poll().notes == []


def test_a_poll_that_fails_later_still_reports_the_gap(stocktwits, interrupted):
    stocktwits.server.publish(900)
    # 27 pages, two empty ones, and then the gap that the first poll left.
    stocktwits.server.faults[2 + 30] = Reply(429, LIMITED)
    with pytest.raises(TransientError, match=r"rate limit.*posts are missing"):
        stocktwits.poll()
