"""TLC, the evaluator, the kernel and the encoding each implement TLA+. They must agree.

tests/kernel holds the kernel against the evaluator on the same seeds, and on more questions.
"""

import re

import pytest

from generated import CONFIG, INVARIANTS, PROPERTIES, SEEDS, SPECS, Writer
from schedcheck.backends.smt.encoding.circuit import YES
from schedcheck.backends.smt.encoding.symbolic import concrete
from schedcheck.backends.smt.solver import Solver
from schedcheck.engines import smt, tlc
from schedcheck.engines.smt.system import System
from schedcheck.run.worker_process import deep_recursion
from schedcheck.tla.printing import show
from searches import Generated, by_the_evaluator, natively, shown
from support import checks, configured, named, plain_tlc, quiet

_ERRORS_FOR_TLC = 2  # for each seed, since an error ends TLC's run
deep_recursion()


@pytest.mark.parametrize("seed", SEEDS)
def test_expressions(spec, seed):
    module, texts = Writer(seed).expressions(150)
    (check,) = checks(spec(module, CONFIG))
    evaluator, system = check.setup.evaluator, System(check, 4)
    translator, start = system.translator, system.transition(None)
    solver, states = Solver(system.circuit), list(evaluator.initial_states())
    examples = [
        solver.example(start.taken, *map(translator.values.equal, start.state, state))
        for state in states
    ]
    facts, failures = [], {}
    for index, text in enumerate(texts):
        node = check.setup.spec.formula(named(f"E{index}"))
        scope = translator.scope(start.state)
        value = translator.problems.under(YES, translator.value, node, scope)
        value = (
            None
            if value is None
            else translator.problems.under(YES, translator.values.stored, value)
        )
        reports = translator.problems.take()
        for state, example in zip(states, examples, strict=True):
            expected = shown(evaluator, node, state)
            met = {problem.kind for problem, lit in reports if example(lit)}
            assert met <= {"error"} or (met <= {"error", "possible error"} and not expected), text
            assert (None if met else show(concrete(value, example))) == expected, (text, state)
            here = f"x = {state[0]} /\\ s = {show(state[1])}"
            if expected is None:
                failures[index] = f'({here}) => Assert(ToString(E{index}) = "", "has a value")'
            else:
                facts.append(f'({here}) => Assert(E{index} = {expected}, "E{index}")')
    assert failures and len(facts) > 1000
    groups = [facts[i : i + 100] for i in range(0, len(facts), 100)]
    module += "".join(
        f"F{i} ==\n" + "".join(f"  /\\ {fact}\n" for fact in group)
        for i, group in enumerate(groups)
    )
    failing = [*failures.values()][:_ERRORS_FOR_TLC]
    module += "".join(f"G{i} == {text}\n" for i, text in enumerate(failing))
    invariants = " ".join(f"F{i}" for i in range(len(groups)))
    (check,) = checks(spec(module, f"{CONFIG} INVARIANTS {invariants}"))
    assert "No error has been found" in plain_tlc(check.setup, "-deadlock")
    for i, text in enumerate(failing):
        printed = plain_tlc(configured(check, f"{CONFIG} INVARIANT G{i}").setup, "-deadlock")
        assert "Error:" in printed and "has a value" not in printed, text


@pytest.mark.parametrize("seed", SEEDS)
def test_invariants(spec, seed):
    generated, lengths = Generated(spec, seed), set()
    number = generated.sound()[0]
    for index in range(INVARIANTS):
        question = generated.ask(number, f"INVARIANT I{index}", depth=8, timeout=20)
        if (truth := natively(question)).error:
            continue
        steps = truth.run and len(truth.run) - 1
        found = smt.run(question, quiet).trace
        assert (found and len(found.steps) - 1) == steps, index
        asked = generated.ask(number, f"INVARIANT I{index}", depth=8)
        verdict = smt.prove(asked, quiet).verdict
        assert verdict in (["holds", "unknown"] if steps is None else ["violated"]), index
        if steps not in lengths:
            lengths.add(steps)
            by_tlc = tlc.run(question, quiet)
            assert by_tlc.finder is None
            assert (by_tlc.trace and len(by_tlc.trace.steps) - 1) == steps, index
            assert by_tlc.distinct_states == truth.count
    assert len(lengths) > 1


@pytest.mark.parametrize("seed", SEEDS)
def test_a_spec_with_an_error(spec, seed):
    generated = Generated(spec, seed)
    failing = next(q for q in map(generated.ask, range(SPECS)) if natively(q).error)
    assert re.search("^Error: (?!Deadlock)", plain_tlc(failing.setup, "-deadlock"), re.MULTILINE)


@pytest.mark.parametrize("seed", SEEDS)
def test_liveness(spec, seed):
    generated = Generated(spec, seed)
    number = generated.sound()[0]
    for index in range(PROPERTIES):
        question = generated.ask(number, f"PROPERTY L{number}_{index}")
        found = natively(question)
        assert found == by_the_evaluator(question)
        printed = plain_tlc(question.setup, "-deadlock")
        assert ("properties were violated" if found.name else "No error has been") in printed
