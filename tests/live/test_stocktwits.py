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
