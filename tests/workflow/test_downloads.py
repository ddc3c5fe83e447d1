"""The data sets that must be downloaded or supplied, on synthetic files with their real layout."""

import numpy as np
import pytest

from tests.data.stand_ins import serve, write_stand_ins
from tests.workflow.support import read_csv, run

pytestmark = pytest.mark.workflow
SMALL = ["methods=[centroid]", "experiments=[]", "controlled={repeats: 2}"]


def write_yahoo(folder):
    folder.mkdir(parents=True)
    rng = np.random.default_rng(0)
    for part, users in {"train": 200, "test": 80}.items():
        lines = [
            f"{user + 1}\t{song + 1}\t{rng.integers(1, 6)}\n"
            for user in range(users)
            for song in rng.choice(30, 10, replace=False)
        ]
        (folder / f"ydata-ymusic-rating-study-v1_0-{part}.txt").write_text("".join(lines))


def test_a_data_set_that_cannot_be_had_stops_no_other_and_is_tried_again(tmp_path):
    variables = {
        "TAILWISE_CATALOGUE": write_stand_ins(tmp_path / "web"),
        "TAILWISE_DATA": tmp_path / "mirror",
    }
    write_yahoo(tmp_path / "mirror" / "yahoo-r3")
    served = tmp_path / "web" / "eurlex" / "eurlex_train.txt"
    real = served.read_bytes()
    served.write_text("<!DOCTYPE html><p>scan warning</p>")
    results = tmp_path / "results" / "paper"

    with serve(tmp_path / "web") as server:
        words = ["paper", "--config", "datasets=[eurlex,wiki10,yahoo-r3]", *SMALL]
        words.append(f"addresses=[{server.address}]")
        assert "HTML" in run(tmp_path, *words, "--until", "download", fails=True, **variables)
        printed = run(tmp_path, *words, fails=True, **variables)
        assert "HTML" in printed
        assert f"eurlex_test.txt in {tmp_path / 'mirror' / 'eurlex'}" in printed
        assert not list(tmp_path.glob("results/downloads/eurlex/*"))
        assert {x["dataset"] for x in read_csv(results / "metrics.csv")} == {"wiki10", "yahoo-r3"}
        assert "not run" in (results / "report.html").read_text()
        status = {line["dataset"]: line for line in read_csv(results / "datasets.csv")}
        assert (status["eurlex"]["status"], status["wiki10"]["status"]) == ("not run", "ok")
        assert "amazon-670k" in status["amazon-670k"]["reason"]

        served.write_bytes(real)
        server.asked.clear()
        run(tmp_path, *words, **variables)
        assert not [path for path in server.asked if "wiki10" in path]
        assert "eurlex" in {line["dataset"] for line in read_csv(results / "metrics.csv")}
        assert "Nothing to be done" in run(tmp_path, *words, **variables)

        # Without ratings, the poster's tables have none of our results, and so no files.
        run(tmp_path, "paper", "--config", "datasets=[wiki10]", *words[3:], **variables)
        evidence = " ".join(x["evidence"] for x in read_csv(results / "claims.csv")).split()
        assert evidence
        assert all((results / name).exists() for name in evidence)
        assert not (results / "tables" / "controlled-precision.md").exists()

    assert "now holds" in run(tmp_path, "publish")
    claims = tmp_path / "results" / "reference" / "claims.csv"
    judged = claims.read_text()
    claims.unlink()
    run(tmp_path, "republish")
    assert claims.read_text() == judged
    assert "agrees with" in run(tmp_path, "verify")
    reference = tmp_path / "results" / "reference" / "metrics.csv"
    lines = reference.read_text().splitlines()
    at = next(at for at, line in enumerate(lines) if ",centroid," in line and ",P@1," in line)
    start, percent = lines[at].split(",P@1,")
    lines[at] = f"{start},P@1,99,{percent.partition(',')[2]}"
    reference.write_text("\n".join(lines))
    assert "differs from" in run(tmp_path, "verify", fails=True)
