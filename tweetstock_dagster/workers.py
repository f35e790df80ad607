"""Worker processes for a command's pure-Python work, which threads could only take turns at.

Each has pipes of its own, so either side sees at once when the other dies. The standard library's
pools share one pipe, and hang if a worker is killed while it writes to it.
"""

import gc
import importlib
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import LifoQueue, SimpleQueue
from types import ModuleType
from typing import IO, Any, TypeVar

from tweetstock_dagster.errors import UserError

Result = TypeVar("Result")
_pools: list[LifoQueue["_Worker"]] = []
# Some libraries' modules import each other in circles, which two threads must not do at once.
_IMPORTING = threading.Lock()


@contextmanager
def worker_processes(count: int, *modules: str) -> Iterator[None]:
    """Lets `in_worker` use up to `count` processes. With `modules` to import, they start now."""
    workers = [_Worker(modules) for _ in range(count)]
    idle: LifoQueue[_Worker] = LifoQueue()
    _pools.append(idle)
    try:
        for worker in workers:
            idle.put(worker)
            if modules:
                worker.start()
        yield
    finally:
        _pools.pop()
        for worker in workers:
            worker.stop()


def in_worker(function: Callable[..., Result], *arguments: Any) -> Result:
    """Calls the function in a worker process if there are any, and else here."""
    if not _pools:
        return function(*arguments)
    worker = (idle := _pools[-1]).get()
    try:
        result, error = worker.ask(pickle.dumps((function, arguments)))
    finally:
        idle.put(worker)
    if error:
        raise error
    return result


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


class _Worker:
    def __init__(self, modules: tuple[str, ...]) -> None:
        self._command = [sys.executable, "-P", "-m", __name__, *modules]
        self._process: Any = None

    def start(self) -> None:
        # In a session of its own, so that Ctrl-C reaches only the command.
        self._process = self._process or subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,
        )

    def ask(self, request: bytes) -> Any:
        self.start()
        try:
            _send(request, self._process.stdin)
            return pickle.load(self._process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise UserError(
                "A worker process was killed, perhaps for lack of memory. Repeat the command."
            ) from None

    def stop(self) -> None:
        """It holds nothing that counts, and may be in an import that nobody needed."""
        if self._process:
            with suppress(BrokenPipeError), self._process:
                self._process.kill()


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _serve(modules: list[str]) -> None:
    """Answers requests, and imports the modules while there are none."""
    requests: SimpleQueue[bytes] = SimpleQueue()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        while modules and requests.empty():
            with lasting_objects():
                load(modules.pop(0))
        try:
            function, arguments = pickle.loads(requests.get())
            answer: tuple[object, Exception | None] = function(*arguments), None
        except Exception as error:
            error.add_note(traceback.format_exc())
            answer = None, error
        with suppress(BrokenPipeError):
            _send(answer, answers)


if __name__ == "__main__":
    _serve(sys.argv[1:])
