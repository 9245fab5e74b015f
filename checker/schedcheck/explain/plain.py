"""The story of a trace that could not be explained: its steps, and what each of them changed.

It evaluates nothing in the spec, so it cannot fail or hang where the explanation did.
"""

from collections.abc import Sequence

from schedcheck.explain.changes import changes
from schedcheck.explain.story import Scene, Story
from schedcheck.search.reference import DEADLOCK
from schedcheck.trace.trace import Trace


def plain_story(variables: Sequence[str], trace: Trace) -> Story:
    first, *rest = trace.steps
    scenes = [Scene("Init", changes(variables, None, first.state), "Init")]
    for before, step in zip(trace.steps, rest, strict=False):
        changed = changes(variables, before.state, step.state)
        scenes.append(Scene(str(step.action), changed, step.action.name, "system"))
    ending = "No action is possible after this." if trace.property == DEADLOCK else ""
    if trace.loop == len(rest):
        ending = "The run then stays in this state forever."
    elif trace.loop is not None:
        ending = (
            f"The run then goes back to the state after step {trace.loop}, and repeats forever."
        )
    return Story(tuple(scenes), ending=ending, loop=trace.loop, departure=trace.departure)
