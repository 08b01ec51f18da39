"""Imports run down only (docs/code.md)."""

import ast

import pytest

from howhard.paths import PACKAGE

LAYERS = [
    ["errors", "paths", "environment"],
    ["stats", "files", "datasets"],
    ["judges", "report"],
    ["study"],
    ["agreement", "rating", "explain", "editing"],
    ["cli", "pipeline"],
]
LAYER = {name: number for number, names in enumerate(LAYERS) for name in names}
SIDEWAYS = {("editing", "explain"), ("rating", "explain"), ("cli", "pipeline"), ("datasets", "files")}


def imported_by(path):
    """The parts of howhard that a module imports, at its top or inside a function."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = [start + alias.name for alias in node.names]
            yield from (name.split(".")[1] for name in names if name.startswith("howhard."))


def test_every_part_has_a_layer():
    assert {path.stem for path in PACKAGE.glob("[a-z]*") if path.name != "py.typed"} == set(LAYER)


@pytest.mark.parametrize("part", LAYER)
def test_imports_run_down_only(part):
    paths = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    assert paths
    for path in paths:
        for other in set(imported_by(path)) - {part}:
            assert LAYER[other] < LAYER[part] or (part, other) in SIDEWAYS, f"{path} imports {other}"
