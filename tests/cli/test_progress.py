"""What `tailwise run` shows while it runs."""

import logging
import os
import pty
import sys

import pytest

from snakemake_logger_plugin_tailwise import LogHandler
from tailwise.cli import run


class Teller:
    """Tells the plugin what Snakemake would, at chosen times."""

    def __init__(self):
        self.handler = LogHandler(None, None)

    def __call__(self, text, level=logging.INFO, at=0, **extra):
        self.handler.emit(
            logging.makeLogRecord({"msg": text, "levelno": level, "created": at, **extra})
        )

    def start(self, number, method, at=0):
        wildcards = {"dataset": "a", "method": method}
        self("Rule", at=at, event="job_info", jobid=number, rule_name="rank", wildcards=wildcards)


def test_the_time_left_is_the_estimates_scaled_by_what_the_finished_jobs_took():
    tell = Teller()
    tell("Job stats", event="run_info", stats={"total": 4})
    tell("", expected_seconds={0: 10, 1: 10, 2: 10, 3: 30})
    tell.start(0, "slow")
    tell.start(1, "slow")
    assert tell.handler.line() == "0 of 4 jobs done. Running: slow on a (2)"
    for number in (0, 1):
        tell("Finished", at=90, event="job_finished", job_id=number)
    tell("2 of 4", at=90, event="progress", done=2, total=4)
    assert tell.handler.line() == "2 of 4 jobs done, about 3 min left"


@pytest.mark.parametrize("expected", [{0: 1, 1: 3600}, {}], ids=["one-small-job", "no-estimates"])
def test_the_time_left_is_not_shown_on_too_little_evidence(expected):
    tell = Teller()
    tell("Job stats", event="run_info", stats={"total": 2})
    tell("", expected_seconds=expected)
    tell("Finished", at=8, event="job_finished", job_id=0)
    tell("1 of 2", at=8, event="progress", done=1, total=2)
    assert tell.handler.line() == "1 of 2 jobs done"


def test_warnings_errors_and_a_schedulers_reason_are_shown_and_the_rest_is_not(capsys):
    tell = Teller()
    failure = {"event": "job_error", "jobid": 3, "log": ["x.log"], "rule_msg": "It timed out.\n"}
    tell("Building DAG of jobs...")
    tell("Job stats", event="run_info", stats={"total": 7})
    tell.start(3, "br")
    tell.start(4, "knn")
    tell("No account given.", logging.WARNING)
    for _ in range(2):
        tell("Error in rule rank", logging.ERROR, **failure)
    tell(
        "Error in group",
        logging.ERROR,
        event="group_error",
        job_error_info=[{"jobid": 4, "log": []}],
    )
    tell("Exiting because a job execution failed. Look above", logging.ERROR)
    tell("Complete log(s): a.log")
    tell("WorkflowError: At least one job did not complete successfully.", logging.ERROR, at=61)
    tell.handler.close()
    tell.handler.close()
    assert capsys.readouterr().err.splitlines() == [
        "0 of 7 jobs done. Running: br on a",
        "No account given.",
        "br on a did not finish. It timed out. Its log: x.log",
        "knn on a did not finish.",
        "The run failed. 0 of 7 jobs done in 0:01:01.",
        "Snakemake's log: a.log",
    ]


def test_on_a_terminal_messages_go_above_one_line_that_is_gone_at_the_end(monkeypatch):
    reader, terminal = pty.openpty()
    with os.fdopen(terminal, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        patch.setenv("TERM", "xterm")
        tell = Teller()
        tell("Job stats", event="run_info", stats={"total": 1})
        tell.start(0, "x" * 200)
        tell("A warning.", logging.WARNING)
        tell.handler.close()
        written = ""
        while not written.endswith("0:00:00.\r\n"):
            written += os.read(reader, 4096).decode()
    os.close(reader)
    assert max(len(part) for part in written.split("\r\x1b[K")) == 79
    seen = [line.rpartition("\r\x1b[K")[2] for line in written.split("\r\n")]
    assert seen == ["A warning.", "0 of 1 jobs done in 0:00:00.", ""]


@pytest.mark.parametrize(
    ("words", "speaks"),
    [
        *((x, False) for x in ("", "paper --forceall", "--profile cluster-generic")),
        *((x, True) for x in ("-n", "--dag", "--unlock", "--report x.html", "-p", "--verbose")),
        *((x, True) for x in ("-q", "--quiet all", "--quiet rules")),
    ],
)
def test_snakemake_speaks_for_itself_when_a_flag_asks_it_to(words, speaks, capsys):
    _, arguments = run._parsed(words.split())
    assert run._wants_snakemakes_output(arguments) == speaks
    assert set(run._SNAKEMAKE_SPEAKS) <= vars(arguments).keys()
    assert capsys.readouterr().err == ""
