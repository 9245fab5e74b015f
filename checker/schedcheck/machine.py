"""This module finds the cores and memory that a process may use, within a container's limits."""

import math
import os
import sys
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from schedcheck import cgroups

T = TypeVar("T")
_FRAME_WORDS = 1 << 16  # This leaves room for a few thousand frames.
_LEAST_HEAP = 200 << 20  # The JVM is given a young generation of up to 192 MB.
_ROOM_FOR_A_JVM = 32 << 30  # With this much address space, its stacks need not be made smaller.


class MemoryShare(NamedTuple):
    """This is one process's part of the memory that a run has for all its searches."""

    whole: int  # This many bytes were free when the run began.
    fraction: float = 1.0

    def part(self, fraction: float) -> "MemoryShare":
        return MemoryShare(self.whole, self.fraction * fraction)


_assigned: MemoryShare | None = None


def assign(share: MemoryShare) -> None:
    """Keeps the searches and the JVMs that this process starts within `share`."""
    global _assigned
    _assigned = share


def memory_share() -> MemoryShare:
    """Returns the share that was assigned, or else all the memory that is free now."""
    if _assigned:
        return _assigned
    import psutil  # It is slow to load.

    return MemoryShare(int(min(psutil.virtual_memory().available, cgroups.limits().free_memory)))


def total_memory() -> int:
    import psutil

    return int(min(psutil.virtual_memory().total, cgroups.limits().memory))


def cores() -> int:
    """Counts the cores that this process may run on, within its CPU quota rounded up."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(allowed or 1, cgroups.limits().cores))


def address_space() -> int:
    """Returns how many bytes this process may map, as `ulimit -v` and `ulimit -d` set it."""
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min((n for n in limits if n != resource.RLIM_INFINITY), default=sys.maxsize)


def jvm_options() -> list[str]:
    """Returns the options that keep TLC's JVM within the limits, unless the user sizes its heap."""
    options = [f"-XX:ActiveProcessorCount={cores()}", "-XX:CompressedClassSpaceSize=64m"]
    if (room := address_space()) < _ROOM_FOR_A_JVM:
        # TLC starts about ten threads, and the whole stack of each is mapped at once.
        options += [f"-Xss{max(room // 128 >> 20, 1)}m", "-XX:ReservedCodeCacheSize=64m"]
    given = os.environ.get("JAVA_TOOL_OPTIONS", "")
    if not any(option in given for option in ("-Xmx", "-Xms", "MaxHeapSize", "MaxRAM")):
        share = memory_share()
        # A quarter of the total is the JVM's own default. The rest of the share is for its code
        # and stacks, and for the evaluator, which explores beside it.
        heap = min(total_memory() // 4, int(share.whole * share.fraction) // 2, room // 8)
        options.append(f"-Xmx{max(heap, _LEAST_HEAP) >> 20}m")
    return options


def with_room_for_frames(work: Callable[[], T]) -> T:
    """Runs work that recurses deeply, which is a few percent faster inside one large frame.

    CPython keeps frames in blocks of 16 kB. It maps a new block whenever a call crosses the end of
    one, and unmaps it on return. A large frame gets a block of twice its size, whose other half
    then holds the frames of all that it calls.
    """
    return work()


with_room_for_frames.__code__ = with_room_for_frames.__code__.replace(co_stacksize=_FRAME_WORDS)
