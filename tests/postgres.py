"""A real PostgreSQL for tests. Import the fixture: `from tests.postgres import postgres`."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support import free_port


@pytest.fixture
def postgres():
    """The `storage:` section of a `dagster.yaml`, for a new server on loopback."""
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if initdb is None:
        pytest.skip("needs PostgreSQL")
    # The server refuses to run as root, and only root can enter root's `tmp_path`.
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def pg_ctl(*arguments):
            command = [Path(initdb).resolve().with_name("pg_ctl"), "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        pg_ctl("initdb", "-o", "-U dagster -A trust -E UTF8 --no-locale --no-sync")
        options = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off"
        pg_ctl("start", "-t", "300", "-l", "log", "-o", options)
        try:
            url = f"postgresql+psycopg2://dagster@127.0.0.1:{port}/postgres"
            yield f"storage:\n  postgres:\n    postgres_url: {url}\n"
        finally:
            pg_ctl("stop", "-m", "immediate")
