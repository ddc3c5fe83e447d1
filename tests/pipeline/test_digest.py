import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tailwise
from tailwise.pipeline.digest import covered_files

PACKAGE = Path(tailwise.__file__).parent
JOBS = {
    "tail": ("pipeline.fitting", "methods.tail"),
    "br": ("pipeline.fitting", "methods.br"),
    "leml": ("pipeline.fitting", "methods.leml"),
    "prepare": ("pipeline.preparing",),
    "evaluate": ("pipeline.judging",),
    "report": ("report.jobs",),
}


def covering(file):
    modules = {job: [f"tailwise.{name}" for name in names] for job, names in JOBS.items()}
    return {job for job in JOBS if f"tailwise/{file}" in covered_files(*modules[job])}


@pytest.mark.parametrize(
    ("file", "jobs"),
    [
        ("methods/leml.py", {"leml"}),
        ("methods/_linear.py", {"tail", "br"}),
        ("data/catalogue.yaml", {"prepare"}),
        ("report/page/page.css", {"report"}),
        ("cli/fit.py", set()),
    ],
)
def test_a_file_belongs_to_just_the_jobs_that_use_it(file, jobs):
    assert covering(file) == jobs


def test_every_kernel_and_resource_belongs_to_some_module():
    modules = [
        ".".join(p.relative_to(PACKAGE.parent).with_suffix("").parts) for p in PACKAGE.rglob("*.py")
    ]
    covered = covered_files(*(name.removesuffix(".__init__") for name in modules))
    resources = [
        p for p in PACKAGE.rglob("*") if p.suffix in (".c", ".h", ".yaml", ".jinja", ".css")
    ]
    assert {p.relative_to(PACKAGE.parent).as_posix() for p in resources} <= covered.keys()


def test_the_digest_follows_the_content_and_not_the_location(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "tailwise", ignore=shutil.ignore_patterns("__pycache__"))
    code = "from tailwise.pipeline.digest import code_digest as d; print(d('tailwise.methods.br'))"

    def digest(root):
        return subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": str(root)}
        )

    assert digest(tmp_path) == digest(PACKAGE.parent)
    with (tmp_path / "tailwise" / "data" / "weighting.py").open("a") as source:
        source.write("# An edit to something that BR imports indirectly.\n")
    assert digest(tmp_path) != digest(PACKAGE.parent)
