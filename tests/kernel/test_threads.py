"""Searches that are large enough to keep several threads busy."""

import threading

import pytest

from schedcheck.backends.native import resources, system
from schedcheck.backends.native.library import Halt
from schedcheck.backends.native.system import Halted, Kernel
from schedcheck.limits import LIMITS
from schedcheck.search.exhaustive import Question, Search
from searches import natively
from support import checks, configured, write_spec

MODULE = r"""
CONSTANT Nodes
VARIABLES load, sent, last
vars == <<load, sent, last>>
Init == load = [n \in Nodes |-> 0] /\ sent = {} /\ last = ""
Work(n) == /\ load[n] < 3 /\ load' = [load EXCEPT ![n] = @ + 1] /\ UNCHANGED last
           /\ sent' \in {sent, sent \cup {[from |-> n, load |-> load[n]]}}
Name == last' = ToString(Cardinality(sent) % 2) /\ UNCHANGED <<load, sent>>
Next == Name \/ \E n \in Nodes : Work(n)
Spec == Init /\ [][Next]_vars /\ \A n \in Nodes : WF_vars(Work(n))
Many == load \in [Nodes -> 0..33] /\ sent = {} /\ last = ""
Stay == UNCHANGED vars
Grow == \E n \in Nodes : load' = [load EXCEPT ![n] = @ + 1]
                         /\ sent' = sent \cup {load} /\ UNCHANGED last
Count == \E n \in Nodes : load' = [load EXCEPT ![n] = @ + 1] /\ UNCHANGED <<sent, last>>
Forever == Init /\ [][Count]_vars
Alike == Permutations(Nodes)
Calm == Cardinality(sent) < 7
Mixed == Cardinality({load[n] : n \in Nodes} \cap 31..33) < 3
Defined == 1 \div (7 - Cardinality(sent)) >= 0
Ends == <>[](\A n \in Nodes : load[n] = 3)
Talks == <>(sent # {})
EachEnds == \A n \in Nodes : load[n] = 1 ~> load[n] = 3
EachTalks == \A n \in Nodes : <>(\E m \in sent : m.from = n)
Costly == /\ Cardinality({i \in 1..3000 : \E n \in Nodes : i % 7 = load[n]}) > 0
          /\ \E n \in Nodes : load[n] < 3 /\ load' = [load EXCEPT ![n] = @ + 1]
          /\ UNCHANGED <<sent, last>>
Low == \E n \in Nodes : load[n] < 2
Printed == PrintT(vars)
"""
CONSTANTS = "CONSTANT Nodes = {a, b, c}"


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    path = write_spec(tmp_path_factory.mktemp("m"), MODULE, f"{CONSTANTS} SPECIFICATION Spec")
    (check,) = checks(path)
    return lambda config: configured(check, f"{CONSTANTS} {config}")


@pytest.mark.parametrize(
    ("config", "count", "name"),
    [
        ("SPECIFICATION Spec PROPERTY Ends", 10_061, None),
        ("SPECIFICATION Spec SYMMETRY Alike", 2_020, None),
        ("SPECIFICATION Spec INVARIANT Calm", None, "Calm"),
        ("SPECIFICATION Spec INVARIANT Defined", None, None),
        ("SPECIFICATION Spec PROPERTY Talks", None, "Talks"),
        ("SPECIFICATION Spec PROPERTY EachEnds", 10_061, None),
        ("SPECIFICATION Spec PROPERTY EachEnds EachTalks Talks", None, "EachTalks"),
        ("SPECIFICATION Spec INVARIANT Printed", 10_061, None),
        ("SPECIFICATION Spec INVARIANT Printed Calm", None, "Calm"),
        ("SPECIFICATION Spec INVARIANT Printed Defined", None, None),
        ("INIT Init NEXT Costly INVARIANT Low", None, "Low"),
        ("INIT Many NEXT Stay", 34**3, None),
        ("INIT Many NEXT Stay INVARIANT Mixed", None, "Mixed"),
    ],
)
def test_any_number_of_threads_finds_the_same(ask, config, count, name):
    alone, *together = (natively(ask(config), threads) for threads in (1, 2, 7))
    assert (alone.count, alone.name) == (count, name)
    assert together == [alone, alone]


def test_threads_agree_on_canonical_forms_by_refinement(ask, monkeypatch):
    monkeypatch.setattr(LIMITS.search, "listed_permutations", 1)
    assert natively(ask("SPECIFICATION Spec SYMMETRY Alike"), 3).count == 2_020


def test_frequent_callbacks_come_from_one_thread_that_python_knows(ask, monkeypatch):
    own, callers = threading.local(), []

    def note_the_caller(*_):
        callers.append(vars(own).setdefault("token", object()))

    monkeypatch.setattr(system, "print_values", note_the_caller)
    natively(ask("SPECIFICATION Spec INVARIANT Printed"), 3)
    assert len(callers) == 10_061
    assert len(set(callers[-5_000:])) == 1


def halted(check, stop_after=None):
    with Kernel(check.setup.spec, 3) as kernel:
        search = Search(kernel, check.setup.evaluator, [Question([], False)])
        if stop_after:
            stopper = threading.Timer(stop_after, kernel.stop)
            stopper.start()
        ((_, answer),) = search.answers()
        if stop_after:
            stopper.join()
        assert isinstance(answer, Halted)
        return answer, search.graph.counts


@pytest.mark.parametrize("megabytes", [6, 9, 20])
def test_running_out_of_memory_ends_the_search(ask, monkeypatch, megabytes):
    monkeypatch.setenv(resources.MEMORY_LIMIT, str(megabytes))
    answer, counts = halted(ask("INIT Init NEXT Grow"))
    assert answer.why is Halt.OUT_OF_MEMORY
    # Every run has a state of its own, but for its last step.
    assert 3 ** (counts.depth - 1) <= counts.distinct < 3 ** (counts.depth + 1)


@pytest.mark.parametrize("more", ["", "CONSTRAINT Printed"])
def test_another_thread_can_stop_the_search(ask, more):
    assert halted(ask(f"INIT Init NEXT Count {more}"), stop_after=0.2)[0].why is Halt.STOPPED


def test_a_loop_is_found_in_a_graph_that_never_ends(ask, monkeypatch):
    monkeypatch.setattr(LIMITS.search, "states_before_loop_search", 2_000)
    assert natively(ask("SPECIFICATION Forever PROPERTY Talks")).name == "Talks"
