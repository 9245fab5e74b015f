"""The guarded calls that `Next` ranges over. `Moves.guarded_calls` replaces this."""

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.conformance.actions import DriverActions
from schedcheck.steps.instances import ActionInstances


def Offers(evaluator: Evaluator, actions: DriverActions) -> ActionInstances:
    guarded = actions.guarded.intersection(actions.driven)
    return ActionInstances(evaluator, guarded, [*actions.driven, *actions.internal], actions.chosen)
