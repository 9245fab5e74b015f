"""This module declares the kernel's functions and structures for ctypes."""

import ctypes
import os
from array import array
from collections.abc import Iterable
from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from enum import IntEnum
from functools import cache
from typing import Any, Final

from schedcheck.backends.native.build import library_path
from schedcheck.tla.errors import Unsupported

# This variable names another build to load, such as one with sanitizers.
OTHER_BUILD: Final = "SCHEDCHECK_KERNEL"
NO_ROW: Final = 2**32 - 1

Kind = IntEnum(
    "Kind",
    """
    MODEL_VALUE INTEGER STRING BOOLEAN SEQUENCE FUNCTION SET INTERVAL POWERSET FUNCTION_SET
    SEQUENCE_SET UNION INTERSECTION DIFFERENCE NAMED_SET FILTERED_SET LAZY_FUNCTION UPDATED
    NOTHING
    """,
    start=0,
)
Opcode = IntEnum(
    "Opcode",
    """
    CONSTANT NAME VARIABLE PRIMED LEVEL SWITCH FORWARD DEFER ONCE MEMO PROCEDURE CALL LET UNPACK
    ATTEMPT FAIL FOREIGN TO_STRING EFFECT TLC_GET TLC_SET ENABLED SUCCESSORS FORALL EXISTS CHOOSE
    MAP FILTER FUNCTION LAZY_FUNCTION SETTLE
    EXCEPT RECORD RECORD_SET FIELD MAPS_TO SELECT_SEQ SORT_SEQ IN_INTERVAL AND OR NOT IFF IF EQ IN
    SUBSETEQ LT LE ADD SUBTRACT MULTIPLY DIVIDE MODULO POWER SET INTERVAL UNION INTERSECTION
    DIFFERENCE POWERSET BIG_UNION FUNCTION_SET CARDINALITY IS_FINITE_SET TUPLE APPLY DOMAIN
    MAPLET MERGE SEQ LEN APPEND HEAD TAIL CONCATENATE SUB_SEQ RETURN GUARD ASSIGN PICK KEEP
    EITHER BRANCH SOME EVERY INVOKE NOTE REMEMBER LABEL ANY_BRANCH ANY_PICK ANY_MEMBER
    """,
    start=0,
)
ProbeKind = IntEnum("ProbeKind", "INITIALLY ALWAYS EACH_STEP STATE_LABEL STEP_LABEL FAIR", start=0)
Halt = IntEnum("Halt", "RUNNING STOPPED OUT_OF_MEMORY OUT_OF_WORK", start=0)
Policy = IntEnum("Policy", "EVERY_CHOICE RANDOM_CHOICES GIVEN_CHOICES", start=0)
Ending = IntEnum(
    "Ending", "WENT_ON BROKE_A_PROPERTY DEADLOCKED FAILED FOUND_NO_START GAVE_UP", start=0
)

Words = POINTER(c_uint32)


def _numbers(names: str) -> list[tuple[str, Any]]:
    return [(name, c_uint32) for name in names.split()]


class Move(Structure):
    """This mirrors `Move` in kernel/search.h."""

    _fields_ = [("postponed", c_uint64), *_numbers("target unused")]


Foreign = ctypes.CFUNCTYPE(c_uint32, c_void_p, c_uint32, c_uint32)
Relay = ctypes.CFUNCTYPE(None, ctypes.CFUNCTYPE(None, c_void_p), c_void_p)
Automaton = ctypes.CFUNCTYPE(c_int32, c_uint32, Words, POINTER(Move), c_uint32)


class Settings(Structure):
    """This mirrors `Settings` in kernel/kernel.h."""

    _fields_ = [
        *_numbers("variables threads"),
        *(
            ("memory", c_uint64),
            ("arena_bytes", c_uint64),
            ("stack_bytes", c_uint64),
            ("foreign", Foreign),
            ("relay", Relay),
        ),
    ]


class GroupPlan(Structure):
    """This mirrors `GroupPlan` in kernel/symmetry.h."""

    _fields_ = [
        *_numbers("point_count type_count field_count permutation_count"),
        *_numbers("moves_only_model_values count_words"),
        *((name, Words) for name in ("points", "types", "fields", "columns", "permutations")),
    ]


class SearchPlan(Structure):
    """This mirrors `Plan` in kernel/search.h."""

    _fields_ = [
        *_numbers("init next constraint action_constraint probe_count goal_count view_count"),
        *_numbers("label_words keeps_stuttering views_level is_in_order may_split_init"),
        *((name, Words) for name in ("probes", "goals", "views")),
        ("group", GroupPlan),
    ]


class LassoQuestion(Structure):
    """This mirrors `LassoQuestion` in kernel/search.h."""

    _fields_ = [
        *(("automaton", Automaton), ("automaton_bits", Words), ("pairs", Words)),
        *_numbers("pair_count loop_start counts_excluded excluded first_excluded has_failed"),
        *(("lasso", Words), ("lasso_count", c_size_t), ("lasso_capacity", c_size_t)),
    ]


class StepsQuestion(Structure):
    """This mirrors `StepsQuestion` in kernel/choices.h."""

    _fields_ = [
        *(("actions", Words), ("seed", c_uint64)),
        *_numbers("action_count policy tries is_partial"),
    ]


class Runs(Structure):
    """This mirrors `Runs` in kernel/choices.h."""

    _fields_ = [
        *_numbers("init constraint action_constraint initially always each_step"),
        *_numbers("wants_deadlock action_count most_steps ending"),
        *(("actions", Words), ("taken", POINTER(c_uint64)), ("start", Words)),
        *(("script", Words), ("script_end", c_void_p)),
        *((name, c_uint64) for name in ("seed", "run", "last_run", "started", "steps")),
    ]


# Each function has its result here, and its parameters after the first, which is a pointer.
_SIGNATURES: Final[dict[str, tuple[Any, ...]]] = {
    "new": (c_void_p,),
    "free": (None,),
    "host": (c_void_p,),
    "arena": (Words,),
    "halt": (c_int, c_int),
    "restart": (None, c_uint32),
    "allow_work": (c_uint64, c_uint64),
    "value_bytes": (c_uint64,),
    "intern": (c_uint32, c_uint32, Words, c_uint32),
    "rank_strings": (None, c_uint32),
    "load": (c_bool, Words, c_uint32),
    "evaluate": (c_uint32, c_uint32, Words, Words, c_uint32),
    "successors": (c_int64, c_uint32, Words, c_uint32, POINTER(Words)),
    "steps": (c_int64, POINTER(StepsQuestion), Words, c_uint32, POINTER(Words)),
    "runs": (c_int64, POINTER(Runs), POINTER(Words)),
    "give_choices": (None, Words, c_uint32, c_uint32),
    "is_noted": (c_bool, c_uint32),
    "constant": (c_uint32, c_uint32),
    "plan": (c_bool, POINTER(SearchPlan)),
    "search": (c_bool, c_uint64, c_uint64),
    "orbit_sum": (Words,),
    "level_totals": (c_uint32, POINTER(Words)),
    "count": (None, POINTER(c_uint64)),
    "event": (Words, c_uint32),
    "close_goal": (None, c_uint32),
    "state": (c_uint32, c_uint32, Words),
    "find": (None, Words, c_uint32, c_uint32, Words),
    "edge": (c_uint32, c_uint32, c_uint32, Words),
    "edges": (None, POINTER(Words), POINTER(Words)),
    "states": (None, c_uint32, Words),
    "identities": (None, Words),
    "lassos": (c_bool, POINTER(LassoQuestion), c_uint32),
    "release": (None, Words),
}


@cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(os.environ.get(OTHER_BUILD) or str(library_path()))
    except OSError:
        raise Unsupported("this installation has no native kernel") from None
    loaded.kernel_names.restype = c_char_p
    names = [line.split() for line in loaded.kernel_names().decode().split("\n")]
    assert names == [[*kind.__members__] for kind in (Kind, Opcode, ProbeKind)]
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(loaded, f"kernel_{name}")
        function.restype, function.argtypes = result, [c_void_p, *parameters]
    return loaded


def words(numbers: Iterable[int]) -> "ctypes.Array[c_uint32]":
    packed = array("I", numbers)
    return (c_uint32 * len(packed)).from_buffer(packed)
