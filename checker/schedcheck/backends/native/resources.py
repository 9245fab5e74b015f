"""This module decides how much of the machine's memory a search may take."""

import os
from typing import Final, NamedTuple

from schedcheck import machine
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import InputError, Location

MEMORY_LIMIT: Final = "SCHEDCHECK_MEMORY_MB"
_LARGEST_ARENA = 8 << 30  # A handle has 31 bits for the index of an object's first word.


class Budget(NamedTuple):
    """A kernel may use this many bytes in all, for its values, and for each thread's stack."""

    memory: int
    arena: int  # This and the stacks are address space, which is reserved at the start.
    stack: int


def local_cores() -> int:
    return machine.cores()


def budget(threads: int) -> Budget:
    """Returns this search's part of the memory, which searches that run side by side divide."""
    share, room = machine.memory_share(), machine.address_space()
    memory = int((_given() or LIMITS.language.kernel_memory_share * share.whole) * share.fraction)
    stack = min(LIMITS.language.kernel_stack_bytes, room // (16 * threads) >> 20 << 20)
    # Python needs some address space to report that the rest ran out.
    return Budget(min(memory, room // 3), min(memory, _LARGEST_ARENA, room // 5), stack)


def _given() -> int | None:
    text = os.environ.get(MEMORY_LIMIT, "").strip()
    if text and not (text.isdecimal() and int(text)):
        raise InputError(
            f"expected a number of megabytes, but got {text!r}", Location(MEMORY_LIMIT)
        )
    return min(int(text), 1 << 40) << 20 if text else None
