"""What `tailwise serve` refuses as it starts, and the manual's examples."""

import json
import re
import shutil
import socket
import subprocess
import sys

import pytest

from tailwise.cli import main
from tests.server.support import TEXT, serving
from tests.support import ROOT
from tests.workflow.support import environment


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model lost.model", "lost.model"),
        ("--model numbers.model", "numbers.model: this model was not trained on raw text"),
        ("--model sure.model --model ./sure.model", "another model has the id 'sure'"),
        ("--model sure.model --model plain.model --rule coverage", "plain.model: The coverage"),
        ("--model sure.model --k 0", "--k must be at least 1"),
        ("--model sure.model --max-body 0", "--max-body must be at least 1"),
        ("--model sure.model --allow-host a*", "whole name"),
        ("--model sure.model --port 70000", "Cannot listen on port 70000"),
        ("--model sure.model --port {taken}", "of 127.0.0.1: Address already in use.\n"),
    ],
)
def test_refusals(folder, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(folder)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = flags.format(taken=taken.getsockname()[1]).split()
        assert main(["serve", "--port", "0", *words]) == 1
    assert message in capsys.readouterr().err


def test_a_missing_extra_is_named():
    code = "import sys; sys.modules['fastapi'] = None; from tailwise.cli import main; exit(main())"
    command = [sys.executable, "-c", code, "serve", "--model", "any.model"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("error: The server needs fastapi. Run `pip install 'tailwise[")


def test_a_precision_gives_the_default_threshold(folder, model):
    threshold = model("sure").threshold_for(0.8, 10).threshold
    with serving(folder, "--model sure.model --precision 0.8") as server:
        scores = [each["score"] for each in server.results("sure/suggest", threshold=0)]
        kept = [each["score"] for each in server.results("sure/suggest", text=TEXT)]
    assert kept == [score for score in scores if score >= threshold] != scores


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_manuals_examples(tmp_path):
    """Each block runs as written, but on a free port, and prints what the next block shows."""

    def blocks(page, heading):
        section = (ROOT / "docs" / page).read_text(encoding="utf-8").partition(heading)[2]
        return re.findall(r"^```\w+\n(.*?)^```", section, re.M | re.S)

    def run(*command):
        variables = environment(no_proxy="127.0.0.1")
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)

    run("bash", "-ec", blocks("own-model.md", "## Fit and predict")[0])
    serve, curl, answer, client, printed = blocks("service.md", "## The server")
    with serving(tmp_path, serve.removeprefix("tailwise serve")) as server:
        curl, client = (each.replace(":5000/", f":{server.port}/") for each in (curl, client))
        (result,) = json.loads(answer)["results"]
        assert json.loads(run("bash", "-ec", curl)) == {
            "results": [pytest.approx(result, abs=1e-5)]
        }
        assert run(sys.executable, "-c", client) == printed


def test_beyond_loopback_any_host_name_will_do(folder):
    """The server still listens on loopback, but takes that for an open address."""
    prelude = "import ipaddress; ipaddress.IPv4Address.is_loopback = False"
    with serving(folder, "--model sure.model", prelude) as server:
        assert server.call("GET", "/v1/projects", headers={"Host": "labels.test"}).ok
