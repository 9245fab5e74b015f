"""Cores and memory follow the control groups, which are faked here, and searches share memory."""

import math
import os
import time

import pytest

from schedcheck import cgroups, machine
from schedcheck.backends.native import resources
from schedcheck.engines import explore
from schedcheck.results import Outcome
from schedcheck.run import runner, workers
from schedcheck.run.jobs import Job, Retry
from support import options_with, write_spec

MB, GB = 1 << 20, 1 << 30
V2 = "30 23 0:26 {} /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
V1 = (
    "31 23 0:27 {0} /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
    "32 23 0:28 {0} /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
    "33 23 0:29 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
)
SYSTEMS = {
    "a container with its own namespace": (
        ("0::/", V2.format("/")),
        {"memory.max": GB, "memory.current": 300 * MB, "cpu.max": "150000 100000"}
        | {"memory.stat": f"anon 1\nactive_file {50 * MB}\ninactive_file {150 * MB}"},
        (1.5, GB, GB - 100 * MB),
    ),
    "a Slurm step, whose job has the limits": (
        ("0::/slurm/job_7/step_0", V2.format("/")),
        {"slurm/job_7/step_0/memory.max": "max", "slurm/job_7/step_0/cpu.max": "max 100000"}
        | {"slurm/job_7/memory.max": 2 * GB, "slurm/job_7/cpu.max": "400000 100000"}
        | {"slurm/memory.max": 8 * GB, "slurm/memory.current": 7 * GB}
        | {"slurm/job_8/memory.max": MB},
        (4, 2 * GB, GB),
    ),
    "a service that is throttled": (
        ("0::/a b.slice", V2.format("/a\\040b.slice")),
        {"memory.max": "max", "memory.high": GB},
        (math.inf, GB, GB),
    ),
    "version 1 in a container": (
        ("5:memory:/docker/1f\n3:cpu,cpuacct:/docker/1f\n0::/", V1.format("/docker/1f")),
        {"memory/memory.limit_in_bytes": GB, "memory/memory.usage_in_bytes": 600 * MB}
        | {"memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {100 * MB}"}
        | {"cpu,cpuacct/cpu.cfs_quota_us": 50000, "cpu,cpuacct/cpu.cfs_period_us": 100000},
        (0.5, GB, GB - 500 * MB),
    ),
    "version 1 on a host": (
        ("5:memory:/slurm/job_7/step_0\n3:cpu,cpuacct:/", V1.format("/")),
        {"memory/slurm/job_7/step_0/memory.limit_in_bytes": 2**63 - 4096}
        | {"memory/slurm/job_7/memory.limit_in_bytes": GB}
        | {"cpu,cpuacct/cpu.cfs_quota_us": -1, "cpu,cpuacct/cpu.cfs_period_us": 100000},
        (math.inf, GB, GB),
    ),
    "no groups": (("", ""), {}, (math.inf,) * 3),
}


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_tightest_limit_on_the_way_to_the_root_holds(tmp_path, system):
    (own, mounts), files, expected = SYSTEMS[system]
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": own, "proc/self/mountinfo": mounts, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert cgroups.limits(tmp_path) == expected


def test_the_kernel_the_workers_and_the_jvm_follow_the_limits(monkeypatch):
    for name in ("JAVA_TOOL_OPTIONS", resources.MEMORY_LIMIT):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(cgroups, "limits", lambda: cgroups.GroupLimits(2.5, 2 * GB, 500 * MB))
    assert (machine.cores(), workers.local_workers()) == (3, 2)
    assert resources.budget(1).memory == 400 * MB
    assert {"-XX:ActiveProcessorCount=3", "-Xmx250m"} <= {*machine.jvm_options()}
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Xmx8g")
    assert not any("-Xmx" in option for option in machine.jvm_options())


@pytest.fixture
def four_workers(monkeypatch):
    monkeypatch.setattr(workers, "local_workers", lambda: 4)
    monkeypatch.setattr(machine, "cores", lambda: 4)
    monkeypatch.setenv(resources.MEMORY_LIMIT, "400")


def megabytes(*works):
    found = workers.run_all([Job(["a"], work) for work in works], None, lambda _: None)
    return [answer for _, _, answer, _ in sorted(found)]


def modest(_):
    yield 0, resources.budget(1).memory // MB


@pytest.mark.parametrize("shares", [[400], [200, 200], [100, 100, 200], [100] * 4])
def test_searches_side_by_side_divide_the_memory(four_workers, shares):
    assert megabytes(*[modest] * len(shares)) == shares


def test_a_search_that_needs_all_the_memory_waits_for_the_others(four_workers, tmp_path):
    def slow(attempt):
        time.sleep(0.5)
        (tmp_path / "over").touch()
        yield from modest(attempt)

    def greedy(attempt):
        if not attempt.has_all_memory:
            yield 0, Retry.WITH_ALL_MEMORY
        elif (tmp_path / "over").exists():
            yield from modest(attempt)

    assert megabytes(greedy, slow) == [400, 200]


def test_a_verdict_does_not_depend_on_what_ran_beside_it(four_workers, tmp_path, monkeypatch):
    def run_together(checks, _):
        fits = resources.budget(1).memory > 300 * MB
        yield 0, Outcome("bounded") if fits else Outcome.of_failure(MemoryError())

    monkeypatch.setattr(explore, "run_together", run_together)
    body = "VARIABLE x\nInit == x = 0\nNext == x' = x\nInv == TRUE"
    paths = [str(write_spec(tmp_path, body, name=name)) for name in "AB"]
    results = runner.run(paths, options_with(out=tmp_path / "out"), is_quiet=True)
    assert [result.verdict for result in results] == ["bounded"] * 2
