"""Imports point one way."""

import ast
from pathlib import Path

import tweetstock_dagster

PACKAGE = Path(tweetstock_dagster.__file__).parent
# Each layer may import its own and those below it.
LAYERS = [
    {"lazy", "errors", "answers", "pulse"},
    {"workers"},
    {"settings"},
    {"lake", "parallel"},
    {"market"},
    {"text"},
    {"sources"},
    {"sentiment"},
    {"models", "training"},
    {"evaluation"},
    {"engine"},
    {"experiments"},
    {"desk"},
    {"report"},
    {"explorer"},
    {"stages"},
    {"orchestration"},
    {"api"},
    {"cli", "definitions", "__init__", "__main__"},
]
LAYER = {name: level for level, names in enumerate(LAYERS) for name in names}


def imports():
    for path in PACKAGE.rglob("*.py"):
        owner = Path(path.relative_to(PACKAGE).parts[0]).stem
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    yield path, owner, f"{prefix}{alias.name}".split(".")


def test_no_module_imports_from_a_layer_above_it():
    upward = [
        (path, name)
        for path, owner, name in imports()
        if name[0] == PACKAGE.name and LAYER[name[1]] > LAYER[owner]
    ]
    assert upward == []


def test_only_orchestration_imports_dagster():
    users = {owner for _, owner, name in imports() if name[0].startswith("dagster")}
    assert users == {"orchestration"}


def test_one_module_imports_the_private_parts_of_dagster():
    users = {
        path.name
        for path, _, name in imports()
        if name[0].startswith("dagster") and any(part.startswith("_") for part in name)
    }
    assert users == {"internals.py"}
