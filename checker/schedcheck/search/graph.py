"""A spec's state graph, or as much of it as a budget allows, for analyses to read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from schedcheck.backends.graph import Graph
from schedcheck.backends.native.system import Halted, Kernel
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.limits import LIMITS
from schedcheck.search.exhaustive import Question, Search
from schedcheck.search.reference import Exploration
from schedcheck.tla.errors import CheckerError, Unsupported
from schedcheck.tla.tree import Node

_COST_IN_THE_EVALUATOR = 20  # A state takes the evaluator about this many times as long.


class Explored(NamedTuple):
    """A state graph, and whether it has all the reachable states."""

    graph: Graph
    is_whole: bool
    was_ever_true: Callable[[Node], bool]  # It answers for each cover property.


@contextmanager
def explored(
    evaluator: Evaluator,
    most_states: int,
    covers: Sequence[Node] = (),
    keeps_steps: bool = True,
    most_work: int | None = None,
) -> Iterator[Explored]:
    """Explores up to the end of the level in which it has expanded `most_states`.

    It ends sooner if those are very costly or the spec has an error, and the graph is then not
    whole. Where it ends is the same on every machine.
    """
    most_work = most_work or most_states * LIMITS.search.graph_work_per_state
    with ExitStack() as stack:
        try:
            kernel = stack.enter_context(Kernel(evaluator.spec))
            search = Search(kernel, evaluator, [Question([], False)], covers, keeps_steps)
        except Unsupported:
            found = _by_the_evaluator(evaluator, most_states, most_work, keeps_steps)
        else:
            found = _natively(search, most_states, most_work)
        yield found


def _natively(search: Search, most_states: int, most_work: int) -> Explored:
    graph = search.graph
    search.kernel.allow_work(most_work)
    try:
        graph.grow(most_states)
        is_whole = graph.counts.expanded == graph.counts.distinct and not graph.failure
    except Halted:
        is_whole = False
    return Explored(graph, is_whole, search.was_ever_true)


def _by_the_evaluator(
    evaluator: Evaluator, most_states: int, most_work: int, keeps_steps: bool
) -> Explored:
    search = Exploration(evaluator, [], False, keeps_steps)
    most = min(
        most_states, LIMITS.search.evaluator_graph_states + most_states // _COST_IN_THE_EVALUATOR
    )
    try:
        with evaluator.work_limit(most_work // _COST_IN_THE_EVALUATOR):
            is_whole = search.run(lambda: search.distinct_states > most).is_finished
    except CheckerError:  # An error of the spec is for a check to report, and not an analysis.
        is_whole = False
    return Explored(search, is_whole, search.was_ever_true)
