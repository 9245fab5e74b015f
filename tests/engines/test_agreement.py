"""TLC, the evaluator and the encoding are three implementations of TLA+. They must agree."""

import os
from dataclasses import replace

import pytest

from generated import PRELUDE, Writer
from schedcheck.engines import smt, tlc
from schedcheck.engines.smt.encoding.circuit import YES
from schedcheck.engines.smt.encoding.symbolic import concrete
from schedcheck.engines.smt.solver import Solver
from schedcheck.engines.smt.system import System
from schedcheck.explore.liveness import LoopSearch
from schedcheck.explore.reference import Exploration
from schedcheck.model.checks import Claim, Goal
from schedcheck.run.workers import deep_recursion
from schedcheck.tla.config import Name
from schedcheck.tla.errors import EvalError, Location
from schedcheck.tla.jvm import process
from schedcheck.tla.printing import show
from schedcheck.trace.confirm import confirm
from support import checks, quiet

# SCHEDCHECK_SEEDS=100 makes a longer hunt.
SEEDS = range(int(os.environ.get("SCHEDCHECK_SEEDS", "1")))
CONFIG = "CONSTANT NULL = NULL INIT Init NEXT Next CHECK_DEADLOCK FALSE"
VARIED = """
Init == /\\ x \\in -1..2 /\\ s \\in {{}, {1}, {0, 2, 3}}
        /\\ q = IF x = 0 THEN <<>> ELSE IF 1 \\in s THEN <<x>> ELSE <<3, x, 1>>
        /\\ f = [i \\in 1..3 |-> IF i \\in s THEN x ELSE i] /\\ r = [a |-> 1 - x, s |-> s]
        /\\ m = (IF x < 1 THEN NULL ELSE x)
        /\\ b = IF s = {} THEN {} ELSE {r, [a |-> 2, t |-> "x"]}
Next == UNCHANGED vars
"""
START = "Init == x = 0 /\\ s = {} /\\ q = <<>> /\\ f = <<0, 0, 0>> /\\ m = NULL /\\ b = {}"
START += " /\\ r = [a |-> 1, s |-> {2}]\n"
deep_recursion()


def named(text):
    return Name(text, Location("test"))


def outcome(compute, *args):
    try:
        return show(compute(*args))
    except EvalError:
        return None


def plain_tlc(setup):
    """What TLC itself prints, with no second opinion."""
    sources = setup.parsed.sources
    arguments = ["-deadlock", "-metadir", "../states", sources.root]
    with process.start(setup.jar, sources, "check", arguments, setup.config.render()) as child:
        child.process.wait()
        return child.output.read_text()


@pytest.mark.parametrize("seed", SEEDS)
def test_expressions(spec, seed):
    writer = Writer(seed)
    texts = [writer.any_expression(3) for _ in range(150)]
    module = PRELUDE + VARIED + "".join(f"E{i} == {text}\n" for i, text in enumerate(texts))
    (check,) = checks(spec(module, CONFIG))
    evaluator, system = check.setup.evaluator, System(check, 4)
    translator, start = system.translator, system.transition(None)
    solver, states = Solver(system.circuit), list(evaluator.initial_states())
    examples = [
        solver.example(start.taken, *map(translator.values.equal, start.state, state))
        for state in states
    ]
    facts, errors = [], 0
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
            expected = outcome(evaluator.value, node, state)
            met = {problem.kind for problem, lit in reports if example(lit)}
            assert met <= {"error"}, text
            assert (None if met else show(concrete(value, example))) == expected, (text, state)
            errors += expected is None
            if expected is not None:
                here = f"x = {state[0]} /\\ s = {show(state[1])}"
                facts.append(f'({here}) => Assert(E{index} = {expected}, "E{index}")')
    assert errors > 0 and len(facts) > 1000
    groups = [facts[i : i + 100] for i in range(0, len(facts), 100)]
    module += "".join(
        f"F{i} ==\n" + "".join(f"  /\\ {fact}\n" for fact in group)
        for i, group in enumerate(groups)
    )
    invariants = " ".join(f"F{i}" for i in range(len(groups)))
    (check,) = checks(spec(module, f"{CONFIG} INVARIANTS {invariants}"))
    assert "No error has been found" in plain_tlc(check.setup)


def explored(check):
    try:
        return Exploration(check.setup.evaluator, check.properties, check.goal.deadlock).run()
    except EvalError:
        return None


def small_spec(spec, seed, more):
    """The first of the seed's specs that has no error, and enough states to be of interest."""
    writer = Writer(seed)
    actions = "".join(f"A{i} == {writer.action()}\n" for i in range(36))
    nexts = "".join(f"N{i} == A{3 * i} \\/ A{3 * i + 1} \\/ A{3 * i + 2}\n" for i in range(12))
    module = PRELUDE + START + actions + nexts
    (check,) = checks(spec(module, CONFIG.replace("Next", "N0")))
    for i in range(12):
        sections = {"INIT": [named("Init")], "NEXT": [named(f"N{i}")]}
        setup = replace(check.setup, config=replace(check.setup.config, sections=sections))
        search = explored(replace(check, setup=setup))
        if search and search.distinct_states > 8:
            module += f"Next == N{i}\nB1 == A{3 * i}\nB2 == A{3 * i + 1}\nB3 == A{3 * i + 2}\n"
            return module + more(writer)
    raise AssertionError("the generator makes too many errors")


def asking(check, keyword, name, **options):
    goal = Goal("holds", (Claim(name, keyword, named(name)),))
    return replace(check, goal=goal, options=replace(check.options, **options))


@pytest.mark.parametrize("seed", SEEDS)
def test_invariants(spec, seed):
    def invariants(writer):
        parts = ([writer.expression("bool", 2) for _ in range(3)] for _ in range(24))
        return "".join(f"I{i} == {a} \\/ {b} \\/ ~{c}\n" for i, (a, b, c) in enumerate(parts))

    (check,) = checks(spec(small_spec(spec, seed, invariants), CONFIG))
    lengths = set()
    for index in range(24):
        question = asking(check, "INVARIANT", f"I{index}", depth=8, timeout=20)
        if (truth := explored(question)) is None:
            continue
        steps = len(truth.violation.states) - 1 if truth.violation else None
        found = smt.run(question, quiet).trace
        assert (found and len(found.steps) - 1) == steps, index
        proof = smt.run(asking(question, "INVARIANT", f"I{index}", command="prove"), quiet)
        assert proof.verdict in (["holds", "unknown"] if steps is None else ["violated"]), index
        if steps not in lengths:
            lengths.add(steps)
            by_tlc = tlc.run(question, quiet)
            assert by_tlc.finder is None
            assert (by_tlc.trace and len(by_tlc.trace.steps) - 1) == steps, index
            assert steps is not None or by_tlc.distinct_states == truth.distinct_states
    assert len(lengths) > 1


@pytest.mark.parametrize("seed", SEEDS)
def test_liveness(spec, seed):
    def properties(writer):
        pick = writer.random
        tests = [
            f"({v} = {value})" for v, value in (("x", 0), ("s", "{}"), ("q", "<<>>"), ("m", "NULL"))
        ]
        tests += ["(f[1] = 0)", "(Len(q) = 2)", "(x > 1)"]
        forms = ["<>P", "[]<>P", "<>[]P", "P ~> Q", "<>[]P => []<>Q", "[](P => <>[]Q)"]
        forms += ["WF_vars(B1)", "SF_vars(B2)", "[]<><<B3>>_vars \\/ <>[]P"]
        fairness = "".join(
            f" /\\ {pick.choice('WS')}F_vars(B{i})" for i in pick.sample([1, 2, 3], 2)
        )
        lines = [f"Spec == Init /\\ [][Next]_vars{fairness}"]
        for index in range(6):
            first, second = (pick.choice(["", "~"]) + pick.choice(tests) for _ in range(2))
            form = pick.choice(forms).replace("P", f"({first})").replace("Q", f"({second})")
            lines.append(f"L{index} == {form}")
        return "\n".join(lines)

    module = small_spec(spec, seed, properties)
    (check,) = checks(spec(module, CONFIG.replace("INIT Init NEXT Next", "SPECIFICATION Spec")))
    evaluator, graph = check.setup.evaluator, {}
    pending = [*evaluator.initial_states()]
    for state in pending:
        if state not in graph:
            graph[state] = [*evaluator.successors(state)]
            pending += graph[state]
    loops = LoopSearch(evaluator, [*evaluator.initial_states()], graph)
    for index in range(6):
        question = asking(check, "PROPERTY", f"L{index}")
        search = Exploration(check.setup.evaluator, question.properties, False)
        search.include_liveness()
        found = search.run().violation
        assert any(loops.is_broken(f, list) for f in question.properties[0].liveness) == bool(found)
        if found:
            trace = confirm(
                check.setup.evaluator, found.states, question.properties, False, found.loop
            )
            assert trace.property == f"L{index}"
        sections = {**check.setup.config.sections, "PROPERTY": [named(f"L{index}")]}
        printed = plain_tlc(
            replace(check.setup, config=replace(check.setup.config, sections=sections))
        )
        assert ("Temporal properties were violated" if found else "No error has been") in printed
