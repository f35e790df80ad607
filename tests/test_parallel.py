import threading

import pytest

from tweetstock_dagster.parallel import map_tasks
from tweetstock_dagster.settings import Settings


def test_an_interruption_does_not_wait_for_the_running_tasks():
    started, released, finished = threading.Event(), threading.Event(), threading.Event()

    def fit(_):
        started.set()
        released.wait(30)
        finished.set()

    def items():
        yield 1
        started.wait(30)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(map_tasks(fit, items(), Settings(), threads=2))
    assert not finished.is_set()
    released.set()
