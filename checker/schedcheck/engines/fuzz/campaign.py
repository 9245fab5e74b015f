"""All the runs of a driver for a design, each of which is judged by every check that is open."""

import random
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from schedcheck.analyses.coverage import CoverageTracker
from schedcheck.conformance.candidates import ConformanceError
from schedcheck.conformance.contract import Contract
from schedcheck.conformance.monitor import ConformanceMonitor
from schedcheck.conformance.paths.call_graph import CallGraph, Calls, call_graph
from schedcheck.conformance.paths.cover import cover
from schedcheck.conformance.replay import confirmed, replay
from schedcheck.engines.fuzz.findings import Findings
from schedcheck.engines.fuzz.shrinking import shrunk
from schedcheck.engines.fuzz.walk import PICKS, Walk
from schedcheck.plan.checks import Check
from schedcheck.results import Found, Outcome, Progress, count
from schedcheck.tla.errors import InputError
from schedcheck.tla.spec import Property
from schedcheck.trace.trace import Trace


class _Budget(NamedTuple):
    examples: int
    steps: int  # of each
    alike_steps: float  # for each example, that are looked into for a branch that the runs missed


_SHORT = _Budget(40, 30, alike_steps=0.25)  # for `check`
_FULL = _Budget(300, 50, alike_steps=1_000)  # for `fuzz`
# For each example:
_STATES_TO_EXPLORE = 75
_STATES_TO_STEER_BY = 50
_FLAKY = "The driver does not behave the same way on the same calls."


class _AllAnswered(Exception):
    """Ends a run that no check is left to judge."""


class Campaign:
    def __init__(self, checks: Sequence[Check], progress: Progress) -> None:
        self._checks, self._progress = checks, progress
        self._options = options = checks[0].options
        # Two checks may give one name to different formulas.
        self._open: dict[int, list[Property]] = {
            index: [replace(item, name=f"{index} {item.name}") for item in check.properties]
            for index, check in enumerate(checks)
        }
        self._found: dict[int, Trace] = {}
        self._announced: dict[int, Trace] = {}
        checks[0].setup.evaluator.level = None  # which an earlier check may have left set
        self._contract = Contract(checks[0].setup, options, self._open_properties())
        usual = _FULL if checks[0].engine.is_thorough else _SHORT
        self._budget = usual._replace(
            examples=options.examples or usual.examples, steps=options.steps or usual.steps
        )
        counts_branches = any(check.goal.expects == "holds" for check in checks)
        self._findings = Findings(CoverageTracker(checks[0], self._contract, counts_branches))
        self._examples_run = 0
        self._covers_every_edge = False
        self._is_flaky = False

    def _open_properties(self) -> list[Property]:
        return [item for own in self._open.values() for item in own]

    def outcomes(self) -> Iterator[tuple[int, Outcome]]:
        with call_graph(self._contract, _STATES_TO_EXPLORE * self._budget.examples) as graph:
            yield from self._outcomes(graph)

    def _outcomes(self, graph: CallGraph) -> Iterator[tuple[int, Outcome]]:
        runs, watch = self._runs(graph), self._contract.watchdog.watch
        try:
            while watch(partial(self._until_a_find, runs)):
                for index in list(self._found):
                    yield index, watch(partial(self._violation, graph, index))
                    del self._found[index]
                self._contract = self._contract.about(self._open_properties())
        except ConformanceError as hang:
            self._found |= dict.fromkeys(self._open, hang.trace)
            for index, trace in self._found.items():
                yield index, Outcome("violated", trace=trace)
        else:
            yield from ((index, self._nothing_found(self._checks[index])) for index in self._open)

    def _until_a_find(self, runs: Iterator[None]) -> bool:
        return bool(self._open) and any(self._found for _ in runs)

    def _runs(self, graph: CallGraph) -> Iterator[None]:
        """Pauses after each. Hypothesis costs more than a step does, so `check` does without."""
        budget, seed = self._budget, self._options.seed
        is_thorough = self._checks[0].engine.is_thorough
        paths, has_every_edge = cover(self._contract, graph, seed, budget.examples, budget.steps)
        if is_thorough:
            self._run_hypothesis(paths)
            yield None
        taken = 0
        for path in paths:
            taken += self._run(partial(self._along, path))
            yield None
        self._covers_every_edge = has_every_edge and taken == len(paths)
        chance = random.Random(seed)
        for _ in range(0 if is_thorough else budget.examples):
            self._run(partial(self._by_chance, paths, chance))
            self._examples_run += 1
            yield None
        states, alike = _STATES_TO_STEER_BY * budget.examples, budget.alike_steps * budget.examples
        for path in self._findings.coverage.paths_to_the_rest(graph, states, alike):
            self._run(partial(self._along, path))
            yield None
        if not self._findings.coverage.has_moved:
            self._run(Walk.leave_the_start)
            yield None

    def _along(self, path: Calls, walk: Walk) -> bool:
        is_taken = walk.follow(path)
        walk.try_forbidden_calls(self._findings.runs)
        return is_taken

    def _by_chance(self, paths: Sequence[Calls], chance: random.Random, walk: Walk) -> bool:
        walk.set_out(paths, chance.randrange(PICKS))
        # As in swarm testing: a run that favours a few actions goes further with them.
        names = self._contract.actions.driven or ["none"]
        favoured = chance.sample(names, chance.randint(1, len(names)))
        for _ in range(self._budget.steps):
            walk.take(chance.choice(favoured), chance.randrange(PICKS), favoured)
        return True

    def _on_run(self) -> None:
        if self._findings.shortest and self._open:  # Hypothesis is running its failure again
            self._announce(0, self._findings.shortest)
        self._progress(f"example {self._findings.runs}")

    def _run(self, steer: Callable[[Walk], bool]) -> bool:
        """Whether the driver went all the way that it was steered."""
        self._findings.runs += 1
        self._on_run()
        walk = Walk(self._contract, self._findings.coverage, self._budget.steps, self._judge)
        earlier = set(self._found)
        try:
            try:
                walk.start()
                return steer(walk)
            finally:
                walk.follower.close()
        except ConformanceError as departed:
            # Code that has left the spec matters more than any property of the spec.
            for index in [*self._open, *(self._found.keys() - earlier)]:
                self._record(index, departed.trace)
        except _AllAnswered:
            pass
        return False

    def _judge(self, follower: ConformanceMonitor) -> None:
        has_failed = bool(follower.broken())
        for index, properties in list(self._open.items()):
            check = self._checks[index]
            broken = follower.broken([item.name for item in properties]) if has_failed else ()
            named = zip(properties, check.properties, strict=True) if broken else ()
            own = [item for renamed, item in named if renamed.name in broken]
            if own or (check.goal.deadlock and follower.is_deadlocked()):
                self._record(index, confirmed(self._contract, follower, own[:1], not own))
        if not self._open:
            raise _AllAnswered

    def _record(self, index: int, trace: Trace) -> None:
        self._open.pop(index, None)
        self._found[index] = trace
        self._announce(index, trace)

    def _announce(self, index: int, trace: Trace) -> None:
        """The violation then stands, even if the time runs out while it is shrunk."""
        if trace is not self._announced.get(index):
            self._announced[index] = trace
            self._progress(Found(Outcome("violated", trace=trace), index))

    def _run_hypothesis(self, paths: Sequence[Calls]) -> None:
        """For the one check that `fuzz` gives to each campaign."""
        from hypothesis.configuration import set_hypothesis_home_dir  # slow to load
        from hypothesis.errors import Flaky

        from schedcheck.engines.fuzz.machine import Failed, SpecMachine, build_machine, run_machine

        (check,), findings, budget = self._checks, self._findings, self._budget
        set_hypothesis_home_dir(Path(check.options.cache or tempfile.gettempdir(), "hypothesis"))
        machine = build_machine(
            SpecMachine,
            self._contract.about(check.properties),
            check.goal.deadlock,
            findings,
            self._on_run,
            paths,
            budget.steps,
        )
        try:
            with suppress(Failed):
                run_machine(machine, check.options.seed, budget.examples, budget.steps)
        except Flaky:
            self._is_flaky = True
        finally:
            self._examples_run = min(findings.runs, budget.examples)
        if findings.shortest:
            self._record(0, findings.shortest)

    def _violation(self, graph: CallGraph, index: int) -> Outcome:
        check, trace = self._checks[index], self._found[index]
        contract, deadlock = self._contract.about(check.properties), check.goal.deadlock
        self._progress("shrinking")
        if self._is_flaky or not replay(contract, trace.calls or (), deadlock).trace:
            return Outcome("violated", _FLAKY, trace)
        shortest = shrunk(contract, trace, deadlock, graph, partial(self._announce, index))
        return Outcome("violated", trace=shortest)

    def _nothing_found(self, check: Check) -> Outcome:
        if self._is_flaky:
            return Outcome("error", _FLAKY)
        budget, coverage = self._budget, self._findings.coverage
        if not coverage.has_moved:
            return Outcome.of_failure(InputError(coverage.why_it_stood_still(), self._contract.at))
        if check.goal.expects != "holds":
            coverage = coverage.without_branches()
        message = (
            f"Nothing found in {count(self._examples_run, 'example')} of up to "
            f"{count(budget.steps, 'step')} (seed {check.options.seed}), or in paths over "
            f"{'every edge' if self._covers_every_edge else 'part'} of the state graph."
            f" {coverage.summary()}{check.liveness_note()}"
        )
        warnings = tuple(self._contract.lines.warnings.values())
        return Outcome("bounded", message, coverage=coverage.coverage(), warnings=warnings)
