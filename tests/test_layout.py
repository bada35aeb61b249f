"""Imports point one way, and SQL stays in sql/ and the store."""

import ast
import re

import pytest

from geodb import resources

# Each imports only from those before it.
LAYERS = """
    errors resources arrays text geometry hierarchy gazetteer belief training methods store install
    distributed formats sample evaluation routines api orm web cli""".split()  # noqa: SIM905
WAYS_IN = {"cli", "web"}
FILES = sorted(path for path in resources.PACKAGE.glob("*/**/*.py"))
STATEMENT = re.compile(
    r"\b(SELECT|INSERT|UPDATE|DELETE|CALL|CREATE|ALTER|DROP)\b.*\b(geodb\.|pg_)", re.S
)


def layer_of(path):
    return path.relative_to(resources.PACKAGE).parts[0]


def nodes(path, kind):
    return [node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, kind)]


def imported(path):
    """The dotted names after `geodb`, also those imported within functions."""
    names = [alias.name for node in nodes(path, ast.Import) for alias in node.names]
    names += [f"{n.module}.{alias.name}" for n in nodes(path, ast.ImportFrom) for alias in n.names]
    return {name.removeprefix("geodb.") for name in names if name.startswith("geodb.")}


def test_the_package_has_only_layers():
    assert {path.stem for path in resources.PACKAGE.glob("*.py")} == {"__init__", "__main__"}
    assert set(map(layer_of, FILES)) == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_before_it(layer):
    allowed = set(LAYERS[: LAYERS.index(layer) + 1])
    if layer in WAYS_IN:
        allowed &= {"errors", "resources", "api", *WAYS_IN}
    elif layer in ("formats", "evaluation", "sample"):
        allowed -= {"store", "distributed"}
    for path in (path for path in FILES if layer_of(path) == layer):
        assert {name.partition(".")[0] for name in imported(path)} & set(LAYERS) <= allowed, path


@pytest.mark.parametrize(
    ("folder", "unknown"),
    [
        ("formats/values/**/*.py", ("formats.read", "formats.write")),
        ("formats/read/**/*.py", "formats.write"),
        ("methods/papers/*.py", "methods.tree"),
        ("methods/tree/sources/terms/*.py", "methods.tree.sources.places"),
        ("methods/tree/*.py", ("methods.tree.sources.terms", "methods.tree.sources.places")),
    ],
)
def test_the_parts_of_a_layer_import_one_way(folder, unknown):
    names = {name for path in resources.PACKAGE.glob(folder) for name in imported(path)}
    assert names and not [name for name in names if name.startswith(unknown)]


def test_only_the_store_has_sql():
    """The command line and QGIS projects show some, but run none."""
    with_sql = {
        path.relative_to(resources.PACKAGE).as_posix()
        for path in FILES
        if any(STATEMENT.search(str(node.value)) for node in nodes(path, ast.Constant))
    }
    shown = {"cli/db.py", "cli/demo.py", "formats/write/qgis/project.py"}
    assert {name for name in with_sql if not name.startswith("store/")} == shown
