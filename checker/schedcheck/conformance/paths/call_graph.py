"""The explorer's state graph, read as the calls that take a driver along its edges."""

from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import pairwise

from schedcheck.backends.python.step import Action, Step
from schedcheck.conformance.driver.contract import Contract
from schedcheck.limits import LIMITS
from schedcheck.search.graph import Explored, explored
from schedcheck.tla.errors import EvalError, OutOfResources
from schedcheck.tla.spec import ElaboratedSpec
from schedcheck.tla.tree import named_actions
from schedcheck.tla.values import State

Calls = tuple[Action, ...]
# These are left out, since a driver tells apart the states that they merge, and goes on past them.
_REDUCTIONS = ("VIEW", "SYMMETRY", "CONSTRAINT", "ACTION_CONSTRAINT")


class CallGraph:
    """The first states of a breadth-first search, and the edges that leave them.

    States are numbered in the order of the search, and edges in the order of their sources.
    """

    def __init__(
        self, contract: Contract, spec: ElaboratedSpec, found: Explored, most_edges: int
    ) -> None:
        self._contract, self._graph = contract, found.graph
        self.state = cache(found.graph.state)
        self.step = cache(self._step)  # Many paths begin alike.
        named = (call.definition for call in named_actions(spec.behaviour.next))
        self.actions_taken = {action.name for action in named if found.graph.has_taken(action)}
        self.initial_count = found.graph.counts.initial
        self.sources: list[int] = []
        self.targets: list[int] = []
        self.edges_from: list[range] = []
        for source in range(found.graph.counts.expanded):
            if (first := len(self.targets)) > most_edges:
                break
            self.targets += found.graph.successors(source)
            self.edges_from.append(range(first, len(self.targets)))
            self.sources += [source] * len(self.edges_from[-1])
        self.rows = found.graph.rows(max((*self.sources[-1:], *self.targets), default=-1) + 1)
        self.is_whole = found.is_whole and len(self.edges_from) == found.graph.counts.distinct

    def steps_from(self, number: int) -> list[Step]:
        """Returns the state's steps, or an empty list if they cannot be listed."""
        return _listed_steps(self._contract, self.state(number)) or []

    def _step(self, edge: int) -> Step | None:
        """Returns the edge's step, if it is known. Parallel edges stand for different steps."""
        source, target = self.sources[edge], self.targets[edge]
        after = self.state(target)
        steps = [step for step in self.steps_from(source) if step.state == after]
        earlier = self.targets[self.edges_from[source].start : edge].count(target)
        return steps[earlier % len(steps)] if steps else None

    def calls_along(self, edges: Iterable[int]) -> Calls:
        """Returns the calls of the edges, up to the first edge whose step is not known."""
        calls = []
        for edge in edges:
            if (step := self.step(edge)) is None:
                break
            calls.append(self._contract.actions.call_for(step))
        return tuple(filter(None, calls))

    def calls_to(self, number: int) -> Calls:
        """Returns the calls along a shortest path to the state."""
        path = self._graph.path_to(number)
        return self.calls_along(
            self.targets.index(target, self.edges_from[source].start)
            for source, target in pairwise(path)
        )

    def depths(self, avoided: Container[int]) -> dict[int, int]:
        """Returns the distance from the start of each state that the other edges lead to."""
        depths = dict.fromkeys(range(self.initial_count), 0)
        queue = [*depths]
        for source in queue:
            for edge in self.edges_from[source] if source < len(self.edges_from) else ():
                if (target := self.targets[edge]) not in depths and edge not in avoided:
                    depths[target] = depths[source] + 1
                    queue.append(target)
        return depths

    def edges_of(self, call: Action, source: State | None) -> list[int]:
        """Returns the edges that make the call, from that state or else from any."""
        numbers = range(len(self.edges_from)) if source is None else [self.find(source)]
        edges = (edge for n in numbers if n is not None for edge in self.edges_from[n])
        call_for = self._contract.actions.call_for
        return [edge for edge in edges if (step := self.step(edge)) and call_for(step) == call]

    def find(self, state: State) -> int | None:
        """Returns the state's number. None does not show that the state is unreachable."""
        try:
            number = self._graph.find(state)
        except OutOfResources:
            return None  # The kernel has spent its budget, so the caller does without the graph.
        return number if number is not None and number < len(self.edges_from) else None


def _listed_steps(contract: Contract, state: State) -> list[Step] | None:
    """Returns None if the state has too many steps, or if the spec has an error there.

    Such an error is reported by the run that comes to the state, with the calls that led to it.
    """
    try:
        listing = contract.moves.listed(state)
    except EvalError:
        return None
    return listing.steps if listing else None


@contextmanager
def call_graph(contract: Contract, most_states: int) -> Iterator[CallGraph]:
    """Explores up to that many states.

    Raises `InputError` if an action can happen near the start and the driver has no method for it.
    """
    setup, limits = contract.setup, LIMITS.fuzzing
    for keyword in filter(setup.config.all, _REDUCTIONS):
        setup = setup.without(keyword)
    surveyed = limits.surveyed_states if contract.actions.unmatched else 0
    most_states = max(most_states, surveyed)
    if _listed_steps(contract, contract.initial_states[0]) is None:
        most_states = 1
    with explored(setup.evaluator, most_states) as found:
        graph = CallGraph(contract, setup.spec, found, limits.edges_per_state * most_states)
        for number in range(min(surveyed, found.graph.counts.distinct)):
            graph.steps_from(number)
        yield graph
