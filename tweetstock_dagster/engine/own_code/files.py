"""Finds the files of the user's code, without running any."""

import ast
import sys
import sysconfig
from functools import cache
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from tweetstock_dagster.engine import versions

_SITES = {"site-packages", "dist-packages"}
# The folders that were put on Python's path for the last lake whose code was loaded.
_added: list[str] = []


def search_path(root: Path) -> list[str]:
    """The lake and the working folder come last, so that a file there hides no library."""
    pythons = [folder for folder in sys.path if folder not in _added]
    return list(dict.fromkeys([*pythons, str(root), str(Path.cwd())]))


def make_importable(root: Path) -> None:
    places = search_path(root)
    _added[:] = [folder for folder in places if folder in _added or folder not in sys.path]
    sys.path[:] = places
    invalidate_caches()


def locate(module: str, root: Path) -> Path | None:
    """The module's file. Python's `find_spec` would import its packages."""
    top, *inner = module.split(".")
    spec = _top_level(top, root)
    for name in inner:
        if spec is None or spec.submodule_search_locations is None:
            return None
        spec = PathFinder.find_spec(name, list(spec.submodule_search_locations))
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


def _top_level(name: str, root: Path) -> ModuleSpec | None:
    for finder in sys.meta_path:
        if spec := finder.find_spec(name, search_path(root) if finder is PathFinder else None):
            return spec
    return None


def is_users(file: Path) -> bool:
    """Whether it is source that the user may edit, and no part of a library."""
    libraries = Path(sysconfig.get_path("stdlib")), versions.PACKAGE
    is_library = _SITES.intersection(file.parts) or any(map(file.is_relative_to, libraries))
    return file.suffix == ".py" and not is_library


def reached(module: str, root: Path) -> dict[str, Path]:
    """The user's modules that importing this one can run, each after those that it imports."""
    seen: set[str] = set()
    found: dict[str, Path] = {}

    def visit(name: str) -> None:
        if name in seen or not name:
            return
        seen.add(name)
        file = locate(name, root)
        if file and is_users(file):
            for _, origin in versions.imports(ast.parse(file.read_bytes(), file), name, file):
                visit(origin)
            found[name] = file
        visit(name.rpartition(".")[0])

    visit(module)
    return found


@cache
def installed_version(module: str, file: Path) -> str:
    """A hash of the file, and of the hashes that its installer noted for its whole package."""
    top = module.partition(".")[0].encode()
    sites = [folder for folder in file.parents if folder.name in _SITES]
    records = [record for site in sites[:1] for record in site.glob("*.dist-info/RECORD")]
    lines = (line for record in records for line in record.read_bytes().splitlines())
    noted = [line for line in lines if line.startswith(top + b"/") and b".pyc," not in line]
    return versions.digest(file.read_bytes(), *sorted(noted))
