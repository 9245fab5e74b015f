"""What it means that an exhaustive search found nothing, whichever engine ran it."""

from dataclasses import replace
from typing import NamedTuple

from schedcheck.model.checks import Check
from schedcheck.results import Outcome, count
from schedcheck.tla.errors import EvalError, InputError
from schedcheck.tla.values import Fcn


class Totals(NamedTuple):
    """By the names that TLCGet has for them."""

    distinct: int
    generated: int
    diameter: int


def nothing_found(check: Check, totals: Totals, is_random: bool = False) -> Outcome:
    spec, states = check.setup.spec, totals.distinct
    if not spec.has_behaviour:
        if spec.variables or not spec.assumptions:
            _ = spec.behaviour  # raises: nothing at all was checked
        message = "No behaviour is named, so only the ASSUMEs were checked."
        return Outcome("holds", message, distinct_states=0)
    if not states:
        within = " within the CONSTRAINT" if spec.constraints else ""
        raise InputError(
            f"no initial state{within}, so nothing was checked", spec.behaviour.init.at
        )
    _check_postconditions(check, totals)
    explored, bounded = count(states, "state"), Outcome("bounded", distinct_states=states)
    if spec.constraint_names:
        names = ", ".join(spec.constraint_names)
        return replace(
            bounded, message=f"Nothing found in the {explored} within CONSTRAINT {names}."
        )
    if is_random:
        return replace(bounded, message=f"Nothing found in a random sample of {explored}.")
    checked = [item.name for item in check.properties] + ["no deadlock"] * check.goal.deadlock
    message = f"{explored}: {', '.join(checked) or 'no property was named'}."
    return Outcome("holds", message, distinct_states=states)


def _check_postconditions(check: Check, totals: Totals) -> None:
    figures, setup = {**totals._asdict(), "queue": 0}, check.setup
    setup.evaluator.run.registers.update(figures, stats=Fcn(figures))
    for name in setup.config.all("POSTCONDITION"):
        formula = setup.spec.formula(name)
        if not setup.evaluator.holds(formula):
            raise EvalError(f"POSTCONDITION {name.text} is false", formula.at)
