"""A hash of the code that each stage uses, without its comments and docstrings.

It follows names from the stage's module to their definitions, through every import. So editing a
rule makes its readers stale, and no other stage.
"""

import ast
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, Self

from tweetstock_dagster.lake.files import read_json, write_text
from tweetstock_dagster.lake.registry import stage_modules
from tweetstock_dagster.lake.store import Lake

PACKAGE = Path(__file__).parents[1]
# Code that names one of these may read the data files under its folder.
_FINDS_FILES = {"__file__", "__package__"}
# The name under which a module's statements that define nothing are kept.
_ON_IMPORT = ""


def of_modules(lake: Lake) -> dict[str, str]:
    """The version of each module under `stages/` and `models/`."""
    return _remembered(lake.root / "state" / "code.json")


@cache
def _remembered(path: Path) -> dict[str, str]:
    """Kept in the lake, because parsing the package takes longer than the rest of `status`."""
    package = digest(*(file.read_bytes() for file in _files(PACKAGE)))
    if saved := (read_json(path) or {}).get(package):
        return saved
    write_text(path, json.dumps({package: _parsed(package)}))
    return _parsed(package)


@cache
def _parsed(package: str) -> dict[str, str]:
    """Once for each digest of the package, however many lakes a process creates."""
    code = Code.of_package(PACKAGE)
    models = [f"{PACKAGE.name}.models.{file.stem}" for file in PACKAGE.glob("models/[!_]*.py")]
    return {name: code.version(name) for name in (*models, *(m.__name__ for m in stage_modules()))}


class Code:
    """A package's top-level definitions, each under its module's dotted name and its own.

    A module is parsed when it is first reached.
    """

    def __init__(self, files: Mapping[str, Path]) -> None:
        self._folders: dict[str, Path] = {}
        self._texts: dict[str, dict[str, list[str]]] = {}
        self._uses: dict[str, set[str]] = defaultdict(set)
        self._imported: dict[str, list[str]] = {}
        self._unread = dict(files)

    @classmethod
    def of_package(cls, package: Path) -> Self:
        files = {}
        for file in package.rglob("*.py"):
            parts = file.relative_to(package.parent).with_suffix("").parts
            files[".".join(parts).removesuffix(".__init__")] = file
        return cls(files)

    def version(self, start: str) -> str:
        """Of a module, or of one of its definitions."""
        seen, waiting, texts = set(), [start], []
        while waiting:
            if (name := waiting.pop()) not in seen:
                seen.add(name)
                waiting += self._reached_from(name)
                if name != start:  # Whoever holds a whole module can also use what it imports.
                    waiting += self._imported.get(name, ())
        for name in seen:
            owner, _, last = name.rpartition(".")
            texts += [text.encode() for text in self._texts.get(owner, {}).get(last, ())]
            texts += self._beyond_the_text(name)
        return digest(*sorted(texts))

    def _beyond_the_text(self, name: str) -> list[bytes]:
        owner, _, last = name.rpartition(".")
        if last not in _FINDS_FILES or owner not in self._folders:
            return []
        return [file.read_bytes() for file in _files(self._folders[owner]) if file.suffix != ".py"]

    def _reached_from(self, name: str) -> Iterator[str]:
        """A module leads to all that it defines, and `module.name.attribute` to `module.name`."""
        owner = name.rpartition(".")[0]
        for module in (name, owner):
            if module in self._unread:
                self._read(module, self._unread.pop(module))
        if name in self._texts:
            yield from (f"{name}.{defined}" for defined in self._texts[name])
            return
        if owner in self._texts:
            yield from self._uses[name]
            yield f"{owner}.{_ON_IMPORT}"
        elif owner:
            yield owner

    def _read(self, module: str, file: Path) -> None:
        tree = _Bare().visit(ast.parse(file.read_bytes()))
        origins = list(imports(tree, module, file))
        imported, self._imported[module] = dict(origins), [origin for _, origin in origins]
        self._folders[module], self._texts[module] = file.parent, defaultdict(list)
        for name, origin in origins:
            self._uses[f"{module}.{name}"].add(origin)
        for statement in tree.body:
            if isinstance(statement, ast.Import | ast.ImportFrom) or _is_script(statement):
                continue
            used = {
                ".".join([imported.get(first, f"{module}.{first}"), *rest])
                for first, *rest in _dotted_names(statement)
            }
            for name in _defined(statement) or [_ON_IMPORT]:
                self._texts[module][name].append(ast.unparse(statement))
                self._uses[f"{module}.{name}"] |= used


class OwnCode(Code):
    """The user's modules. Their folder may be a lake, so its data files are left out."""

    def _beyond_the_text(self, name: str) -> list[bytes]:
        """The name itself, because an import can give a library's other class the same alias."""
        return [name.encode()]


def imports(tree: ast.AST, module: str, file: Path) -> Iterator[tuple[str, str]]:
    """Each name that the module's imports bind, with the dotted name that it stands for."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    for node in _statements(tree):
        if isinstance(node, ast.ImportFrom) and (package or not node.level):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                if alias.name == "*":
                    yield _ON_IMPORT, source
                else:
                    yield alias.asname or alias.name, f"{source}.{alias.name}"
        elif isinstance(node, ast.Import):
            for alias in node.names:
                is_plain = alias.asname or "." not in alias.name
                yield (alias.asname or alias.name) if is_plain else _ON_IMPORT, alias.name


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """At any depth. Most nodes lie within expressions, which hold none."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)


def _is_script(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"


class _Bare(ast.NodeTransformer):
    """Takes out what cannot change a result: docstrings and the types in signatures."""

    def visit(self, node: ast.AST) -> Any:
        return node if isinstance(node, ast.expr) else super().visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)


def _defined(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return []
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _dotted_names(node: ast.AST) -> Iterator[list[str]]:
    """Each name that the code reads, with the attribute that it takes from it."""
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        yield [node.value.id, node.attr]
    elif isinstance(node, ast.Name):
        yield [node.id]
    else:
        for child in ast.iter_child_nodes(node):
            yield from _dotted_names(child)


def _files(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*.*") if path.suffix not in (".pyc", ".md"))
    return sorted(filter(Path.is_file, found))


def digest(*contents: bytes) -> str:
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:16]
