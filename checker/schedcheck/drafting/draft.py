"""Opening a spec for `eval` and `step`, with the run to start from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from schedcheck.backends.python.step import Step
from schedcheck.drafting.saved_runs import read_run
from schedcheck.plan import targets
from schedcheck.plan.checks import Goal, Setup
from schedcheck.plan.options import Options
from schedcheck.plan.planner import Planner
from schedcheck.plan.readers import Log
from schedcheck.records import replace
from schedcheck.tla.config import Config, Name
from schedcheck.tla.errors import InputError, Location
from schedcheck.tla.files import shown
from schedcheck.trace import itf
from schedcheck.trace.dialects import constants_of
from schedcheck.trace.origin import as_recorded

Note = Callable[[str], None]  # It tells the user what was assumed, or what looks wrong.


@dataclass(frozen=True)
class Draft:
    """One setup of a spec. If a trace was given, it has that run and a position in it."""

    setup: Setup
    options: Options
    planner: Planner
    run: tuple[Step, ...] = ()
    position: int = 0

    @cached_property
    def goal(self) -> Goal:
        """Every property that `check` would look at, whether or not it is expected to hold."""
        goals = [goal for goal in self.planner.goals(self.setup) if goal.expects != "reached"]
        claims = tuple(claim for goal in goals for claim in goal.claims)
        return Goal("holds", claims, any(goal.deadlock for goal in goals))

    def first_state(self) -> Step:
        evaluator = self.setup.evaluator
        with evaluator.at_level(0):
            evaluator.check_assumptions()
            for state in evaluator.initial_states():
                return Step(state, ())
        raise InputError("the spec has no initial state", self.setup.spec.behaviour.init.at)


def open_draft(
    target: str, options: Options, trace: Path | None, step: int | None, note: Note
) -> Draft:
    path, *others = targets.find(target)
    if others:
        names = ", ".join(shown(each.parent) for each in (path, *others))
        raise InputError(f"this holds several models. Name one: {names}.", Location(target))
    model = targets.load(path)
    if trace is None:
        if step is not None:
            raise InputError("it needs --trace", Location("--step"))
        return _plan(model, options, note)
    saved, at = itf.load(trace), Location(shown(trace))
    last = len(saved.states) - 1
    if step is not None and step > last:
        raise InputError(f"there is no step {step}. Its states are numbered 0 to {last}.", at)
    options = as_recorded(model, saved.meta, options)
    if saved.meta.log:
        logged = Log(model, model.folder / saved.meta.log).constants()
        options = replace(options, constants=logged | options.constants)
    draft = _plan(model, options, note)
    if constants := constants_of(saved, draft.setup, at):
        options = replace(draft.options, constants=constants | options.constants)
        draft = _plan(model, options, lambda _: None)
    run = read_run(draft.setup, saved, at, note)
    return replace(draft, run=run, position=last if step is None else step)


def _plan(model: targets.Model, options: Options, note: Note) -> Draft:
    manifest = model.manifest
    if manifest.designs and not options.designs:
        sound = (name for name, design in manifest.designs.items() if not design.violates)
        chosen = manifest.driver.implements or next(sound, next(iter(manifest.designs)))
        options = replace(options, designs=(chosen,))
        if others := [name for name in manifest.designs if name != chosen]:
            note(f"using design {chosen}. --design picks another: {', '.join(others)}.")
    blank = Config(shown((model.folder / manifest.module).with_suffix(".cfg")))
    planner = Planner(model, options, default_config=blank)
    setup = planner.setup(planner.designs[0])
    usual = {"INIT": "Init", "NEXT": "Next"}
    if not setup.spec.has_behaviour and set(usual.values()) <= setup.parsed.root_scope.keys():
        note("using Init and Next, since no .cfg file names a behaviour.")
        named = {key: [Name(name, Location(blank.file))] for key, name in usual.items()}
        setup = replace(setup, config=replace(setup.config, sections=setup.config.sections | named))
    return Draft(setup, options, planner)
