"""Worker processes for a command's pure-Python work, which threads could only take turns at.

Only commands start them: a new process imports the main script again, which a user's may not bear.
"""

import gc
import importlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any, TypeVar

from tweetstock_dagster.errors import UserError

Result = TypeVar("Result")
_pools: list[ProcessPoolExecutor] = []


@contextmanager
def worker_processes(count: int, *modules: str) -> Iterator[None]:
    """Lets `in_worker` use up to `count` processes. One imports `modules` in the meantime."""
    _pools.append(pool := ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start))
    for module in modules:
        pool.submit(_import, module)
    try:
        yield
    finally:
        _pools.pop()
        # They hold nothing that counts, and may be in the middle of an import that nobody needed.
        for worker in multiprocessing.active_children():
            worker.kill()
        pool.shutdown(cancel_futures=True)


def in_worker(function: Callable[..., Result], *arguments: Any) -> Result:
    """Calls the function in a worker process if there are any, and else here."""
    if not _pools:
        return function(*arguments)
    try:
        return _pools[-1].submit(function, *arguments).result()
    except BrokenProcessPool:
        raise UserError(
            "A worker process was killed, perhaps for lack of memory. Repeat the command."
        ) from None


def collect_garbage_seldom() -> None:
    """Imports make millions of lasting objects, which the default would keep scanning."""
    gc.set_threshold(200_000, 50, 100)


def _start() -> None:
    collect_garbage_seldom()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _import(module: str) -> None:
    importlib.import_module(module)
