"""Memory limits, in folders laid out as Linux lays out its control groups."""

import pytest

from tailwise.utils import memory

JOB, LIMIT, NO_LIMIT = "slurm/uid_7/job_42", 2**28, 9223372036854771712
LAYOUTS = {
    "version 1, a Slurm job": (
        f"5:cpu,cpuacct:/other\n4:memory:/{JOB}/step_0\n1:name=systemd:/a:b\n0::/\n",
        {
            f"memory/{JOB}/step_0/memory.limit_in_bytes": NO_LIMIT,
            f"memory/{JOB}/memory.limit_in_bytes": LIMIT,
            "memory/other/memory.limit_in_bytes": 1,
        },
    ),
    "version 1, a container that sees its own group as the root": (
        "4:memory:/docker/abc\n",
        {"memory/memory.limit_in_bytes": LIMIT},
    ),
    "version 2": (
        f"0::/{JOB}/step_0\n",
        {f"{JOB}/step_0/memory.max": "max", f"{JOB}/memory.max": LIMIT},
    ),
}


@pytest.mark.parametrize(("groups", "files"), LAYOUTS.values(), ids=list(LAYOUTS))
def test_the_lowest_limit_above_this_process_counts(groups, files, tmp_path, monkeypatch):
    for name, content in (files | {"groups": groups.strip()}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path / "groups")
    monkeypatch.setattr(memory, "_HIERARCHIES", tmp_path)
    assert memory.usable_bytes() == LIMIT
