"""Serves the explorer on loopback: by itself, or beside the Dagster UI."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.explorer import HOST
from tweetstock_dagster.explorer.app import create_app
from tweetstock_dagster.lake.store import Lake


def listen(port: int, option: str = "--port") -> socket.socket:
    """Port 0 is any free one. `option` is how the user chooses another."""
    try:
        return socket.create_server((HOST, port))
    except OSError:
        raise UserError(f"Port {port} is taken. Choose another with {option}.") from None


def address_of(listener: socket.socket) -> str:
    return f"http://{HOST}:{listener.getsockname()[1]}"


def serve(lake: Lake, listener: socket.socket) -> None:
    """Runs until it is interrupted."""
    with suppress(KeyboardInterrupt):
        _server(lake, None).run([listener])


@contextmanager
def serving(lake: Lake, listener: socket.socket, dagster: str | None = None) -> Iterator[str]:
    """Serves from a thread while the block runs, and gives the address."""
    server = _server(lake, dagster)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield address_of(listener)
    finally:
        server.should_exit = True
        thread.join()


def _server(lake: Lake, dagster: str | None) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(lake, dagster),
        log_config=None,
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=3,
    )
    return uvicorn.Server(config)
