"""The user's estimators and scorers, which the settings name as `module:name`."""

import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib import import_module, reload
from importlib.util import cache_from_source
from pathlib import Path
from threading import RLock
from typing import Any

from tweetstock_dagster.engine import versions
from tweetstock_dagster.engine.own_code import files, in_memory
from tweetstock_dagster.errors import blaming

_LOCK = RLock()
# The source from which each of the user's modules was last imported here.
_imported: dict[str, tuple[Path, bytes]] = {}


def version(reference: str, root: Path) -> str | None:
    """A hash of the code that the name uses, or None if it cannot be found. Nothing is run."""
    module, _, name = reference.partition(":")
    if module == "__main__":
        return in_memory.version(sys.modules[module], name)
    file = files.locate(module, root)
    if file is None:
        return None
    if not files.is_users(file):
        return files.installed_version(module, file)
    first = name.partition(".")[0]
    try:
        return versions.OwnCode(files.reached(module, root)).version(f"{module}.{first}")
    except SyntaxError, ValueError, OSError:
        return None


@contextmanager
def running(reference: str) -> Iterator[None]:
    """What a notebook's code does to its own counters and caches meanwhile is no edit."""
    module, _, name = reference.partition(":")
    with in_memory.unedited(sys.modules[module], name) if module == "__main__" else nullcontext():
        yield


def load(reference: str, root: Path, what: str) -> Any:
    """Imports it as its files are now. `what` it is starts the sentence if that fails."""
    module = reference.partition(":")[0]
    hint = f"Its module must be installed, or lie in {root} or in the working folder."
    if module == "__main__":
        hint = "Only the notebook or script that defines it can run it: move it to a module."
    with _LOCK, blaming(f"{what} ({reference}) cannot be imported", hint):
        files.make_importable(root)
        if module != "__main__":
            _import_as_written(module, root)
        return pkgutil.resolve_name(reference)


def _import_as_written(module: str, root: Path) -> None:
    """A notebook outlives an edit, and must not run the old code under the new code's version."""
    sources = {name: (f, f.read_bytes()) for name, f in files.reached(module, root).items()}
    if module in _imported and module not in sources:
        sys.modules.pop(module, None)
    if sources.items() <= _imported.items():
        return
    for file, _ in sources.values():
        # Python misses an edit that keeps a file's size and comes within the same second.
        with suppress(OSError):
            Path(cache_from_source(str(file))).unlink()
    for name in [name for name in sources if name in sys.modules]:
        reload(sys.modules[name])
    import_module(module)
    _imported.update(sources)
