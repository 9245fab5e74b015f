"""A campaign: all the runs of a driver for one design, which answer all its checks together.

The runs come in this order: the failures that earlier campaigns saved, the test paths from the
state graph, the examples that Hypothesis draws, the search of schedules if the driver takes them,
and paths to whatever those have not covered.
An unexpected failure is shrunk before the search goes on.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile

from schedcheck.conformance.driver.contract import Contract
from schedcheck.conformance.monitoring.candidates import ConformanceError
from schedcheck.conformance.paths.call_graph import CallGraph, Calls, call_graph
from schedcheck.conformance.paths.cover import cover
from schedcheck.conformance.replaying.replay import replay
from schedcheck.engines.fuzz.coverage import CoverageTracker
from schedcheck.engines.fuzz.database import SavedFailures
from schedcheck.engines.fuzz.examples import ExampleRunner
from schedcheck.engines.fuzz.failures import failure_name, known_failures
from schedcheck.engines.fuzz.findings import CodeFailure, Scoreboard
from schedcheck.engines.fuzz.machine import SpecMachine
from schedcheck.engines.fuzz.profile import Profile, current_profile
from schedcheck.engines.fuzz.schedule_search import ScheduleSearch
from schedcheck.engines.fuzz.shrinking import shrunk
from schedcheck.limits import LIMITS
from schedcheck.limits.fuzzing import FuzzBudget
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import Found, Outcome, Progress, count
from schedcheck.search.reference import DEADLOCK
from schedcheck.tla.errors import InputError
from schedcheck.trace.schedules import start_schedule
from schedcheck.trace.trace import Trace

_FLAKY = "The driver does not behave the same way on the same calls."


class Campaign:
    """Answers checks of one setup and one seed."""

    def __init__(self, checks: Sequence[Check], progress: Progress) -> None:
        self._checks, self._progress = checks, progress
        first, self._options = checks[0], checks[0].options
        self._board = Scoreboard(checks, self._announce)
        self._contract = Contract(first.setup, self._options, self._board.open_properties())
        # This comes after the driver has been imported, which may load a profile.
        self._profile: Profile = self._options.profile or current_profile() or Profile()
        usual = LIMITS.fuzzing.thorough if first.engine.is_thorough else LIMITS.fuzzing.quick
        self._budget = self._profile.budget(usual, self._options)
        self._saved = [SavedFailures(check, self._profile) for check in checks]
        self._known = known_failures(first.setup, self._options)
        self._coverage = CoverageTracker(
            first, self._contract, self._board.expected_to_hold is not None
        )
        self._runner = ExampleRunner(
            self._contract, self._coverage, self._board, lambda n: progress(f"example {n}")
        )
        self._failures: list[list[Outcome]] = [[] for _ in checks]
        self._examples_run = 0
        self._covers_every_edge = False

    def outcomes(self) -> Iterator[tuple[int, Outcome]]:
        """Yields each check's index and answer, as soon as the answer is final."""
        board, watch = self._board, self._contract.watchdog.watch
        unanswered = [*board.open]
        with call_graph(self._contract, self._graph_states(self._budget)) as graph:
            runs = self._runs(graph)
            try:
                while watch(lambda: bool(board.open) and any(board.fresh for _ in runs)):
                    while board.fresh:
                        watch(partial(self._shrink, graph, board.fresh[0]))
                        del board.fresh[0]
                    yield from ((i, self._answer(i)) for i in unanswered if i not in board.open)
                    unanswered = [*board.open]
            except ConformanceError as hang:
                # The stuck thread may hold any lock, so nothing more is run or shrunk.
                for failure in [*board.fresh, CodeFailure(hang.trace, board.open)]:
                    self._report(failure)
                board.open = []
        yield from ((index, self._answer(index)) for index in unanswered)

    def _graph_states(self, budget: FuzzBudget) -> int:
        return LIMITS.fuzzing.graph_states * budget.examples

    def _runs(self, graph: CallGraph) -> Iterator[None]:
        """Makes the campaign's runs, and yields often so that the caller can stop early."""
        # With several seeds each is a trial of its own, so none may learn from another.
        if "reuse" in self._profile.phases and self._options.seeds == 1:
            yield from self._saved_runs()
        yield from self._new_runs(graph, self._budget)
        thorough = self._profile.budget(LIMITS.fuzzing.thorough, self._options)
        if self._missing_failures() and not self._checks[0].engine.is_thorough:
            # It may have taken `fuzz` to find a known failure, so that search is repeated.
            self._budget, self._examples_run = thorough, 0
            with call_graph(self._contract, self._graph_states(thorough)) as larger:
                yield from takewhile(
                    lambda _: self._board.fresh or self._missing_failures(),
                    self._new_runs(larger, thorough),
                )

    def _saved_runs(self) -> Iterator[None]:
        for saved in self._saved:
            for entry, groups in saved.entries():
                self._runner.run_fixed(
                    partial(SpecMachine._follow_saved, groups=groups), start_schedule(groups)
                )
                if not self._board.has_run_failed:
                    saved.delete(entry)
                yield None

    def _new_runs(self, graph: CallGraph, budget: FuzzBudget) -> Iterator[None]:
        seed, phases = self._options.seed, self._profile.phases
        paths, has_every_edge = cover(self._contract, graph, seed, budget.examples, budget.steps)
        taken = 0
        for path in paths:
            taken += self._run_path(path)
            yield None
        self._covers_every_edge = has_every_edge and taken == len(paths)
        yield from self._detours(graph, budget, paths)
        # An example that starts along a path leaves half of its steps to chance.
        starts = [path[: budget.steps // 2] for path in paths]
        while "generate" in phases and (left := budget.examples - self._examples_run) > 0:
            # Each start of Hypothesis begins with the same simplest example, which counts once.
            repeated = 1 if self._examples_run else 0
            examples = min(left + repeated, budget.examples_per_start)
            drawn = self._runner.run_drawn(
                starts, f"{seed} {self._examples_run}", examples, budget.steps, "shrink" in phases
            )
            # Hypothesis draws another example for each that it discards.
            self._examples_run += min(max(drawn - repeated, 1), left)
            yield None
        if "generate" in phases and self._contract.interleaves:
            search = ScheduleSearch(self._runner, starts, seed, budget.steps)
            yield from search.runs(LIMITS.fuzzing.scheduled_runs * budget.examples)
        states = LIMITS.fuzzing.steering_states * budget.examples
        similar = budget.similar_steps * budget.examples
        for path in self._coverage.paths_to_the_rest(graph, states, similar):
            self._run_path(path)
            yield None
        if not self._coverage.has_moved:
            self._runner.run_fixed(SpecMachine._leave_the_start)
            yield None

    def _detours(self, graph: CallGraph, budget: FuzzBudget, paths: list[Calls]) -> Iterator[None]:
        """Adds and runs paths around the failures so far, which would hide what lies behind them.

        At first only the failing edges are avoided. If more keep turning up, the last round avoids
        their calls in every state.
        """
        avoided = set[int]()
        for rounds_left in reversed(range(LIMITS.fuzzing.detour_rounds)):
            failing = {
                (c, state if rounds_left else None) for c, state in self._board.failing_calls
            }
            edges = {edge for call, state in failing for edge in graph.edges_of(call, state)}
            if edges <= avoided:
                return
            avoided |= edges
            size = budget.examples, budget.steps
            for path in cover(self._contract, graph, self._options.seed, *size, avoided).paths:
                if path not in paths:
                    paths.append(path)
                    self._run_path(path)
                    yield None

    def _run_path(self, path: Calls) -> bool:
        """Returns whether the driver took every call of the path."""

        def steer(machine: SpecMachine) -> bool:
            is_taken = machine._follow(path[: self._budget.steps])
            machine._try_forbidden_calls(self._runner.runs)
            return is_taken and len(path) <= self._budget.steps

        return self._runner.run_fixed(steer)

    def _announce(self, failure: CodeFailure) -> None:
        """The violation then stands, even if the time runs out while it is shrunk."""
        for index in [] if failure.is_known else failure.checks:
            outcomes = [*self._failures[index], self._outcome(failure)]
            self._progress(Found(_together(outcomes), index))

    def _shrink(self, graph: CallGraph, failure: CodeFailure) -> None:
        def on_shorter(trace: Trace) -> None:
            failure.trace = trace
            self._announce(failure)

        self._announce(failure)  # Hypothesis may have made it shorter.
        self._progress("shrinking")
        check, trace = self._checks[failure.checks[0]], failure.trace
        properties = [item for item in check.properties if item.name == trace.property]
        if not (trace.departure or self._options.keeps_going):
            properties = check.properties  # The shorter run must not break another one first.
        contract = self._contract.about(properties)
        deadlock = check.goal.deadlock and trace.property == DEADLOCK
        if not replay(contract, trace.scheduled_calls(), deadlock).trace:
            failure.trace = replace(trace, is_flaky=True)
            self._report(failure, _FLAKY)
            return
        if "shrink" in self._profile.phases:
            shrunk(contract, trace, deadlock, graph, on_shorter, self._options.keeps_going)
        self._report(failure)

    def _report(self, failure: CodeFailure, remark: str = "") -> None:
        for index in failure.checks:
            self._failures[index].append(self._outcome(failure, remark))
            if not failure.is_expected:
                self._saved[index].save(failure.trace.scheduled_calls())

    def _outcome(self, failure: CodeFailure, remark: str = "") -> Outcome:
        trace, name = failure.trace, failure_name(failure.trace)
        notes = [remark]
        if failure.is_known:
            notes.append(f"`{name}` is a known failure: {self._known[name].removesuffix('.')}.")
        elif trace.departure:
            notes.append(f"This failure is named `{name}`.")
            if name in self._known:
                notes.append("A call that hangs ends the search, so it cannot be a known failure.")
        # A machine makes its driver under the default schedule.
        is_for_python = not (failure.is_expected or self._contract.is_a_program)
        if trace.calls and is_for_python and not start_schedule(trace.scheduled):
            source = self._runner.source(trace.scheduled_calls())
            notes.append(f"As calls on `Spec.machine()`: `{source}`.")
        is_one_of_several = failure.is_known or (
            self._options.keeps_going and not failure.is_expected
        )
        return Outcome(
            "violated",
            " ".join(filter(None, notes)),
            trace,
            failure=name if is_one_of_several else None,
            is_known=failure.is_known,
        )

    def _missing_failures(self) -> list[str]:
        """Returns the known failures that had to occur and have not, with the usual constants."""
        has_other_constants = self._options.constants or self._options.constants_from
        if self._board.expected_to_hold not in self._board.open or has_other_constants:
            return []
        return [name for name in self._known if name not in self._board.names]

    def _answer(self, index: int) -> Outcome:
        outcomes = [*self._failures[index]]
        if all(outcome.is_known for outcome in outcomes):
            outcomes.append(self._nothing_found(self._checks[index]))
        for name in self._missing_failures() if index == self._board.expected_to_hold else ():
            message = (
                f"The known failure `{name}` did not occur. "
                "If the code has been fixed, remove it from `known_failures`."
            )
            at = self._checks[index].setup.model.manifest.place("known_failures", name)
            outcomes.append(Outcome("bounded", message, at=at, failure=name, is_known=True))
        return _together(outcomes)

    def _nothing_found(self, check: Check) -> Outcome:
        budget, coverage = self._budget, self._coverage
        if not coverage.has_moved:
            return Outcome.of_failure(InputError(coverage.why_it_stood_still(), self._contract.at))
        if check.goal.expects != "holds":
            coverage = coverage.without_branches()
        paths = "take every step" if self._covers_every_edge else "take some of the steps"
        message = (
            f"Nothing {'else ' if self._board.names else ''}found in "
            f"{count(self._examples_run, 'example')} of up to "
            f"{count(budget.steps, 'step')} (seed {check.options.seed}), or in test paths that "
            f"{paths} that the spec allows. {coverage.summary()} {self._about_overlaps()}"
            f"{check.liveness_note()}"
        )
        warnings = tuple(self._contract.lines.warnings.values())
        return Outcome("bounded", message, coverage=coverage.coverage(), warnings=warnings)

    def _about_overlaps(self) -> str:
        contract, tally = self._contract, self._contract.tally
        if not contract.interleaves:
            how = "" if contract.is_a_program else ", as `interleave` is not set in [driver]"
            return f"No overlap of calls was tried{how}."
        overlaps = f"Tried {count(tally['overlaps'], 'overlap')} of two calls"
        if not tally["overlaps"]:
            overlaps = "No overlap of calls was possible"
        if not tally["overlaps"] and not tally["choices"]:
            return f"{overlaps}, nor any other schedule. Check that the code's modules are patched."
        return f"{overlaps}. The schedules made {count(tally['choices'], 'random choice')}."


def _together(outcomes: Sequence[Outcome]) -> Outcome:
    """The first outcome that is not about a known failure carries the others."""
    first, *others = sorted(outcomes, key=lambda outcome: outcome.is_known)
    return replace(first, further=tuple(others))
