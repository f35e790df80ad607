import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from tests.live.server import StockTwits, X, serving
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger.merge import merged_posts
from tweetstock_dagster.sources.live import SOURCES, retries


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that each retry would have slept."""
    asked = []
    monkeypatch.setattr(retries, "time", SimpleNamespace(time=time.time, sleep=asked.append))
    return asked


class Rig:
    """A lake whose one live source is a loopback server."""

    token = "AAAA%2Fsecret-token"

    def __init__(self, lake, name, server):
        self.root, self.name, self.server = lake.root, name, server

    def poll(self, **changes):
        return SOURCES[self.name](Lake.open(self.root).override({"live": {self.name: changes}}))

    def stored(self):
        """Post times by id, for the posts that arrived whole."""
        today = datetime.now(UTC).date()
        posts = merged_posts(Lake.open(self.root), today - timedelta(70), today)
        assert posts["text"].str.ends_with("whole: $AAPL").all()
        return {int(i): at for i, at in posts.select("post_id", "created_at").rows()}


@contextmanager
def _rig(lake, name, server, **switch):
    with serving(server) as url:
        yield Rig(lake.configure({"live": {name: {"base_url": url, **switch}}}), name, server)


@pytest.fixture
def clock(monkeypatch):
    """Sets the time that the polls and the servers see, from where it runs on."""
    real = time.time

    def set_to(moment):
        offset = moment.timestamp() - real()
        monkeypatch.setattr(time, "time", lambda: real() + offset)

    return set_to


@pytest.fixture
def x(lake, monkeypatch):
    """With a budget whose pace holds no test back, on any day of the month."""
    monkeypatch.setenv("X_BEARER_TOKEN", Rig.token)
    with _rig(lake, "x", X(), queries=["$AAPL"], posts_per_month=100_000) as rig:
        yield rig


@pytest.fixture
def stocktwits(lake):
    with _rig(lake, "stocktwits", StockTwits(), symbols=["AAPL"]) as rig:
        yield rig


@pytest.fixture(params=["x", "stocktwits"])
def feed(request):
    return request.getfixturevalue(request.param)
