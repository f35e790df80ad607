"""Worker processes for pure-Python work, which threads could only take turns at.

Each has pipes of its own, so either side sees at once when the other dies. The pools of the
standard library and of loky share one pipe: they hang if a worker is killed while it writes to it,
and their workers outlive a parent that is killed.
"""

import atexit
import gc
import importlib
import multiprocessing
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
from typing import IO, Any

from tweetstock_dagster.errors import UserError

# Some libraries' modules import each other in circles, which two threads must not do at once.
_IMPORTING = threading.Lock()


class Pool:
    """Up to `count` processes. Each starts when it is first needed, and ends with this one."""

    def __init__(self, count: int) -> None:
        self._workers = [_Worker() for _ in range(count)]
        self._idle: LifoQueue[_Worker] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
            atexit.register(worker.stop)

    def call[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        worker = self._idle.get()
        try:
            result, error = worker.ask(pickle.dumps((function, arguments)))
        finally:
            self._idle.put(worker)
        if error:
            raise error
        return result

    def start(self, *modules: str) -> None:
        """Starts them now, to import the modules while they have nothing else to do."""
        for worker in self._workers:
            worker.start(*modules)

    def stop(self) -> None:
        """Frees their memory, once each has finished what it is doing."""
        for worker in self._workers:
            with worker.turn:
                worker.stop()


def load(module: str) -> ModuleType:
    with _IMPORTING:
        return importlib.import_module(module)


def call(module: str, function: str, *arguments: Any) -> Any:
    """For `Pool.call`, with a function whose module this process need then never import."""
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
    def __init__(self) -> None:
        self.turn = threading.Lock()
        self._process: Any = None

    def start(self, *modules: str) -> None:
        # In a session of its own, so that Ctrl-C reaches only the command.
        self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,
        )

    def ask(self, request: bytes) -> Any:
        with self.turn:
            self.start()
            try:
                _send(request, self._process.stdin)
                return pickle.load(self._process.stdout)
            except BrokenPipeError, EOFError, pickle.UnpicklingError:
                self.stop()
                raise UserError(
                    "A worker process was killed, perhaps for lack of memory. Repeat the command."
                ) from None
            except BaseException:
                self.stop()  # Or the next request would get the answer to this one.
                raise

    def stop(self) -> None:
        """It holds nothing that counts, and may be in an import that nobody needed."""
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()


# For Great Expectations and the stemmer, which take seconds to import, so it is kept.
LIBRARIES = Pool(1)


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _serve(modules: list[str]) -> None:
    """Answers requests, and imports the modules while there are none."""
    requests: SimpleQueue[bytes] = SimpleQueue()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # Under any other method, a library's lock is reported as leaked when the worker is killed.
    multiprocessing.set_start_method("fork")
    # Parsing makes millions of objects and no cycles, so looking for those often is a waste.
    gc.set_threshold(100_000)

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
