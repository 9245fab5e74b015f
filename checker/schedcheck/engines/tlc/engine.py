"""Running TLC on a check, and deciding how far its answer can be trusted."""

import math
import re
import subprocess
from contextlib import suppress

from schedcheck.engines.reductions import judged_search
from schedcheck.engines.tlc.faults import (
    Risk,
    escaping_risk,
    known_risk,
    other_order,
    repeated_draw,
)
from schedcheck.engines.tlc.output import Output
from schedcheck.engines.tlc.second_opinion import SecondOpinion
from schedcheck.engines.verdicts import Totals, nothing_found
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import CrossCheck, Found, Outcome, Progress, count
from schedcheck.search.reference import FailingRun
from schedcheck.tla.effects import without_effects
from schedcheck.tla.errors import (
    CheckerError,
    EvalError,
    Location,
    OutOfResources,
    OutOfWork,
    Unsupported,
)
from schedcheck.tla.jvm import process
from schedcheck.tla.operators import Operator
from schedcheck.tla.parse_with_sany import parse_with_sany
from schedcheck.tla.printing import clipped
from schedcheck.tla.remarks import report_from_tlc
from schedcheck.tla.tree import RANDOM, RUN, Call, Const, Node, is_op, walk
from schedcheck.trace.confirm import NotConfirmed, confirm

_IS_NEW = re.compile(r"TLC[GS]et\(\D.*was undefined|first argument of TLCSet|argument of TLCGet")
_MISSED = "TLC missed it."
_NEWER_JAR = "Give a newer tla2tools.jar with --jar."


def run(check: Check, progress: Progress) -> Outcome:
    seen = as_tlc_should_see_it(check)
    return judged_search(seen, progress, lambda: _Run(seen, progress).outcome())


def as_tlc_should_see_it(check: Check) -> Check:
    config = check.setup.config
    sections = {k: v for k, v in config.sections.items() if k not in ("INVARIANT", "PROPERTY")}
    for claim in check.goal.claims:
        if claim.keyword == "_POSSIBLE":
            raise Unsupported("only the explorer and Z3 look for what is _POSSIBLE", claim.name.at)
        sections.setdefault(claim.keyword, []).append(claim.name)
    if not check.may_use_symmetry:
        sections.pop("SYMMETRY", None)
    return replace(check, setup=replace(check.setup, config=replace(config, sections=sections)))


def _may_exit(formulas: list[Node]) -> bool:
    """After `TLCSet("exit", TRUE)` TLC reports success, and its queue may even be empty."""
    nodes = list(walk(*formulas))
    is_named = any(isinstance(node, Const) and node.value == "exit" for node in nodes)
    return is_named and any(is_op(node, Operator.TLC_SET) for node in nodes)


class _Run:
    """One run of TLC, with the evaluator's second opinion beside it."""

    def __init__(self, check: Check, progress: Progress) -> None:
        self._check = check
        self._setup = check.setup
        self._spec = check.setup.spec
        self._progress = progress
        self._properties = check.properties
        formulas = self._formulas()
        self._is_repeatable = not any(formula.reads & (RANDOM | RUN) for formula in formulas)
        self._is_random = any(formula.reads & RANDOM for formula in formulas)
        self._may_exit = _may_exit(formulas)
        self._risk = known_risk(self._spec, formulas) if self._setup.jar.has_known_faults else None
        self._risk = self._risk or other_order(formulas, self._setup.jar.has_known_faults)
        self._risk = escaping_risk(self._spec, formulas) or self._risk
        self._opinion = SecondOpinion(check)

    def _formulas(self) -> list[Node]:
        spec = self._spec
        formulas = [*spec.assumptions, *spec.constraints, *spec.action_constraints]
        if spec.has_behaviour:
            formulas += [spec.behaviour.init, spec.behaviour.next, *spec.behaviour.fairness]
        formulas += [part for item in self._properties for part in item.safety + item.liveness]
        return [*formulas, *spec.section("VIEW")]

    def outcome(self) -> Outcome:
        output = None
        try:
            if self._check.goal.expects == "holds":
                self._cross_check()
            output = self._run_tlc()
            if missed := self._missed(output.level - 1):
                return self._confirmed(missed, _MISSED)
            if output.is_violation:
                return self._violation(output)
            return self._pass(output) if output.is_pass else self._failure(output)
        finally:
            self._opinion.stop()
            if output and (output.is_pass or output.is_violation):
                missing_keys = output.missing_keys(self._setup.parsed.sources)
                report_from_tlc(output.printed_lines, missing_keys)

    def _cross_check(self) -> None:
        if self._is_repeatable:
            self._opinion.start()

    def _run_tlc(self) -> Output:
        setup, sources = self._setup, without_effects(self._setup.parsed.sources)
        # One worker: old jars miss violations with more, and any jar's trace is then shortest.
        arguments = ["-tool", "-workers", "1", "-checkpoint", "0", "-fp", "0"]
        # By default it looks for loops whenever a minute is up, and seeds itself from the clock.
        arguments += ["-lncheck", "final", "-seed", "0", "-metadir", "../states"]
        if not self._check.goal.deadlock:
            arguments.append("-deadlock")
        if setup.jar.writes_trace_specs:
            arguments.append("-noGenerateSpecTE")
        # A violation that is expected comes early, so starting quickly matters most.
        task = "check" if self._check.goal.expects == "holds" else "quick check"
        arguments += ["-fpmem", "0.02"] if task != "check" else []
        config = setup.config.render()
        request = [self._spec.order.names, *arguments, sources.root]
        with process.start(setup.jar, sources, task, request, config) as child:
            while child.process.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    child.process.wait(0.5)
                so_far = Output(child.tail())
                if states := so_far.distinct_states:
                    self._progress(count(states, "state"))
                if self._missed(so_far.level - 1):
                    break
            printed = child.output.read_text(encoding="utf-8", errors="replace")
            return Output(printed, child.process.returncode)

    def _missed(self, length: float) -> FailingRun | None:
        """Returns the evaluator's violation, if TLC has reached this length and not found it."""
        violation = self._opinion.violation
        # The two may take a level in different orders, and so end a step apart.
        return violation if violation and length > len(violation.states) + 1 else None

    def _confirmed(self, violation: FailingRun, message: str) -> Outcome:
        evaluator, deadlock = self._setup.evaluator, self._check.goal.deadlock
        trace = confirm(evaluator, violation.states, self._properties, deadlock, violation.loop)
        return Outcome("violated", message, trace, finder="the evaluator")

    def _violation(self, output: Output) -> Outcome:
        states = output.states(self._spec.variables)
        if not states:
            return self._failure(output)
        if self._setup.jar.has_known_faults and (draw := repeated_draw(self._formulas())):
            doubt = f"TLC reports a violation, but this jar can be wrong about {draw}."
            return Outcome("unknown", f"{doubt} {_NEWER_JAR}")
        evaluator, loop = self._setup.evaluator, output.loop(len(states))
        if not self._risk:  # The run then stands, should time run out before it is confirmed.
            run = FailingRun(self._check.goal.label or "a property", states, loop)
            self._progress(Found(Outcome("violated", run=run)))
        self._opinion.wait()
        if missed := self._missed(len(states) if loop is None else math.inf):
            return self._confirmed(missed, _MISSED if loop is None else "")
        try:
            trace = confirm(evaluator, states, self._properties, self._check.goal.deadlock, loop)
        except CheckerError as error:
            risk = self._risk
            if not risk and loop is not None and self._setup.jar.has_known_faults:
                temporal = next(item for item in self._properties if item.liveness)
                risk = Risk(temporal.at, "a temporal formula with a constant part")
            if risk and isinstance(error, NotConfirmed | EvalError):
                return self._distrusted(risk, output)
            doubt = f"TLC reports a violation that the evaluator cannot confirm: {error}."
            if not self._is_repeatable or not isinstance(error, NotConfirmed):
                return Outcome("unknown", doubt)
            if self._setup.jar.has_known_faults:
                return Outcome("unknown", f"{doubt} {_NEWER_JAR}")
            return Outcome("error", doubt)
        return Outcome("violated", trace=trace)

    def _failure(self, output: Output) -> Outcome:
        self._opinion.wait()
        if output.is_out_of_memory and not self._opinion.violation:
            raise OutOfResources(
                "TLC ran out of memory. Set JAVA_TOOL_OPTIONS=-Xmx... to give it more."
            )
        self._cross_check()
        self._opinion.wait()
        # The evaluator names the very expression, where TLC may only name the action.
        if overruled := self._overruled(output):
            return overruled
        if output.has_failed_to_parse:  # SANY also checks the proofs, and its error names the line.
            parse_with_sany(self._setup.parsed.sources, self._setup.jar, None)
        lacked = self._spec.elaborator.surroundings.newer
        risk = Risk(*lacked) if lacked else self._risk
        if risk and self._is_repeatable and isinstance(self._opinion.error, OutOfWork | None):
            return self._distrusted(risk, output)
        if output.crash:
            return Outcome("error", f"{output.crash}, so it gave no verdict.")
        failure = output.failure(self._setup.parsed.sources)
        if error := self._error_in_the_last_state(output):
            return Outcome.of_failure(error)
        # What the evaluator lacks too is most likely something that TLC has learnt since.
        is_new = (
            lacked
            or risk
            or isinstance(self._opinion.error, Unsupported)
            or _IS_NEW.search(failure.cause)
        )
        if is_new and self._setup.jar.has_known_faults and "--jar" not in failure.cause:
            raise Unsupported(f"{failure.cause.rstrip('.')}. {_NEWER_JAR}", failure.at)
        raise failure

    def _error_in_the_last_state(self, output: Output) -> EvalError | None:
        """Returns None if the evaluator finds none or cannot tell. TLC's error then stands."""
        try:
            for state in output.states(self._spec.variables)[-1:]:
                list(self._setup.evaluator.steps(state))
        except CheckerError as error:
            return error if isinstance(error, EvalError) else None
        return None

    def _pass(self, output: Output) -> Outcome:
        opinion, states = self._opinion, output.distinct_states or 0
        self._cross_check()
        opinion.wait()
        found = opinion.distinct_states
        is_whole = opinion.is_finished and not any(item.liveness for item in self._properties)
        if self._risk and not (is_whole and found == states):
            return self._distrusted(self._risk, output)
        if overruled := self._overruled(output):
            return overruled
        if found > states or (opinion.is_finished and found != states):
            counted = f"{found:,}" if opinion.is_finished else f"at least {found:,}"
            hint = f" {_NEWER_JAR}" if self._setup.jar.has_known_faults else ""
            cause = (
                f"TLC counts {count(states, 'state')}, but the evaluator counts {counted}.{hint}"
            )
            return Outcome("error", cause)
        extent: CrossCheck = "full" if is_whole else "partial" if found else "none"
        totals = Totals(states, output.generated_states or 0, output.depth or 0)
        return self._nothing_found(totals, extent, has_stopped_early=bool(output.queued_states))

    def _what_tlc_did(self, output: Output) -> str:
        """Why a counterexample is the evaluator's and not TLC's."""
        if output.is_pass:
            return _MISSED
        if output.is_violation:
            ending = "TLC reported a run that could not be confirmed"
        elif output.is_out_of_memory:
            ending = "TLC ran out of memory"
        else:
            cause = output.failure(self._setup.parsed.sources).cause.removeprefix("TLC: ")
            ending = (
                output.crash or f"TLC stopped with an error ({clipped(cause.rstrip('.'), 200)})"
            )
        return f"{ending}, so this run comes from the evaluator."

    def _overruled(self, output: Output) -> Outcome | None:
        if self._opinion.violation:
            return self._confirmed(self._opinion.violation, self._what_tlc_did(output))
        if self._opinion.error and self._opinion.found_an_error:
            raise self._opinion.error
        return None

    def _distrusted(self, risk: Risk, output: Output) -> Outcome:
        """Gives no verdict on a spec that TLC can be wrong about, unless the evaluator has one."""
        self._cross_check()
        self._opinion.wait()
        if overruled := self._overruled(output):
            return overruled
        if risk.is_in_every_jar:
            doubt = f"TLC can be wrong about {risk.what}. Only the explorer and Z3 check that."
        else:
            doubt = f"this jar can be wrong about {risk.what}. {_NEWER_JAR}"
        at = self._in_the_user_s_files(risk.at)
        return Outcome("unknown", f"{at}: {doubt}", at=at)

    def _in_the_user_s_files(self, at: Location) -> Location:
        """For a place in a module that ships, returns that of the user's call that leads to it."""
        files = self._setup.parsed.sources.users_files()
        for node in () if at.file in files else walk(*self._formulas()):
            if isinstance(node, Call) and node.at.file in files:
                is_shipped = node.definition.body.at.file not in files
                if is_shipped and any(inner.at == at for inner in walk(node.body)):
                    return node.at
        return at

    def _nothing_found(
        self, totals: Totals, extent: CrossCheck, has_stopped_early: bool = False
    ) -> Outcome:
        if self._may_exit or has_stopped_early:
            part = "{}, but TLC may have been told to stop early"
        else:
            part = "a random sample of {}" if self._is_random else ""
        outcome = nothing_found(self._check, totals, part)
        return replace(outcome, cross_checked=extent if self._spec.has_behaviour else "none")
