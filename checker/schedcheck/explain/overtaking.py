"""A race that a shortest trace hides: one of its steps came before another that was due."""

from collections.abc import Iterator, Sequence
from itertools import islice

from schedcheck.backends.python.evaluator import Evaluator, Step
from schedcheck.explain.dissection import Dissection
from schedcheck.explain.narration import Narrator
from schedcheck.explain.races import cell_names, shared_cells
from schedcheck.explain.rerun import Rerun
from schedcheck.explain.story import Race
from schedcheck.tla.errors import CheckerError, OutOfWork
from schedcheck.tla.tree import Call, walk

_MAX_RIVALS = 200  # of one step


def overtaken(
    evaluator: Evaluator,
    narrator: Narrator,
    rerun: Rerun,
    steps: Sequence[Step],
    loop: int | None,
) -> Race | None:
    """A step is due if it is fair, and the manifest gives it to another actor."""
    actions = [step.action for step in steps]
    try:
        for number, rival in _rivals(
            evaluator, narrator, steps[: None if loop is None else loop + 1]
        ):
            order = [*actions[1:number], rival.action, *actions[number:]]
            attempt = rerun.attempt(steps[0].state, order, None if loop is None else loop + 1)
            if attempt.fails or number in attempt.skipped:
                continue
            before = steps[number - 1].state
            cells = shared_cells(
                *(Dissection(evaluator, before, s) for s in (rival, steps[number]))
            )
            if cells:
                end = len(steps) if loop is None else loop + 1
                later = next(
                    (n for n in attempt.skipped if n < end and actions[n] == rival.action), None
                )
                due = None if later else narrator.scene(before, rival, "")
                impossible = tuple(n for n in attempt.skipped if n != later)
                return Race(number, later, cell_names(evaluator, cells, rival), impossible, due)
    except CheckerError as error:
        if isinstance(error, OutOfWork):
            raise
    return None


def _rivals(
    evaluator: Evaluator, narrator: Narrator, steps: Sequence[Step]
) -> Iterator[tuple[int, Step]]:
    fairness = walk(*evaluator.spec.behaviour.fairness)
    fair = {node.definition.name for node in fairness if isinstance(node, Call)}
    for number in reversed(range(1, len(steps))):
        before, actor = steps[number - 1].state, narrator.told(steps[number], "actor")
        for rival in islice(evaluator.steps(before), _MAX_RIVALS) if actor and fair else ():
            is_another_s = narrator.told(rival, "actor") not in ("", actor)
            if is_another_s and rival.action.name in fair and rival.state != before:
                yield number, rival
