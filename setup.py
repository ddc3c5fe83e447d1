"""The one build step that pyproject.toml cannot declare: shipping the workflow."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

WORKFLOW = ["Snakefile", "config.yaml", "workflow", "envs"]


class BuildWithWorkflow(build_py):
    """Ship the workflow inside the package, where `tailwise run` finds it."""

    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        target = Path(self.build_lib, "tailwise", "_workflow")
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir(parents=True)
        for name in WORKFLOW:
            copy = shutil.copytree if Path(name).is_dir() else shutil.copy
            copy(name, target / name)


setup(cmdclass={"build_py": BuildWithWorkflow})
