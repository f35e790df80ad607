"""Trying again, but only when waiting helps."""

import logging
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from tweetstock_dagster.settings.live import LiveSettings
from tweetstock_dagster.sources.live.outcome import TransientError

Result = TypeVar("Result")

TIMEOUT_SECONDS = 30
log = logging.getLogger(__name__)


def retrying(call: Callable[[], Result], settings: LiveSettings) -> Result:
    """Backs off after each `TransientError`, or waits as long as it asks if that is allowed."""
    for attempt in range(settings.attempts - 1):
        try:
            return call()
        except TransientError as error:
            if error.wait is not None and error.wait > settings.max_wait_seconds:
                raise
            pause = settings.backoff_seconds * 2**attempt if error.wait is None else error.wait
            log.warning("%s Trying again in %.0f s.", error, pause)
            time.sleep(pause)
    return call()


def rate_limited(source: str, headers: Mapping[str, str], window_seconds: float) -> TransientError:
    """The error for a 429. Where no header says when the limit lifts, it lasts a whole window."""
    reset = headers.get("x-rate-limit-reset") or headers.get("x-ratelimit-reset", "")
    if reset.isdecimal():
        wait = max(int(reset) - time.time(), 0) + 1
    else:
        delay = headers.get("retry-after", "")
        wait = int(delay) if delay.isdecimal() else window_seconds
    return TransientError(f"{source}'s rate limit is reached, for {wait:.0f} s.", wait)
