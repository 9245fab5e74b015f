"""Each rewriting, with its threshold at 1, against the evaluator and the explorer."""

import random
from dataclasses import fields

import pytest

import protocols
from cluster_expressions import ArithmeticWriter, ClusterWriter
from differential import Translation
from generated import CONFIG, SEEDS
from schedcheck.backends.smt.encoding import rewritings
from schedcheck.backends.smt.encoding.rewritings import OFF, Rewritings
from schedcheck.engines.smt.system import System
from schedcheck.engines.smt.unrolling import CounterexampleFound, Unrolling
from schedcheck.records import replace
from schedcheck.run.worker_process import deep_recursion
from searches import natively
from support import checks, configured

deep_recursion()
NAMES = [item.name for item in fields(Rewritings)]
OF_ACTIONS = ["symbolic_choices", "partial_choices", "trimmed_keys"]
OF_EXPRESSIONS = [name for name in NAMES if name not in OF_ACTIONS]
ALL_ON, ALL_OFF = (Rewritings(*[threshold] * len(NAMES)) for threshold in (1, OFF))
# Integers are then tables wherever they can be, which the other rewritings have more to do with.
ALL_BUT_BITS = replace(ALL_ON, binary_integers=41, adders=65, symbolic_members=129)


@pytest.fixture
def use(monkeypatch):
    return lambda settings: monkeypatch.setattr(rewritings, "DEFAULT", settings)


def cluster(spec, writer):
    module, texts = writer.module()
    return checks(spec(module, CONFIG))[0], texts


@pytest.mark.parametrize("name", OF_EXPRESSIONS)
def test_a_rewriting_changes_the_translation_and_no_value(spec, use, name):
    check, texts = cluster(spec, ClusterWriter(len(SEEDS)))
    use(Rewritings(**{name: OFF}))
    without = Translation(check, texts)
    use(Rewritings(**{name: 1}))
    translation = Translation(check, texts)
    # An index saves work, and may leave the circuit as it was.
    circuits = translation.system.circuit, without.system.circuit
    assert len({(each.work, *each.gates) for each in circuits}) == 2
    translation.compare_on_random_states()


@pytest.mark.parametrize("settings", [ALL_ON, ALL_BUT_BITS, ALL_OFF], ids=["on", "tables", "off"])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_rewritings_together_change_no_value(spec, use, seed, settings):
    use(settings)
    Translation(*cluster(spec, ClusterWriter(seed))).compare_on_random_states()


@pytest.mark.parametrize("seed", SEEDS)
def test_unbounded_integers_have_the_evaluator_s_values(spec, seed):
    translation = Translation(*cluster(spec, ArithmeticWriter(seed)), unbounded=("x", "y"))
    chance = random.Random(seed)
    translation.compare_at(
        [{"x": x, "y": chance.randint(-40, 40)} for x in (-9, -2, -1, 0, 1, 2, 7)]
    )


def shortest_violation(check, depth):
    unrolling = Unrolling(System(check, 4))
    try:
        while unrolling.depth < depth:
            unrolling.deepen()
    except CounterexampleFound as found:
        return len(found.trace.steps), unrolling.system.circuit.gates
    return None, unrolling.system.circuit.gates


@pytest.mark.parametrize("name", OF_ACTIONS)
def test_a_rewriting_of_actions_changes_the_circuit_and_no_search(spec, use, name):
    has_mattered, depth = False, 3
    for number in range(len(SEEDS)):
        (base,) = checks(spec(protocols.protocol(number), protocols.CONFIG))
        config = protocols.CONFIG.replace("CHECK_DEADLOCK FALSE", f"INVARIANT I{number % 8}")
        check = configured(base, config)
        run = natively(check).run
        expected, circuits = len(run) if run and len(run) <= depth + 1 else None, []
        for threshold in (1, OFF):
            use(Rewritings(**{name: threshold}))
            length, gates = shortest_violation(check, depth)
            assert length == expected, (number, threshold)
            circuits.append(gates)
        has_mattered |= circuits[0] != circuits[1]
    assert has_mattered
