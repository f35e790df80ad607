"""Heavy work, here or on the Dask cluster that the settings name."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.settings import Settings

THREADS = min(4, os.cpu_count() or 1)


def map_tasks[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], settings: Settings, threads: int = 1
) -> Iterator[Result]:
    """Yields `function(item)` in order, with only a few items and results in memory.

    On a cluster, the function and the items must pickle, and a lost worker's task runs again.
    """
    if threads == 1 and not settings.operations.dask_address:
        yield from map(function, items)
        return
    with _executor(settings.operations.dask_address, threads) as (submit, width):
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(submit(function, item))
            if len(pending) > width:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def _executor(address: str | None, threads: int) -> Iterator[tuple[Callable[..., Any], int]]:
    if address is None:
        pool = ThreadPoolExecutor(threads)
        try:
            yield pool.submit, threads
        except Exception, GeneratorExit:
            pool.shutdown(cancel_futures=True)
            raise
        finally:
            # After Ctrl-C, nobody wants to wait for a fit that takes minutes.
            pool.shutdown(wait=False, cancel_futures=True)
        return
    try:
        from distributed import Client

        client = Client(address, set_as_default=False)
    except ImportError:
        raise UserError("operations.dask_address needs the `dask` extra: install it.") from None
    except OSError:
        raise UserError(
            f"No Dask scheduler answers at {address}. Start one, or unset operations.dask_address."
        ) from None
    with client:
        yield client.get_executor(pure=False).submit, max(2, sum(client.nthreads().values()))
