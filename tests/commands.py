"""The `tweetstock` command, in a process of its own or in this one."""

import gc
import io
import logging
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

from tweetstock_dagster.cli import main

INSTALLED = Path(sys.executable).with_name("tweetstock")


def in_a_process(*arguments, status=0, **options):
    command = [INSTALLED, *map(str, arguments)]
    return _checked(subprocess.run(command, capture_output=True, text=True, **options), status)


def here(*arguments, status=0):
    """Saves the seconds that a new process takes to load its libraries."""
    command, code = ["tweetstock", *map(str, arguments)], 0
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        patch.multiple(sys, argv=command, stdin=io.StringIO()),
        # Without pytest's handlers, logged warnings go to standard error as they do for a user.
        patch.object(logging.root, "handlers", []),
        # The command takes all objects for lasting ones, since it expects its process to end.
        patch.object(gc, "freeze"),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
    printed = (stream.buffer.getvalue().decode() for stream in (out, err))
    return _checked(subprocess.CompletedProcess(command, code, *printed), status)


def _checked(done, status):
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done
