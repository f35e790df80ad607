"""A hash of the code that each stage uses, without its comments and docstrings.

It follows names from the stage's module to their definitions, through every import. So editing a
rule makes its readers stale, and no other stage.
"""

import ast
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from tweetstock_dagster.lake.files import read_json, write_text
from tweetstock_dagster.lake.registry import stage_modules
from tweetstock_dagster.lake.store import Lake

PACKAGE = Path(__file__).parents[1]
# Code that names one of these may read the data files under its folder.
_FINDS_FILES = {"__file__", "__package__"}
# The name under which a module's statements that define nothing are kept.
_ON_IMPORT = ""


def of_modules(lake: Lake) -> dict[str, str]:
    """The version of each module under `stages/`."""
    return _remembered(lake.root / "state" / "code.json")


@cache
def _remembered(path: Path) -> dict[str, str]:
    """Kept in the lake, because parsing the package takes longer than the rest of `status`."""
    package = _digest(*(file.read_bytes() for file in _files(PACKAGE)))
    if saved := (read_json(path) or {}).get(package):
        return saved
    code = Code(PACKAGE)
    found = {module.__name__: code.version(module.__name__) for module in stage_modules()}
    write_text(path, json.dumps({package: found}))
    return found


class Code:
    """A package's top-level definitions, each under its module's dotted name and its own."""

    def __init__(self, package: Path) -> None:
        self._folders: dict[str, Path] = {}
        self._texts: dict[str, dict[str, list[str]]] = {}
        self._uses: dict[str, set[str]] = defaultdict(set)
        for file in package.rglob("*.py"):
            parts = file.relative_to(package.parent).with_suffix("").parts
            self._read(".".join(parts).removesuffix(".__init__"), file)

    def version(self, module: str) -> str:
        seen, waiting, texts = set(), [module], []
        while waiting:
            if (name := waiting.pop()) not in seen:
                seen.add(name)
                waiting += self._reached_from(name)
        for name in seen:
            owner, _, last = name.rpartition(".")
            texts += [text.encode() for text in self._texts.get(owner, {}).get(last, ())]
            if last in _FINDS_FILES and owner in self._folders:
                data = (file for file in _files(self._folders[owner]) if file.suffix != ".py")
                texts += [file.read_bytes() for file in data]
        return _digest(*sorted(texts))

    def _reached_from(self, name: str) -> Iterator[str]:
        """A module leads to all that it defines, and `module.name.attribute` to `module.name`."""
        if name in self._texts:
            yield from (f"{name}.{defined}" for defined in self._texts[name])
            return
        owner = name.rpartition(".")[0]
        if owner in self._texts:
            yield from self._uses[name]
            yield f"{owner}.{_ON_IMPORT}"
        elif owner:
            yield owner

    def _read(self, module: str, file: Path) -> None:
        tree = _Bare().visit(ast.parse(file.read_bytes()))
        imported = {
            alias.asname or alias.name: f"{node.module}.{alias.name}"
            for node in ast.walk(tree)
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        self._folders[module], self._texts[module] = file.parent, defaultdict(list)
        for name, origin in imported.items():
            self._uses[f"{module}.{name}"].add(origin)
        for statement in tree.body:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                continue
            used = {
                ".".join([imported.get(first, f"{module}.{first}"), *rest])
                for first, *rest in _dotted_names(statement)
            }
            for name in _defined(statement) or [_ON_IMPORT]:
                self._texts[module][name].append(ast.unparse(statement))
                self._uses[f"{module}.{name}"] |= used


class _Bare(ast.NodeTransformer):
    """Takes out what cannot change a result: docstrings and the types in signatures."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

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


def _digest(*contents: bytes) -> str:
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:16]
