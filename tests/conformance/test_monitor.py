"""The conformance monitor by itself, with no driver and no log."""

import pytest

from schedcheck.conformance.actions import DriverActions
from schedcheck.conformance.monitoring.candidates import ConformanceError
from schedcheck.conformance.monitoring.events import StateObserved, StepReported
from schedcheck.conformance.monitoring.monitor import ConformanceMonitor, MonitoredSpec
from schedcheck.conformance.monitoring.spec_steps import GuidedSteps
from schedcheck.plan import targets
from schedcheck.plan.manifest import DriverSettings
from schedcheck.plan.planner import Planner
from schedcheck.steps.pattern import StepPattern
from support import options_with

QUEUE = r"""
VARIABLES waiting, done
Init == waiting = 0 /\ done = 0
Put == waiting' = waiting + 1 /\ UNCHANGED done
Work == waiting > 0 /\ waiting' = waiting - 1 /\ done' = done + 1
Take == done > 0 /\ done' = done - 1 /\ UNCHANGED waiting
Next == Put \/ Work \/ Take
"""
PUT, TAKE = StepReported(StepPattern("Put")), StepReported(StepPattern("Take"))


def test_two_orders_of_events_can_be_tried_from_one_belief(spec, tmp_path):
    spec(QUEUE, "INIT Init NEXT Next")
    planner = Planner(targets.load(tmp_path / "M.tla"), options_with())
    evaluator = planner.setup(planner.designs[0]).evaluator
    actions = DriverActions(evaluator.spec, (), DriverSettings(internal=["Work"]))
    monitored = MonitoredSpec(evaluator.spec.variables, actions)
    monitor = ConformanceMonitor(monitored, GuidedSteps(evaluator, ["Work"]), [(0, 0)])
    start = monitor.belief

    with pytest.raises(ConformanceError, match="does not allow Take"):
        monitor.after(start, [TAKE, PUT])
    assert [*monitor.after(start, [PUT, TAKE]).candidates] == [(0, 0)]

    monitor.feed(PUT)
    assert [*monitor.candidates] == [(1, 0), (0, 1)]
    monitor.feed(StateObserved({1: 1}, PUT))
    assert [*monitor.candidates] == [(0, 1)]
    assert [*start.candidates] == [(0, 0)]
