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
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any, TypeVar

from tweetstock_dagster.errors import UserError

Result = TypeVar("Result")
_pools: list[ProcessPoolExecutor] = []
_to_import: list[str] = []
# Some libraries' modules import each other in circles, which two threads must not do at once.
_IMPORTING = threading.Lock()


@contextmanager
def worker_processes(count: int, *modules: str) -> Iterator[None]:
    """Lets `in_worker` use up to `count` processes, which import `modules` while they are idle."""
    _pools.append(pool := ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start))
    _to_import[:] = modules
    _import_next()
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
        result = _pools[-1].submit(function, *arguments)
        _import_next()
        return result.result()
    except BrokenProcessPool:
        raise UserError(
            "A worker process was killed, perhaps for lack of memory. Repeat the command."
        ) from None


def load(module: str) -> ModuleType:
    with _IMPORTING:
        return importlib.import_module(module)


def call(module: str, function: str, *arguments: Any) -> Any:
    """For `in_worker`, with a function whose module this process need then never import."""
    return getattr(load(module), function)(*arguments)


@contextmanager
def lasting_objects() -> Iterator[None]:
    """For heavy imports, whose millions of objects the garbage collector would scan in vain."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _import_next() -> None:
    with suppress(IndexError):
        _pools[-1].submit(_import, _to_import.pop(0))


@lasting_objects()
def _import(module: str) -> None:
    load(module)
