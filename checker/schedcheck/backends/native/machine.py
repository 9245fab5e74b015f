"""How much of the machine a search may take."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

from schedcheck.tla.errors import InputError, Location

MEMORY_LIMIT: Final = "SCHEDCHECK_MEMORY_MB"
_SHARE = 0.8  # the rest is for Python, and for what the kernel does not count
_LARGEST_ARENA = 8 << 30  # a handle has 31 bits for an object's word
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class Budget(NamedTuple):
    memory: int
    arena: int  # addresses, which are reserved at the start


def local_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def budget() -> Budget:
    import resource  # which Windows lacks, as it does the kernel

    memory = _given() or int(_SHARE * _available())
    addresses = resource.getrlimit(resource.RLIMIT_AS)[0]
    arena = min(memory, _LARGEST_ARENA)
    return Budget(
        memory, arena if addresses == resource.RLIM_INFINITY else min(arena, addresses // 4)
    )


def _given() -> int | None:
    text = os.environ.get(MEMORY_LIMIT, "").strip()
    if text and not (text.isdecimal() and int(text)):
        raise InputError(
            f"expected a number of megabytes, but got {text!r}", Location(MEMORY_LIMIT)
        )
    return min(int(text), 1 << 40) << 20 if text else None


def _available() -> int:
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    with suppress(OSError):
        free = re.findall(r"MemAvailable:\s*(\d+) kB", Path("/proc/meminfo").read_text())
        limits += [int(kilobytes) << 10 for kilobytes in free]
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limits)
