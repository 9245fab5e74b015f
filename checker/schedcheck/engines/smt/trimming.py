"""Dropping the parts of a symbolic state that no run has.

Translation alone lets a sequence grow at every step that could append to it, whatever its
guard says. Each spare item then costs more at every later step.
"""

from collections.abc import Iterator

from schedcheck.backends.smt.encoding.circuit import YES, Lit
from schedcheck.backends.smt.encoding.scopes import SymbolicState
from schedcheck.backends.smt.encoding.symbolic import Symbolic, SymbolicFunction
from schedcheck.backends.smt.encoding.values import Values
from schedcheck.backends.smt.solver import Solver, TooHard
from schedcheck.limits import LIMITS
from schedcheck.tla.values import is_function, pairs


def trimmed(
    state: SymbolicState, before: SymbolicState, values: Values, solver: Solver
) -> SymbolicState:
    doubtful = {lit for new, old in zip(state, before, strict=True) for lit in _new_keys(new, old)}
    for _ in range(
        LIMITS.bmc.trimming_questions if len(doubtful) >= values.rewritings.trimmed_keys else 0
    ):
        try:
            example = solver.example(
                values.circuit.any(doubtful), max_conflicts=LIMITS.bmc.trimming_conflicts
            )
        except TooHard:
            break
        if example is None:
            return tuple(_without(value, doubtful) for value in state)
        doubtful = {lit for lit in doubtful if not example(lit)}
    return state


def _new_keys(new: Symbolic, old: Symbolic) -> Iterator[Lit]:
    if type(new) is SymbolicFunction and new is not old:
        known = dict(pairs(old)) if is_function(old) else {}
        known |= (
            {key: item for key, (_, item) in old.entries.items()}
            if type(old) is SymbolicFunction
            else {}
        )
        for key, (present, item) in new.entries.items():
            if key in known:
                yield from _new_keys(item, known[key])
            elif present != YES:
                yield present


def _without(value: Symbolic, impossible: set[Lit]) -> Symbolic:
    if type(value) is not SymbolicFunction:
        return value
    entries = {
        key: (present, _without(item, impossible))
        for key, (present, item) in value.entries.items()
        if present not in impossible
    }
    is_same = all(
        key in entries and entries[key][1] is item for key, (_, item) in value.entries.items()
    )
    return value if is_same else SymbolicFunction(entries)
