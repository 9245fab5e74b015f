"""This module reads the limits of Linux control groups, which containers and batch jobs use.

A process is bound by its own group and by every ancestor of it, so each limit is the tightest on
that path. Both versions are read, since a machine may have some controllers in each. The file
formats are those of cgroups(7).
"""

import math
import re
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_MEMORY_FILES = (  # a limit, and the usage that counts against it
    ("memory.max", "memory.current"),
    ("memory.high", "memory.current"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes"),
)


class GroupLimits(NamedTuple):
    """The groups allow this much. Each limit is infinite if no group sets it."""

    cores: float
    memory: float  # in bytes
    free_memory: float  # The groups' processes have not taken this much yet.


def limits(root: Path = Path("/")) -> GroupLimits:
    """Reads the groups of this process. `root` is the folder that holds `proc` and `sys`."""
    cores = min(map(_cpu_quota, _groups(root, "cpu")), default=math.inf)
    memory = free = math.inf
    for group in _groups(root, "memory"):
        for limit_file, usage_file in _MEMORY_FILES:
            if (limit := _read(group / limit_file)).isdecimal():
                used = max(0, int(_read(group / usage_file) or 0) - _page_cache(group))
                memory, free = min(memory, int(limit)), min(free, max(0, int(limit) - used))
    return GroupLimits(cores, memory, free)


@cache
def _groups(root: Path, controller: str) -> list[Path]:
    """Returns the folders of this process's group and of those ancestors that are mounted."""
    entries = [line.split(":", 2) for line in _read(root / "proc/self/cgroup").splitlines()]
    # The entry of version 2 names no controller, so its key is the empty string.
    paths = {name: PurePosixPath(path) for _, names, path in entries for name in names.split(",")}
    folders = []
    for line in _read(root / "proc/self/mountinfo").splitlines():
        mount, _, filesystem = line.partition(" - ")
        kind, *_, options = filesystem.split(" ")
        if kind == "cgroup2":
            own = paths.get("")
        elif kind == "cgroup" and controller in options.split(","):
            own = paths.get(controller)
        else:
            continue
        mounted_group, mount_point = map(_unescaped, mount.split(" ")[3:5])
        if own and own.is_relative_to(mounted_group) and ".." not in own.parts:
            below = own.relative_to(mounted_group)
            folders += [root / mount_point.lstrip("/") / path for path in (below, *below.parents)]
    return folders


def _cpu_quota(group: Path) -> float:
    quota, period = _read(group / "cpu.max").split() or (
        _read(group / "cpu.cfs_quota_us"),
        _read(group / "cpu.cfs_period_us"),
    )
    return int(quota) / int(period) if quota.isdecimal() else math.inf


def _page_cache(group: Path) -> int:
    """Returns the bytes of cached files, which count as used but are given up on demand."""
    counts = dict(line.split() for line in _read(group / "memory.stat").splitlines())
    # In version 1, only the totals include the groups below this one.
    names = ("active_file", "inactive_file")
    return sum(int(counts.get(f"total_{name}", counts.get(name, 0))) for name in names)


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), path)


def _read(file: Path) -> str:
    """Reads a file, which is missing if its controller is off or the system has no groups."""
    try:
        return file.read_text(encoding="utf-8", errors="surrogateescape").strip()
    except OSError:
        return ""
