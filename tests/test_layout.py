"""The layout that docs/developers/architecture.md promises."""

import ast
import graphlib
import re

import pytest

from tailwise.base.registry import method_names
from tailwise.data.catalogue import CATALOGUE
from tests.support import ROOT

PACKAGE = ROOT / "src" / "tailwise"
PAGE = (ROOT / "docs" / "developers" / "architecture.md").read_text()
ROWS = PAGE.partition("| In `src/tailwise/`")[2].partition("\n\n")[0].splitlines()[2:]
ORDER = [name for row in ROWS for name in re.findall(r"`(\w+)", row.split("|")[1])]


def nodes(part, kind):
    for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        yield from (x for x in ast.walk(ast.parse(path.read_text())) if isinstance(x, kind))


def test_the_table_lists_every_package():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} <= set(ORDER)


@pytest.mark.parametrize("part", ORDER)
def test_a_package_imports_only_those_above_it(part):
    modules = {node.module or "" for node in nodes(part, ast.ImportFrom)}
    imported = {name.split(".")[1] for name in modules if name.startswith("tailwise.")}
    assert imported & set(ORDER[ORDER.index(part) + 1 :]) == set()


def test_there_is_no_import_circle_even_within_functions_or_for_type_checkers():
    paths = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
        for path in PACKAGE.rglob("*.py")
    }
    modules = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    del modules["tailwise"]  # It only exports the public names, each when it is first used.
    graph = {name: set() for name in modules}
    for name, path in modules.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                graph[name] |= {each.name for each in node.names}
            elif isinstance(node, ast.ImportFrom):
                named = (f"{node.module}.{each.name}" for each in node.names)
                graph[name] |= {each if each in modules else node.module for each in named}
    graphlib.TopologicalSorter(graph).prepare()  # It raises an error that names a circle.


@pytest.mark.parametrize("part", ["report", "experiments", "pipeline"])
def test_general_code_names_no_method_or_data_set(part):
    names = {*method_names(), *CATALOGUE} - {"tail"}  # That is also a label set.
    assert {node.value for node in nodes(part, ast.Constant)} & names == set()


@pytest.mark.parametrize("part", ["cli"])
def test_no_private_name_of_another_module_is_imported(part):
    imports = (x for x in nodes(part, ast.ImportFrom) if x.module != "__future__")
    names = {f"{x.module}.{each.name}" for x in imports for each in x.names if each.name[0] == "_"}
    modules = {".".join(x.relative_to(PACKAGE.parent).parts)[:-3] for x in PACKAGE.rglob("*.py")}
    assert names - modules - {"tailwise.__version__"} == set()
