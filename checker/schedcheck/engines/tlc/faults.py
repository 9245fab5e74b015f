"""Whether a spec could trigger one of the wrong answers that TLC is known to give."""

from collections.abc import Iterable
from dataclasses import dataclass

from schedcheck.engines.tlc.flow import Flow
from schedcheck.tla.errors import Location
from schedcheck.tla.k_subsets import is_k_subset
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.printing import show
from schedcheck.tla.spec import ElaboratedSpec
from schedcheck.tla.tree import (
    RANDOM,
    Bind,
    Const,
    Enabled,
    Node,
    Successors,
    is_op,
    walk,
)
from schedcheck.tla.values import Value


@dataclass(frozen=True)
class Risk:
    """A part of the spec about which TLC's answer cannot be trusted."""

    at: Location
    what: str
    is_in_every_jar: bool = False

    def __str__(self) -> str:
        return f"{self.what} ({self.at})"


def known_risk(spec: ElaboratedSpec, formulas: Iterable[Node]) -> Risk | None:
    nodes = list(walk(*formulas))
    lazy_update = Flow(nodes).lazy_update()
    if lazy_update:
        return Risk(lazy_update.at, "EXCEPT on a function that it has not evaluated yet")
    for at in spec.elaborator.forwarded_assignments:
        return Risk(at, "a variable that is assigned through nested operators")
    for node in nodes:
        if isinstance(node, Enabled) and node.abstract_count:
            return Risk(node.at, "ENABLED or fairness under a refinement mapping")
        if isinstance(node, Successors):
            return Risk(node.at, "\\cdot")
    return None


def escaping_risk(spec: ElaboratedSpec, formulas: Iterable[Node]) -> Risk | None:
    """Whether TLC could notice that it is given each character outside ASCII as an escape."""
    nodes = list(walk(*formulas))
    strings = [node for node in nodes if isinstance(node, Const) and _is_escaped(node.value)]
    if not strings:
        return None
    if any(is_op(node, Operator.LIBRARY) for node in nodes) or (
        spec.elaborator.surroundings.reads_the_environment
    ):
        return Risk(strings[0].at, "a string outside ASCII in a spec that reads outside data", True)
    measured = Flow(nodes).measured(set(strings))
    if measured is None:
        return None
    return Risk(measured.at, "the length or a part of a string outside ASCII", is_in_every_jar=True)


def _is_escaped(value: Value) -> bool:
    return not show(value).isascii()


def other_order(formulas: Iterable[Node], is_old_jar: bool) -> Risk | None:
    """Where the jar may choose another member of a set than a current TLC does.

    An old jar compares two functions' keys and values in turn, where a current one compares their
    domains first. And `kSubset` has its order from Java code that no jar is given here.
    """
    nodes = list(walk(*formulas))
    flow = Flow(nodes)
    for node in nodes:
        is_choice = isinstance(node, Bind) and node.name is Quantifier.CHOOSE
        if is_choice and any(map(is_k_subset, next(iter(node.children())).children())):
            return Risk(node.at, "the order of a kSubset", is_in_every_jar=True)
        shows_order = is_choice or is_op(node, Operator.TO_STRING)
        if is_old_jar and shows_order and flow.may_mix_domains(next(iter(node.children()))):
            return Risk(node.at, "the order of functions or records with different domains")
    return None


def repeated_draw(formulas: Iterable[Node]) -> Risk | None:
    """A new jar draws once under `TLCEval`. An old one draws each time, and breaks what holds."""
    for node in walk(*formulas):
        if is_op(node, Operator.TLC_EVAL) and node.reads == RANDOM and not node.free:
            return Risk(node.at, "a random value that TLCEval should keep")
    return None
