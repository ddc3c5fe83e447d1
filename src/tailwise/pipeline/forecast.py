"""Estimate the time and memory of a long run before its jobs start."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from tailwise.pipeline.job import Call, machine_megabytes
from tailwise.report.text import listed

_LONG_SECONDS = 300
#: The time that a job takes to start Python and import its libraries.
_START_SECONDS = 0.7


def forecast(jobs: Sequence[Call], unsized: Sequence[str]) -> str:
    """A few sentences on the `jobs` still to run, or "" if they are quick and fit in memory.

    `unsized` names the data sets whose size is only a guess.
    """
    if not jobs:
        return ""
    # Plugins are left out, since the time that one asks for is an allowance and no estimate.
    seconds = sum(job.needs.likely_seconds for job in jobs if not job.runs_plugin)
    seconds += len(jobs) * _START_SECONDS
    sized = [job for job in jobs if job.needs.estimated]
    largest, there = max(sized or jobs, key=lambda job: job.needs.mem_mb(1)), machine_megabytes()
    too_large = sum(job.needs.mem_mb(1) > there for job in sized)
    if seconds < _LONG_SECONDS and not too_large:
        return ""
    cores = os.cpu_count() or 1
    gigabytes = largest.needs.mem_mb(1) / 1000
    text = (
        f"Expect roughly {duration(seconds)} of CPU time in {len(jobs):,} jobs, or "
        f"{duration(seconds / cores)} on this machine's {cores} cores. The largest job, "
        f"{largest.title}, needs about {gigabytes:.1f} GB."
    )
    if of_plugins := sum(job.runs_plugin for job in jobs):
        text += f" Plugins add an unknown time, in {of_plugins:,} of the jobs."
    if too_large:
        text += f" This machine has {there / 1000:.1f} GB, too little for {too_large} of the jobs."
    if unsized:
        text += f" Until the data is read, the size of {listed(unsized)} is a guess."
    return text


def expected_seconds(jobs: Mapping[int, Call]) -> dict[int, float]:
    """The wall-clock time of each job, by id, from which the progress line tells the time left.

    It is empty if any job runs a plugin, since that job may take longer than all the others.
    """
    if any(job.runs_plugin for job in jobs.values()):
        return {}
    return {
        jobid: job.needs.likely_seconds / (job.needs.threads or 1) + _START_SECONDS
        for jobid, job in jobs.items()
    }


def duration(seconds: float) -> str:
    if seconds < 55:
        return f"{max(5, 5 * round(seconds / 5))} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 100 else f"{minutes / 60:,.1f} hours"
