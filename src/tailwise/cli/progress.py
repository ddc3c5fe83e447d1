"""The Snakemake logger plugin of `tailwise run`: a line of progress, failures, and the result."""

from __future__ import annotations

import logging
import os
import shutil
import sys
from collections import Counter
from datetime import timedelta
from pathlib import Path

from snakemake_interface_logger_plugins.base import LogHandlerBase

from tailwise.pipeline.forecast import duration
from tailwise.pipeline.job import erasure, title_of

#: Snakemake's informational messages are shown only if they start with one of these.
_NEWS = "Nothing to be done", "Will exit after finishing", "Trying to restart", "Creating conda"
#: Errors that contain one of these are hidden, since the failed job has already given the cause.
_ECHOES = "run_job.py", "Exiting because a job execution failed", "At least one job did not"
#: The least seconds between two lines of progress in a file or pipe.
_BETWEEN_LINES = 10
#: The time left is the estimates, scaled by what the finished jobs took. A few small jobs at the
#: start would scale them wildly, so it is shown once this share of the remaining work is done.
_LEAST_SHARE_DONE = 0.05
_PLACES = {"Every number": "metrics.csv", "Each label": "labels.csv", "Tables": "tables"}


class LogHandler(LogHandlerBase):
    """Replaces Snakemake's output on the terminal. Its own messages still go to its log file."""

    writes_to_stream = has_filter = has_formatter = True
    writes_to_file = needs_rulegraph = False

    def __post_init__(self) -> None:
        self._done = self._total = 0
        self._began = self._now = self._due = 0.0
        #: The titles of the running jobs, and the expected seconds of the unfinished ones, by id.
        self._running: dict[int, str] = {}
        self._expected: dict[int, float] = {}
        self._expected_so_far = 0.0
        self._results: list[Path] = []
        self._log, self._failed, self._stopped = "", False, False

    def emit(self, record: logging.LogRecord) -> None:
        fields, text, self._now = vars(record), record.getMessage(), record.created
        match str(fields.get("event")):
            case "run_info":
                self._total, self._began = fields.get("stats", {}).get("total", 0), self._now
            case "progress":
                self._done, self._total = fields["done"], fields["total"]
            case "job_info":
                self._running[fields["jobid"]] = title_of(
                    fields["rule_name"], dict(fields["wildcards"])
                )
            case "job_finished":
                self._running.pop(fields["job_id"], None)
                self._expected_so_far += self._expected.pop(fields["job_id"], 0)
            case "job_error" | "group_error":
                for job in fields.get("job_error_info", [fields]):
                    self._fail(job, fields.get("rule_msg") or "")
            case _:
                self._message(text, record)
        self._draw(fields.get("event") == "job_info")

    def _fail(self, job: dict, cause: str) -> None:
        if (title := self._running.pop(job["jobid"], None)) and not self._stopped:
            log = f" Its log: {', '.join(job['log'])}" if job["log"] else ""
            self._say(f"{title} did not finish. {cause.strip()}".strip() + log)

    def _message(self, text: str, record: logging.LogRecord) -> None:
        fields = vars(record)
        self._results += [Path(fields["results"])] if "results" in fields else []
        self._expected = fields.get("expected_seconds", self._expected)
        self._failed |= "At least one job did not" in text
        if text.startswith("Complete log(s): "):
            self._log = text.partition(": ")[2]
        elif text.startswith("Terminating processes on user request"):
            self._stopped = True
            self._say("Stopping the jobs.")
        elif record.levelno >= logging.WARNING and not any(echo in text for echo in _ECHOES):
            self._failed |= record.levelno >= logging.ERROR and not self._total
            self._say(text)
        elif text and (text.startswith(_NEWS) or "expected_seconds" in fields):
            self._say(text)

    def line(self) -> str:
        """Such as `12 of 40 jobs done, about 3 min left. Running: br on bibtex (2)`."""
        text = f"{self._done:,} of {self._total:,} jobs done"
        still_expected = sum(self._expected.values())
        if self._expected_so_far > _LEAST_SHARE_DONE * still_expected:
            pace = (self._now - self._began) / self._expected_so_far
            text += f", about {duration(pace * still_expected)} left"
        counts = Counter(self._running.values())
        names = [title + f" ({count})" * (count > 1) for title, count in counts.items()]
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        return f"{text}. Running: {', '.join(names[:3])}{more}" if names else text

    def _draw(self, has_started_a_job: bool) -> None:
        if self._stopped or self._done == self._total:
            return
        if erasure():
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(erasure() + self.line()[: width - 1], end="", file=sys.stderr, flush=True)
        elif has_started_a_job and self._now >= self._due:
            self._due = self._now + _BETWEEN_LINES
            self._say(self.line())

    def _say(self, text: str) -> None:
        print(erasure() + text, file=sys.stderr, flush=True)

    def close(self) -> None:
        succeeded = not (self._failed or self._stopped) and self._done == self._total
        if self._stopped:
            self._say("Stopped. Finished jobs are kept, and the same command goes on from there.")
        elif self._total:
            taken = timedelta(seconds=round(self._now - self._began))
            counts = f"{self._done:,} of {self._total:,} jobs done in {taken}."
            self._say("The run failed. " * self._failed + counts)
        if self._log:
            self._say(f"Snakemake's log: {self._log}")
        for folder in self._results if succeeded else ():
            _show_result(folder)
        self.__post_init__()  # Python closes it once more as it exits.
        super().close()


def _show_result(folder: Path) -> None:
    """Print the report's answer for each data set, and the paths of the results."""
    # Every start of Snakemake imports this module, so these slow imports wait until here.
    from tailwise.cli._shared import show
    from tailwise.report.page.answers import answers
    from tailwise.report.results import Results

    width = min(100, shutil.get_terminal_size().columns) if sys.stdout.isatty() else sys.maxsize
    for answer in answers(Results(folder)):
        show("\n" + answer.text(width))
    show("")
    for title, name in _PLACES.items():
        show(f"{title}: {folder / name}")
