"""The stepper gives the same steps however it finds them, and says when it has not found all."""

from itertools import islice

import pytest

from schedcheck.ir.walking import lowered
from schedcheck.steps.forced import ForcedInterpreter
from schedcheck.steps.instances import ActionInstances
from schedcheck.steps.interpreter import Interpreter
from schedcheck.steps.pattern import StepPattern
from schedcheck.steps.stepper import Stepper
from schedcheck.tla.errors import EvalError, LimitExceeded, OutOfWork
from searches import Generated
from support import checks

ACTIONS = """
VARIABLE x
Init == x \\in 0..2
Set(n) == n > x /\\ x' = n
Twice == \\E unused \\in 1..2 : x' = 0
Take(some) == x' = Cardinality(some)
Narrow == Twice \\/ \\E n \\in 1..3 : Set(n)
Wide == Narrow \\/ \\E some \\in SUBSET (1..60) : Take(some)
Idle == \\E n \\in 1..5000 : n < 0 /\\ x' = n
Faulty == x' = 1 \\div x
"""


@pytest.fixture(params=[True, False], ids=["kernel", "evaluator"])
def stepper_for(request, spec):
    def make(action):
        evaluator = checks(spec(ACTIONS, f"INIT Init NEXT {action}"))[0].setup.evaluator
        return Stepper(evaluator, use_kernel=request.param)

    return make


def named(found):
    return sorted(str(step.action) for step in found.all())


def test_a_listing_is_complete_only_within_its_budget(stepper_for):
    stepper = stepper_for("Narrow")
    assert named(stepper.steps((1,), most=10)) == ["Set(2)", "Set(3)", "Twice"]
    assert [step.state for step in stepper.steps(None).all()] == [(0,), (1,), (2,)]
    for found in (stepper.steps((1,), most=2), stepper.steps(None, most=2)):
        assert not found.is_complete
        with pytest.raises(OutOfWork):
            found.all()


def test_a_pattern_finds_a_step_among_more_than_can_be_listed(stepper_for):
    stepper = stepper_for("Wide")
    assert not stepper.steps((0,), most=100).is_complete
    assert isinstance(stepper.steps((0,), StepPattern("Take")).limit, LimitExceeded)
    assert named(stepper.steps((0,), StepPattern("Take", {0: [7, 59]}))) == ["Take({7, 59})"]
    assert named(stepper.steps((0,), StepPattern("Take", {0: [7, 61]}))) == []
    assert named(stepper.steps((0,), StepPattern("Narrow", target=(3,)))) == ["Set(3)"]


def test_its_own_work_limit_is_a_value_and_the_caller_s_is_raised(stepper_for):
    stepper = stepper_for("Idle")
    assert not stepper.steps((0,), work=100).is_complete
    assert stepper.steps((0,), work=10_000).is_complete
    assert not stepper.has_a_step((0,))
    with pytest.raises(OutOfWork), stepper.evaluator.work_limit(100):
        stepper.steps((0,), work=10_000)


def test_an_error_of_the_spec_names_its_cause(stepper_for):
    stepper = stepper_for("Faulty")
    with pytest.raises(EvalError, match="division by 0"):
        stepper.steps((0,), most=10)
    with pytest.raises(EvalError, match="division by 0"):
        stepper.draw((0,), 0)


def test_draws_vary_within_the_named_action(stepper_for):
    stepper = stepper_for("Narrow")
    assert {str(stepper.draw((1,), seed, "Set").action) for seed in range(20)} == {
        "Set(2)",
        "Set(3)",
    }
    assert stepper.draw((3,), 0, "Set") is None


def test_instances_include_those_that_are_disabled(stepper_for):
    instances = ActionInstances(stepper_for("Narrow").evaluator, ["Set"])
    assert [*map(str, instances.listed((2,)))] == ["Set(1)", "Set(2)", "Set(3)"]


def test_a_disabled_action_names_its_false_guard_and_what_it_would_do(stepper_for):
    evaluator = stepper_for("Narrow").evaluator
    forced, quote = ForcedInterpreter(evaluator, (2,)), evaluator.spec.parsed.sources.quote
    found = {
        str(each.action): ([quote(guard.node.at) for guard in way.false_guards], forced.end(way))
        for each in forced.instances()
        for way in forced.forced_ways(each)
    }
    assert found["Set(1)"] == (["n > x"], (1,))
    assert found["Set(3)"] == ([], (3,))


def test_the_interpreter_finds_the_evaluator_s_steps_in_its_order(spec):
    generated, compared = Generated(spec, 0), 0
    for number in generated.sound():
        evaluator = generated.ask(number).setup.evaluator
        action = lowered(evaluator.spec, evaluator.spec.behaviour.next)
        for state in islice(evaluator.initial_states(), 3):
            interpreter = Interpreter(evaluator, state)
            ways = interpreter.ways(action, {}, interpreter.start)
            steps = [*dict.fromkeys(evaluator.steps(state))]
            assert [*dict.fromkeys((tuple(way.after), way.path) for way in ways)] == steps
            compared += len(steps)
    assert compared > 10
