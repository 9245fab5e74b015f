"""The explorer's state graph, read as the calls that take a driver along its edges."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import pairwise

from schedcheck.backends.python.evaluator import Action, Step
from schedcheck.conformance.contract import Contract
from schedcheck.search.graph import Explored, explored
from schedcheck.tla.errors import EvalError, OutOfResources
from schedcheck.tla.spec import Spec
from schedcheck.tla.tree import named_actions
from schedcheck.tla.values import State

Calls = tuple[Action, ...]
_EDGES_FOR_EACH_STATE = 5
_STATES_TO_SURVEY = 3_000
# A driver tells apart the states that these merge, and goes on where they stop a search.
_REDUCTIONS = ("VIEW", "SYMMETRY", "CONSTRAINT", "ACTION_CONSTRAINT")


class CallGraph:
    """Edges are numbered in the order of their sources."""

    def __init__(self, contract: Contract, spec: Spec, found: Explored, most_edges: int) -> None:
        self._contract, self._graph = contract, found.graph
        self.state, self.row = cache(found.graph.state), cache(found.graph.row)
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
        self.is_whole = found.is_whole and len(self.edges_from) == found.graph.counts.distinct

    def steps_from(self, number: int) -> list[Step]:
        """None of a wide state's, nor where the spec has an error, which is for a run to meet."""
        with suppress(EvalError):
            if listing := self._contract.moves.listed(self.state(number)):
                return listing.steps
        return []

    def step(self, edge: int) -> Step | None:
        """Edges with the same ends stand for different steps."""
        source, target = self.sources[edge], self.targets[edge]
        after = self.state(target)
        steps = [step for step in self.steps_from(source) if step.state == after]
        earlier = self.targets[self.edges_from[source].start : edge].count(target)
        return steps[earlier % len(steps)] if steps else None

    def calls_along(self, edges: Iterable[int]) -> Calls:
        """As far as their steps are known."""
        calls = []
        for edge in edges:
            if (step := self.step(edge)) is None:
                break
            calls.append(self._contract.actions.call_for(step))
        return tuple(filter(None, calls))

    def calls_to(self, number: int) -> Calls:
        """Along a shortest path."""
        path = self._graph.path_to(number)
        return self.calls_along(
            self.targets.index(target, self.edges_from[source].start)
            for source, target in pairwise(path)
        )

    def find(self, state: State) -> int | None:
        with suppress(OutOfResources):  # of a kernel that has spent its work
            number = self._graph.find(state)
            if number is not None and number < len(self.edges_from):
                return number
        return None


@contextmanager
def call_graph(contract: Contract, most_states: int) -> Iterator[CallGraph]:
    """Raises if an action can happen near the start, and the driver has no method for it."""
    setup, moves = contract.setup, contract.moves
    for keyword in filter(setup.config.all, _REDUCTIONS):
        setup = setup.without(keyword)
    surveyed = _STATES_TO_SURVEY * bool(contract.actions.unmatched)
    most_states = max(most_states, surveyed)
    with suppress(EvalError):
        most_states = most_states if moves.listed(contract.initial_states[0]) else 1
    with explored(setup.evaluator, most_states) as found:
        graph = CallGraph(contract, setup.spec, found, _EDGES_FOR_EACH_STATE * most_states)
        contract.evaluator.level = None  # which the evaluator's own search leaves set
        for number in range(min(surveyed, found.graph.counts.distinct)):
            graph.steps_from(number)
        yield graph
