"""The rewritings that make a formula easier for Z3, each with a name and a switch.

No rewriting may change the value of an expression or the condition under which it is an error.
The differential tests run each of them with its threshold at 1, and all of them switched off.
"""

import math
from dataclasses import dataclass
from typing import Final

OFF: Final = math.inf


@dataclass(frozen=True)
class Rewritings:
    """For each rewriting, the least size at which it applies. `OFF` switches it off."""

    # An integer with this many possible values is held as bits, and not as a literal per value.
    binary_integers: float = 41
    # A sum of two integers with this many pairs of values is an adder, and not a table.
    adders: float = 65
    # What is known of the range of a sum of this many terms is used again (numbers.py).
    remembered_ranges: float = 1
    # A total of this many terms is an earlier total plus what has changed (totals.py).
    incremental_totals: float = 8
    # Counts of this many members are compared a member at a time (regrouping.py).
    regrouped_counts: float = 6
    # `left - Min(room, left)` over this many nodes is computed from the total room (filling.py).
    greedy_filling: float = 1
    # The size of `S \cup {x}` or `S \ {x}`, with this many possible members, is derived from S's.
    incremental_cardinality: float = 1
    # A total of one of several functions with this many keys is one of their totals (calls.py).
    distributed_totals: float = 7
    # A recursion over a set of this many possible members takes them in order (folds.py).
    folds: float = 1
    # A recursive branch learns from its condition the range of an integer with this many values.
    narrowed_arguments: float = 1
    # A set of this many possible members is indexed by the field that a test compares (lookups.py).
    indexed_lookups: float = 16
    # In a filter over this many members, the name that the field is compared with takes its value.
    substituted_keys: float = 1
    # A filter of a set such as `SUBSET S` with this many members is tested, and not listed.
    lazy_filters: float = 301
    # A member of a set that has this many possible values stays symbolic.
    symbolic_members: float = 129
    # `SUBSET S` lists only the small subsets if S has this many possible members. That is checked.
    small_subsets: float = 10
    # An `\E` in an action over this many scalars is one choice, and not a copy for each.
    symbolic_choices: float = 4
    # An `\E` over this many values is tried in part first, when a deadlock is to be ruled out.
    partial_choices: float = 501
    # With this many new keys in a state, those that no run has are dropped (smt/trimming.py).
    trimmed_keys: float = 1


DEFAULT = Rewritings()  # The tests replace it, so it is read each time that an encoding is made.
