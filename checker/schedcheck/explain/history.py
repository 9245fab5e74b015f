"""Finding the history variables, which only record the past so that a property can refer to it."""

from collections import defaultdict
from functools import lru_cache

from schedcheck.ir.actions import Assign, Conditional, Exists, ForAll, Guard, Part, Pick
from schedcheck.ir.walking import lowered, parts_in
from schedcheck.limits import LIMITS
from schedcheck.tla.spec import ElaboratedSpec
from schedcheck.tla.tree import Bound, Call, Let, Node, variables_of


@lru_cache(LIMITS.explaining.remembered_specs)
def history_variables(spec: ElaboratedSpec) -> frozenset[int]:
    """Returns the indexes of the variables on which no guard and no other variable depends."""
    parts = [*parts_in(lowered(spec, spec.behaviour.next))]
    passed: dict[Bound, list[Node]] = defaultdict(list)
    for part in parts:
        if isinstance(part.source, Call | Let) and not isinstance(part, Guard):
            for name, value in part.source.passed:
                passed[name].append(value)

    def read_by(node: Node) -> set[int]:
        nodes = [node]
        for reader in nodes:
            nodes += [value for name in reader.free for value in passed[name] if value not in nodes]
        return {index for reader in nodes if reader.reads for index in variables_of(reader)}

    needed: set[int] = set()
    for part in parts:
        match part:
            case Guard():
                needed |= read_by(part.source)
            case Assign():
                needed |= read_by(part.value) - {part.target.index}
            case Pick():
                needed |= read_by(part.members)
            case Exists() | ForAll():
                needed.update(*(read_by(binder.domain) for binder in part.source.binders))
            case Conditional():
                needed |= read_by(part.test) - _sole_target(part)
    return frozenset(range(len(spec.variables))) - needed


def _sole_target(part: Part) -> set[int]:
    """Returns the one variable that the part assigns, if it does nothing else."""
    inside = [*parts_in(part)]
    targets = {inner.target.index for inner in inside if isinstance(inner, Assign)}
    can_block = any(
        isinstance(inner, Pick | Exists) or (isinstance(inner, Guard) and inner.source.reads)
        for inner in inside
    )
    return targets if len(targets) == 1 and not can_block else set()
