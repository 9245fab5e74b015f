"""How the first process elaborates and compiles specs, while cores may be waiting for it."""

import gc
from collections.abc import Callable

from schedcheck.machine import with_room_for_frames


def building_trees(work: Callable[[], None]) -> None:
    """Runs work whose objects stay, which the collector would walk again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        with_room_for_frames(work)
    finally:
        if was_enabled:
            gc.enable()
