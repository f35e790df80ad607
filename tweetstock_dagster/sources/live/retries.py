"""Trying a request again, but only when waiting helps. Nothing above this retries a poll."""

import logging
import time
from collections.abc import Callable, Mapping
from typing import cast

import tenacity

from tweetstock_dagster.settings.live import LiveSettings
from tweetstock_dagster.sources.live.outcome import TransientError

TIMEOUT_SECONDS = 30
log = logging.getLogger(__name__)


def retrying[Result](call: Callable[[], Result], settings: LiveSettings) -> Result:
    """Backs off after each `TransientError`, or waits as long as it asks if that is allowed."""
    backoff = tenacity.wait_exponential(multiplier=settings.backoff_seconds)

    def is_worth_waiting(error: BaseException) -> bool:
        return isinstance(error, TransientError) and (error.wait or 0) <= settings.max_wait_seconds

    def pause(state: tenacity.RetryCallState) -> float:
        asked = _failure(state).wait
        return backoff(state) if asked is None else asked

    def announce(state: tenacity.RetryCallState) -> None:
        log.warning("%s Trying again in %.0f s.", _failure(state), state.upcoming_sleep)

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_worth_waiting),
        stop=tenacity.stop_after_attempt(settings.attempts),
        wait=pause,
        before_sleep=announce,
        sleep=time.sleep,
        reraise=True,
    )(call)


def _failure(state: tenacity.RetryCallState) -> TransientError:
    return cast(TransientError, state.outcome and state.outcome.exception())


def rate_limited(source: str, headers: Mapping[str, str], window_seconds: float) -> TransientError:
    """The error for a 429. Where no header says when the limit lifts, it lasts a whole window."""
    reset = headers.get("x-rate-limit-reset") or headers.get("x-ratelimit-reset", "")
    if reset.isdecimal():
        wait = max(int(reset) - time.time(), 0) + 1
    else:
        delay = headers.get("retry-after", "")
        wait = int(delay) if delay.isdecimal() else window_seconds
    return TransientError(f"{source}'s rate limit is reached, for {wait:.0f} s.", wait)
