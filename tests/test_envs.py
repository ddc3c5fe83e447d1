import os
import subprocess
import venv
from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).parents[1] / "envs").glob("*.post-deploy.sh"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_checkouts_that_share_an_environment_each_get_their_own_code(script, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    variables = {"PATH": os.environ["PATH"], "CONDA_PREFIX": str(tmp_path / "env")}
    variables["TAILWISE_POST_DEPLOY"] = str(script.with_name("tailwise.post-deploy.sh"))
    for name in ("builder", "other"):
        (package := tmp_path / name).mkdir()
        (package / "__init__.py").touch()
        (package / "origin.py").write_text(f"print({name!r})")
        variables["TAILWISE_PACKAGE"] = str(package)
        if name == "builder":
            subprocess.run(["bash", script], env=variables, check=True)
        command = [tmp_path / "env/bin/python", "-m", "tailwise.origin"]
        assert subprocess.check_output(command, env=variables, text=True) == f"{name}\n"
