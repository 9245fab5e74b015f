"""Whole random specs, from a seed, made of the kinds of state that schedulers' specs have."""

import random
from typing import NamedTuple


class Part(NamedTuple):
    """A variable. In its formulas, n is a node and k is 0 or 1."""

    initial: str
    updates: tuple[str, ...]
    tests: tuple[str, ...]


_PARTS = {
    "node": Part(
        "[n \\in Nodes |-> [cpu |-> [used |-> 0, limit |-> 1], mem |-> 0, tags |-> {}]]",
        (
            "node[n].cpu.used < node[n].cpu.limit /\\ node' = [node EXCEPT ![n].cpu.used = @ + 1]",
            "node' = [node EXCEPT ![n].cpu.used = 0, ![n].mem = k]",
            "node' = [node EXCEPT ![n].cpu.limit = 1 + k]",
            "node' = [node EXCEPT ![n].tags = {k}]",
        ),
        (
            "node[n].cpu.used <= node[n].cpu.limit",
            "node[n].mem + node[n].cpu.used < 2",
            "k \\in node[n].tags",
            "Sum([m \\in Nodes |-> node[m].cpu.used], Nodes) <= 2",
        ),
    ),
    "queue": Part(
        "<<>>",
        (
            "Len(queue) < 2 /\\ queue' = Append(queue, [to |-> n, size |-> k])",
            "queue # <<>> /\\ Head(queue).to = n /\\ queue' = Tail(queue)",
            "queue' = SelectSeq(queue, LAMBDA item : item.to # n)",
            "queue = <<>> /\\ queue' = <<[to |-> n, stop |-> TRUE]>>",
        ),
        (
            "Len(queue) <= 1 + k",
            "\\E i \\in DOMAIN queue : queue[i].to = n",
            '(queue # <<>> => "size" \\in DOMAIN Head(queue))',
        ),
    ),
    "bag": Part(
        "EmptyBag",
        (
            "BagCardinality(bag) < 2 /\\ bag' = bag (+) SetToBag({<<n, k>>})",
            "BagIn(<<n, k>>, bag) /\\ bag' = bag (-) SetToBag({<<n, k>>})",
        ),
        ("CopiesIn(<<n, k>>, bag) < 2", "BagIn(<<n, 0>>, bag)", "BagCardinality(bag) <= 1 + k"),
    ),
    "owner": Part(
        "<<>>",
        (
            "n \\notin DOMAIN owner /\\ owner' = owner @@ (n :> [job |-> k, tries |-> 0])",
            "n \\in DOMAIN owner /\\ owner' = [owner EXCEPT ![n].tries = 1 - @]",
            "owner' = [m \\in DOMAIN owner \\ {n} |-> owner[m]]",
        ),
        (
            "n \\in DOMAIN owner",
            "(n \\in DOMAIN owner => owner[n].tries <= owner[n].job)",
            "Cardinality(DOMAIN owner) <= 1 + k",
        ),
    ),
    "up": Part(
        "{}",
        ("up' = up \\cup {n}", "up' = up \\ {n}", "up' \\in SUBSET up"),
        ("n \\in up", "up # Nodes", "Cardinality(up) = k"),
    ),
    "clock": Part(
        "0",
        ("clock < 3 /\\ clock' = clock + 1", "clock > 0 /\\ clock' = clock - k", "clock' = 0"),
        ("clock < 3", "clock % 2 = k", "clock > 0"),
    ),
}
INVARIANTS = 8
CONFIG = "CONSTANT Nodes = {n1, n2} INIT Init NEXT Next CHECK_DEADLOCK FALSE"
_PRELUDE = """
INSTANCE Bags
CONSTANT Nodes
RECURSIVE Sum(_, _)
Sum(f, S) == IF S = {} THEN 0 ELSE LET x == CHOOSE y \\in S : TRUE IN f[x] + Sum(f, S \\ {x})
"""


def protocol(seed):
    """A module with the invariants I0, I1 and so on, of which some hold."""
    pick = random.Random(seed)
    names = pick.sample(sorted(_PARTS), 3)

    def test():
        return f"{pick.choice(['', '', '~'])}({pick.choice(_PARTS[pick.choice(names)].tests)})"

    def action():
        changed = pick.sample(names, pick.choice([1, 2, 2]))
        parts = [test()] * pick.randrange(2) + [pick.choice(_PARTS[v].updates) for v in changed]
        parts += [f"UNCHANGED {name}" for name in names if name not in changed]
        return "(\\E n \\in Nodes, k \\in 0..1 : " + " /\\ ".join(f"({p})" for p in parts) + ")"

    lines = [_PRELUDE, f"VARIABLES {', '.join(names)}"]
    lines.append("Init == " + " /\\ ".join(f"{name} = {_PARTS[name].initial}" for name in names))
    lines.append("Next == " + " \\/ ".join(action() for _ in range(5)))
    for index in range(INVARIANTS):
        lines.append(
            f"I{index} == \\A n \\in Nodes, k \\in 0..1 : {test()} \\/ {test()} \\/ {test()}"
        )
    return "\n".join(lines)
