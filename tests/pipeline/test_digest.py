import hashlib
import json
import shutil
import subprocess
import sys

import pytest

from tailwise.base.registry import method_class
from tailwise.pipeline.digest import code_of
from tests.methods.cases import each_case
from tests.support import ROOT
from tests.text.support import STAND_IN

PACKAGE = ROOT / "src" / "tailwise"
FIT = "tailwise.pipeline.jobs.fitting:fit_shard"
JOBS = {
    "tail": (FIT, "tailwise.methods.tail.method"),
    "br": (FIT, "tailwise.methods.br"),
    "leml": (FIT, "tailwise.methods.leml"),
    "prepare": ("tailwise.pipeline.jobs.preparing:prepare_listed",),
    "evaluate": ("tailwise.pipeline.jobs.evaluation:evaluate",),
    "task": ("tailwise.papers.propensities.missing_labels:measure",),
    "report": ("tailwise.pipeline.jobs.reporting:write_report", "tailwise.papers.tail.tables"),
}
TRACED_FIT = """
import json, sys
from tailwise.data.dataset import Dataset
from tailwise.base import registry

data, method = Dataset.load(sys.argv[1]), registry.make_method(*json.loads(sys.argv[2]))
ran, sys.path = set(), [sys.argv[4], *sys.path]
sys.setprofile(lambda at, *_: at.f_code.co_name == "<module>" or ran.add(at.f_code.co_filename))
method.fit_rows(data.train, data.schema)
method.rank_rows(data.test, {"tail": "tail"}, 3)
sys.setprofile(None)
print(*(path for path in ran if path.startswith(sys.argv[3])), sep="\\n")
"""
MODULE = '''"""A module."""
from tailwise.helper import f
from tailwise import sibling
from tailwise.sibling import OTHER
SCALE = 2
def fit(x):
    """Fit."""
    return f(x) * SCALE * sibling.ONE  # Doubled.
def draw():
    return "red", OTHER
'''


@pytest.mark.parametrize(
    ("file", "jobs"),
    [
        ("methods/leml/method.py", {"leml"}),
        ("linear/sweeps.py", {"tail", "br"}),
        ("data/catalogue.yaml", {"prepare"}),
        ("report/page/page.css", {"report"}),
        ("report/table.py", {"report"}),
        ("papers/tail/published-data.csv", {"report"}),
        ("cli/fit.py", set()),
        ("__init__.py", set()),
    ],
)
def test_a_file_belongs_to_just_the_jobs_that_use_it(file, jobs):
    path = str(next(PACKAGE.glob(file)))
    assert {job for job in JOBS if path in code_of(*JOBS[job]).files} == jobs


def test_every_resource_belongs_to_some_module():
    paths = (x.relative_to(PACKAGE.parent).with_suffix("") for x in PACKAGE.rglob("*.py"))
    covered = code_of(*(".".join(x.parts).removesuffix(".__init__") for x in paths)).files
    kinds = ".yaml", ".jinja", ".css", ".csv"
    # The examples become part of the config, and no job runs the server.
    others = {*PACKAGE.glob("examples/*"), *PACKAGE.glob("server/page/*")}
    assert {str(x) for x in {*PACKAGE.rglob("*")} - others if x.suffix in kinds} <= covered.keys()


@each_case
def test_a_fit_runs_no_module_or_kernel_that_its_digest_lacks(case, tmp_path):
    """What really ran is the independent answer to what the imports promise."""
    case.data(rows=80, features=24, labels=12).save(tmp_path / "data")
    module = method_class(case.name).__module__
    method = json.dumps([case.name, case.settings])
    command = [sys.executable, "-c", TRACED_FIT, tmp_path / "data", method, PACKAGE, STAND_IN]
    ran = set(subprocess.check_output(command, text=True).splitlines())
    assert len(ran) > 10
    covered = code_of(FIT, "tailwise.pipeline.jobs.fitting:rank", module).files
    assert ran - covered.keys() == set()


def digests(folder, old="", new=""):
    """The digests of a module and of its function after one edit, in a fresh process."""
    (folder / "tailwise/pipeline").mkdir(parents=True)
    for name in ("pipeline/digest.py", "utils/files.py"):
        (folder / "tailwise" / name).parent.mkdir(exist_ok=True)
        shutil.copy(PACKAGE / name, folder / "tailwise" / name)
    files = {
        "tailwise/__init__.py": "",
        "tailwise/module.py": MODULE,
        "tailwise/sibling.py": "ONE = 1\nOTHER = 0\n",
        "tailwise/helper.py": "def f(x):\n    return abs(x)\n",
    }
    assert not old or any(old in text for text in files.values())
    for name, text in files.items():
        (folder / name).write_text(text.replace(old, new))
    code = """from tailwise.pipeline.digest import code_of
print(code_of("tailwise.module").digest, code_of("tailwise.module:fit").digest)"""
    return subprocess.check_output([sys.executable, "-c", code], cwd=folder).split()


@pytest.fixture(scope="module")
def unedited(tmp_path_factory):
    return digests(tmp_path_factory.mktemp("unedited"))


@pytest.mark.parametrize(
    ("old", "new", "changes_module", "changes_fit"),
    [
        ("# Doubled.", "\n\n# Twice.", False, False),
        ('"""Fit."""', "", False, False),
        ("A module.", "Another.", False, False),
        ("SCALE = 2", "SCALE = (\n 2)", False, False),
        ('"red"', '"blue"', True, False),
        ("SCALE = 2", "SCALE = 3", True, True),
        ("SCALE = 2", "SCALE = 2\nSCALE += 1", True, True),
        ("abs(x)", "x", True, True),
        ("ONE = 1", "ONE = -1", True, True),
    ],
)
def test_the_digest_follows_what_the_code_does(
    tmp_path, unedited, old, new, changes_module, changes_fit
):
    edited = digests(tmp_path, old, new)
    assert [x != y for x, y in zip(unedited, edited, strict=True)] == [changes_module, changes_fit]


def test_the_libraries_that_can_change_a_result_count():
    parts = code_of(*JOBS["br"]).parts
    assert len({parts[name] for name in ("numpy", "scipy", "numba", "liblinear")}) == 4
    assert len({code_of("sklearn").digest, code_of("yaml").digest}) == 2
    assert hashlib.sha256(b"").hexdigest() not in {
        *parts.values(),
        *code_of("sklearn").parts.values(),
    }
    assert "yaml" not in code_of("tailwise.pipeline.config").parts
