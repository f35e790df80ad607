"""Saying every few seconds what a long task is at."""

import threading
import time
from collections.abc import Callable

SECONDS = 4.0


class Pulse:
    """While it is entered, it says what `step` gives. A quick task says nothing."""

    def __init__(self, say: Callable[[str], None], doing: str) -> None:
        self.step: Callable[[], str] = lambda: doing
        self._say, self._is_over = say, threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Pulse:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._is_over.set()
        self._thread.join()

    def _beat(self) -> None:
        started = time.monotonic()
        while not self._is_over.wait(SECONDS):
            self._say(f"{self.step()} ({time.monotonic() - started:,.0f} s)")
