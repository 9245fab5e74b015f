"""A spec's state graph, or as much of it as a budget allows, for analyses to read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from schedcheck.backends.graph import Graph
from schedcheck.backends.native.system import Halted, Kernel
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.search.exhaustive import Question, Search
from schedcheck.search.reference import Exploration
from schedcheck.tla.errors import CheckerError, Unsupported
from schedcheck.tla.tree import Node

_WORK_FOR_A_STATE = 2_000
_EVALUATOR_S_SHARE, _FEW_STATES = 20, 1_000  # past a few, it gets through that many times fewer


class Explored(NamedTuple):
    graph: Graph
    is_whole: bool
    was_ever_true: Callable[[Node], bool]  # of a wish


@contextmanager
def explored(
    evaluator: Evaluator,
    most_states: int,
    wishes: Sequence[Node] = (),
    keeps_steps: bool = True,
    most_work: int | None = None,
) -> Iterator[Explored]:
    """It ends with the level in which it has expanded that many states, or sooner if those are
    very costly or the spec has an error. Where it ends is the same on every machine."""
    most_work = most_work or most_states * _WORK_FOR_A_STATE
    with ExitStack() as stack:
        try:
            kernel = stack.enter_context(Kernel(evaluator.spec))
            search = Search(kernel, evaluator, [Question([], False)], wishes, keeps_steps)
        except Unsupported:
            found = _by_the_evaluator(evaluator, most_states, most_work, keeps_steps)
        else:
            found = _natively(search, most_states, most_work)
        stack.callback(setattr, evaluator, "level", None)
        yield found


def _natively(search: Search, most_states: int, most_work: int) -> Explored:
    graph, is_whole = search.graph, False
    search.kernel.allow_work(most_work)
    with suppress(Halted):
        graph.grow(most_states)
        is_whole = graph.counts.expanded == graph.counts.distinct and not graph.failure
    return Explored(graph, is_whole, search.was_ever_true)


def _by_the_evaluator(
    evaluator: Evaluator, most_states: int, most_work: int, keeps_steps: bool
) -> Explored:
    search = Exploration(evaluator, [], False, keeps_steps)
    most = min(most_states, _FEW_STATES + most_states // _EVALUATOR_S_SHARE)
    with suppress(CheckerError), evaluator.work_limit(most_work // _EVALUATOR_S_SHARE):
        search.run(lambda: search.distinct_states > most)
    return Explored(search, search.is_finished, search.was_ever_true)
