"""The same question for the native explorer and for the evaluator, in this process."""

from typing import NamedTuple

from generated import CONFIG, SPECS, Writer
from schedcheck.backends.native.system import Kernel
from schedcheck.records import replace
from schedcheck.search.exhaustive import Question, Search
from schedcheck.search.reference import Exploration
from schedcheck.tla.errors import EvalError
from schedcheck.tla.printing import show
from schedcheck.trace.confirm import confirm
from support import checks, configured


class Found(NamedTuple):
    """The count of a pass, the name and the run of a violation, or the message of an error."""

    count: int | None = None
    name: str | None = None
    run: list | None = None
    error: str | None = None


def _found(check, violation, count):
    if violation is None:
        return Found(count)
    evaluator, goal = check.setup.evaluator, check.goal
    trace = confirm(evaluator, violation.states, check.properties, goal.deadlock, violation.loop)
    assert trace.property == violation.name
    # Many loops may break a property, but the first shortest run is one.
    return Found(name=violation.name, run=violation.states if violation.loop is None else None)


def natively(check, threads=2):
    """With no cross-check, so that a test sees what the kernel itself says."""
    with Kernel(check.setup.spec, threads) as kernel:
        search = Search(
            kernel, check.setup.evaluator, [Question(check.properties, check.goal.deadlock)]
        )
        ((_, answer),) = search.answers()
        if isinstance(answer, Exception):
            assert isinstance(answer, EvalError), answer
            return Found(error=str(answer))
        return _found(check, answer, search.graph.counts.distinct)


def by_the_evaluator(check):
    try:
        search = Exploration(check.setup.evaluator, check.properties, check.goal.deadlock).run()
        search.include_liveness()
        return _found(check, search.run().violation, search.distinct_states)
    except EvalError as error:
        return Found(error=str(error))


def shown(system, node, *states):
    """The value as text, or None if it has none."""
    try:
        return show(system.value(node, *states))
    except EvalError:
        return None


class Generated:
    """A seed's specs."""

    def __init__(self, spec, seed):
        (self._check,) = checks(spec(Writer(seed).specs(), CONFIG.replace("Next", "N0")))

    def ask(self, number, question="", **options):
        config = CONFIG.replace("INIT Init NEXT Next", f"SPECIFICATION S{number}")
        check = configured(self._check, f"{config} {question}")
        return replace(check, options=replace(check.options, **options))

    def sound(self):
        """Those that have no error, and enough states to be of interest."""
        return [n for n in range(SPECS) if (natively(self.ask(n)).count or 0) > 8]
