"""Making a driver's failure shorter, by running fewer calls on it."""

from collections.abc import Iterator
from itertools import combinations, islice

from schedcheck.analyses.call_graph import CallGraph, Calls
from schedcheck.drivers.contract import Contract
from schedcheck.drivers.replay import replay
from schedcheck.trace.trace import Trace

_MAX_REPLACEMENTS = 12


def shrunk(contract: Contract, graph: CallGraph, trace: Trace, check_deadlock: bool) -> Trace:
    """No one call of it can be dropped."""
    tried: set[Calls] = set()
    while True:
        for calls in _fewer_calls(contract, graph, trace):
            if calls not in tried and len(calls) < len(trace.calls or ()):
                tried.add(calls)
                found = replay(contract, calls, check_deadlock).trace
                if found and found.departure and found.departure.is_hang:
                    return trace
                if found and found.property == trace.property:
                    trace = found
                    break
        else:
            return trace


def _fewer_calls(contract: Contract, graph: CallGraph, trace: Trace) -> Iterator[Calls]:
    """The boldest cuts come first."""
    calls = trace.calls or ()
    for index in reversed(range(len(trace.steps))):
        if (number := graph.find(trace.steps[index].state)) is not None:
            shortcut = graph.calls_to(number)
            rest = filter(None, map(contract.actions.call_for, trace.steps[index + 1 :]))
            yield (*shortcut, *rest)
            yield (*shortcut, *calls[-1:])  # which is no step if it was forbidden
            break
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
