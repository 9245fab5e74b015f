"""Warnings of what was asked for, or seems to have been, and was not checked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from schedcheck.plan import config_lint
from schedcheck.plan.checks import Check, Setup
from schedcheck.results import Notice, Result, TracedResult
from schedcheck.run.warnings import Placed
from schedcheck.tla.errors import CheckerError, Location, suggestion


def omissions(results: Sequence[Result], checks: Sequence[Check]) -> Iterator[Placed]:
    """Yields each model's warnings, with the place of its last result."""
    for model, last in {result.model: place for place, result in enumerate(results)}.items():
        own = [check for check in checks if check.setup.model.name == model]
        yield last, [*foreseen(own), *_never_found(own, results)]
    if results:
        yield len(results) - 1, [*_idle_options(checks, results)]


def foreseen(checks: Sequence[Check]) -> list[Notice]:
    """Returns the warnings that show before any of a model's checks has run."""
    notices: list[Notice] = []
    for setup in {id(check.setup): check.setup for check in checks}.values():
        notices += _stray_constants(setup)
        notices += (Notice(at, "NotChecked", text) for at, text in setup.parsed.doubts)
    for check in checks:
        with suppress(CheckerError, RecursionError):  # The check itself reports this error.
            notices += _weak_properties(check)
    return [*dict.fromkeys([*notices, *_designs_left_out(checks)])]


def _stray_constants(setup: Setup) -> Iterator[Notice]:
    scope = setup.parsed.root_scope
    known = [name for name, symbol in scope.items() if symbol.kind != "variable"]
    for name in config_lint.stray_constants(setup.parsed, setup.config):
        text = f"{name.text} is not a constant of the spec, so its value is not used."
        yield Notice(name.at, "UnknownConstant", text + suggestion(name.text, known))
    for lost, used in setup.config.overruled():
        text = (
            f"`{lost.render()}` has no effect. As in TLC, `{used.render()}` on line "
            f"{used.name.at.line} is used."
        )
        yield Notice(lost.name.at, "NotChecked", text)


def _weak_properties(check: Check) -> Iterator[Notice]:
    for claim in check.goal.claims if check.goal.expects == "holds" else ():
        item = check.setup.property(claim)
        if item.initially and not (item.always or item.each_step or item.liveness):
            text = (
                f"{claim.label} has no temporal operator, so as a PROPERTY it is checked only in "
                "the initial states. For every state, list it under INVARIANT."
            )
            yield Notice(claim.name.at, "InitialStatesOnly", text)


def _designs_left_out(checks: Sequence[Check]) -> Iterator[Notice]:
    """If the fuzzer is the only engine, it skips designs that the driver does not implement."""
    if checks and not (options := checks[0].options).engine and not checks[0].saved:
        manifest = checks[0].setup.model.manifest
        planned = {check.setup.design for check in checks}
        for name in options.designs or manifest.designs:
            if name not in planned and {*(manifest.engines or ())} == {"fuzz"}:
                text = (
                    f"design {name} was not checked, nor what it violates or reaches: the driver "
                    f'implements {manifest.driver.implements}. Add "explore" to `engines`.'
                )
                yield Notice(manifest.place("designs", name), "NotChecked", text)


def _never_found(checks: Sequence[Check], results: Sequence[Result]) -> Iterator[Notice]:
    """The fuzzer may miss what is expected, and then no listed engine has shown it."""
    for check in checks:
        setup, goal = check.setup, check.goal
        if goal.label and not check.options.engine and not check.saved:
            subject = setup.model.name, setup.design, goal.label
            own = [r for r in results if (r.model, r.design, r.property) == subject]
            if own and all(result.ok and result.verdict == "bounded" for result in own):
                at = setup.model.manifest.place("designs", setup.design or "")
                text = f"no engine found {goal.label} {goal.expects}, as this design expects."
                yield Notice(at, "NotChecked", f'{text} Add "explore" to `engines`.')


def _idle_options(checks: Sequence[Check], results: Sequence[Result]) -> Iterator[Notice]:
    if checks and not any(check.engine.calls_the_driver for check in checks):
        options = checks[0].options
        is_replayed = checks[0].saved or any(isinstance(item, TracedResult) for item in results)
        if options.names_a_driver and not is_replayed:
            at = Location("--driver" if options.driver else "--driver-command")
            text = "it was not run, as there was no counterexample to replay. `fuzz` runs it."
            yield Notice(at, "NotChecked", text)
        if options.requires_actions:
            yield Notice(Location("--require-actions"), "NotChecked", "nothing was fuzzed.")
