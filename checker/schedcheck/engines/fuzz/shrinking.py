"""Making a driver's failure shorter, by running fewer calls on it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, combinations, islice

from schedcheck.conformance.contract import Contract
from schedcheck.conformance.paths.call_graph import CallGraph, Calls
from schedcheck.conformance.replay import replay
from schedcheck.tla.errors import EvalError, InputError, OutOfResources
from schedcheck.trace.trace import CONFORMANCE, Trace

_MAX_REPLACEMENTS = 12
_FEW_CALLS = 12  # of which every two are dropped together
_STATES_NEAR_THE_START = 1_000
_OTHER_WAYS = 200  # that are tried from those states


def shrunk(
    contract: Contract,
    trace: Trace,
    check_deadlock: bool,
    graph: CallGraph | None = None,
    on_shorter: Callable[[Trace], None] = lambda _: None,
) -> Trace:
    """No one call of it can be dropped. With a graph, shorter ways than its own are tried too."""
    tried: set[Calls] = set()
    while True:
        shortcuts = _shortcuts(contract, graph, trace) if graph else ()
        others = islice(_other_ways(contract, graph, trace), _OTHER_WAYS) if graph else ()
        for calls in chain(shortcuts, _fewer_calls(contract, trace), others):
            if calls not in tried and len(calls) < len(trace.calls or ()):
                tried.add(calls)
                try:
                    found = replay(contract, calls, check_deadlock).trace
                except (InputError, OutOfResources):
                    return trace  # The failure stands, though these other calls have no verdict.
                if found and found.departure and found.departure.is_hang:
                    return trace
                if found and found.property == trace.property:
                    trace = found
                    on_shorter(trace)
                    break
        else:
            return trace


def _shortcuts(contract: Contract, graph: CallGraph, trace: Trace) -> Iterator[Calls]:
    """To the last of its states that the graph has."""
    for index in reversed(range(len(trace.steps))):
        if (number := graph.find(trace.steps[index].state)) is not None:
            shortcut = graph.calls_to(number)
            rest = filter(None, map(contract.actions.call_for, trace.steps[index + 1 :]))
            yield (*shortcut, *rest)
            yield (*shortcut, *(trace.calls or ())[-1:])  # which is no step if it was forbidden
            break


def _fewer_calls(contract: Contract, trace: Trace) -> Iterator[Calls]:
    """The boldest cuts come first."""
    calls = trace.calls or ()
    for width in (8, 4, 2, 1):
        for index in range(0, len(calls), max(1, width // 2)):
            yield calls[:index] + calls[index + width :]
    # One call in the place of several of its action: one long wait.
    listings = filter(None, map(contract.moves.listed, trace.states()))
    offered = dict.fromkeys(call for listing in listings for call in listing.by_call)
    for start, end in combinations(range(len(calls) + 1), 2):
        names = {call.name for call in calls[start:end]}
        if end - start > 1 and len(names) == 1:
            alike = islice((call for call in offered if call.name in names), _MAX_REPLACEMENTS)
            yield from ((*calls[:start], call, *calls[end:]) for call in alike)
    # A call, and the one that undoes it.
    for first, second in combinations(range(len(calls)), 2) if len(calls) <= _FEW_CALLS else ():
        yield calls[:first] + calls[first + 1 : second] + calls[second + 1 :]


def _other_ways(contract: Contract, graph: CallGraph, trace: Trace) -> Iterator[Calls]:
    """Shorter runs that may fail as it does, shortest first, which no cut of its own leads to."""
    calls, unlike = trace.calls or (), list[Calls]()
    for number in range(min(len(graph.edges_from), _STATES_NEAR_THE_START)):
        way = graph.calls_to(number)
        if len(way) + 1 >= len(calls):
            break
        for step in graph.steps_from(number):
            call = contract.actions.call_for(step)
            run = (*way, call) if call else way
            if trace.property != CONFORMANCE:
                with suppress(EvalError):  # which is for a run to meet
                    yield from [run] * bool(contract.broken(graph.state(number), step.state))
            elif call and call.name == calls[-1].name:
                yield run
            else:
                unlike.append(run)
        if trace.property == CONFORMANCE and calls[-1].name in contract.actions.guarded:
            yield (*way, calls[-1])
    yield from unlike
