"""How much of the machine a search may take."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

from schedcheck.tla.errors import InputError, Location

MEMORY_LIMIT: Final = "SCHEDCHECK_MEMORY_MB"
_SHARE = 0.8  # the rest is for Python, and for what the kernel does not count
_LARGEST_ARENA = 8 << 30  # a handle has 31 bits for an object's word
_LARGEST_STACK = 256 << 20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class Budget(NamedTuple):
    memory: int
    arena: int  # this and each thread's stack are addresses, which are reserved at the start
    stack: int


def local_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def addresses() -> int:
    """How many bytes this process may map, as `ulimit` has it."""
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min((n for n in limits if n != resource.RLIM_INFINITY), default=sys.maxsize)


def budget(threads: int) -> Budget:
    memory, room = _given() or int(_SHARE * _available()), addresses()
    stack = min(_LARGEST_STACK, room // (16 * threads) >> 20 << 20)
    # Python needs some of the addresses to report that the rest ran out.
    return Budget(min(memory, room // 3), min(memory, _LARGEST_ARENA, room // 5), stack)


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
