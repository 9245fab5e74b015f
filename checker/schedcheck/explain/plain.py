"""The story of a trace that could not be explained: its steps, and what each of them changed.

It evaluates nothing in the spec, so it cannot fail or hang where the explanation did.
"""

from collections.abc import Container, Sequence

from schedcheck.explain.changes import changes
from schedcheck.explain.story import Scene, Story
from schedcheck.records import replace
from schedcheck.search.reference import DEADLOCK
from schedcheck.trace.trace import Trace


def plain_story(variables: Sequence[str], trace: Trace) -> Story:
    first, *rest = trace.steps
    scenes = [Scene("Init", changes(variables, None, first.state), "Init")]
    for before, step in zip(trace.steps, rest, strict=False):
        changed = changes(variables, before.state, step.state)
        scenes.append(Scene(str(step.action), changed, step.action.name, "system"))
    is_deadlock = trace.property == DEADLOCK
    return Story(
        marked(scenes, trace), loop=trace.loop, departure=trace.departure, is_deadlock=is_deadlock
    )


def marked(
    scenes: Sequence[Scene], trace: Trace, internal: Container[str] = ()
) -> tuple[Scene, ...]:
    """Gives each scene its line of a log, and marks those that no line and no call named."""
    found = [*scenes]
    for number, line in enumerate(trace.lines):
        is_guess = number > 0 and not (line and line.names_its_action)
        found[number] = replace(found[number], line=line and line.at.line, is_guess=is_guess)
    for number, step in enumerate(trace.steps if trace.calls is not None else ()):
        if any(name in internal for name, _, _ in step.path):
            found[number] = replace(found[number], is_guess=True)
    if trace.departure and trace.departure.has_overlapped:  # Their order is only the nearest one.
        found[-2:] = [replace(scene, is_guess=True) for scene in found[-2:]]
    return tuple(found)
