"""Another workflow imports this one, as config/README.md shows."""

import re
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from tests.support import ROOT
from tests.workflow.support import environment, read_csv, write_text_data

pytestmark = pytest.mark.workflow


def snakemake(folder, snakefile, *words):
    text = re.search(r"```python\n(.*?)```", (ROOT / "config/README.md").read_text(), re.DOTALL)[1]
    (folder / "Snakefile").write_text(text.replace("path/to/tailwise", snakefile))
    write_text_data(folder)
    command = [sys.executable, "-m", "snakemake", "--cores", "2", *words]
    done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_as_a_module_with_a_prefix_by_path_and_by_address(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=ROOT)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            snakemake(tmp_path, f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()
    study = tmp_path / "xmc" / "results" / "study"
    assert {line["method"] for line in read_csv(study / "metrics.csv")} == {"br", "perfect"}
    assert (study / "report.html").exists()
    assert not (tmp_path / "results").exists()
    assert "Nothing to be done" in snakemake(tmp_path, str(ROOT), "--rerun-triggers", "mtime")
