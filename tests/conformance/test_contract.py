"""Each clause of the driver contract, with code that keeps it and code that does not."""

import textwrap

import pytest

from support import summary

POOL = """
VARIABLES jobs, queue
Init == jobs = {} /\\ queue = <<>>
Submit(j) == /\\ Len(queue) + Cardinality(jobs) < 2 /\\ queue' = Append(queue, j) /\\ UNCHANGED jobs
Start(n) == /\\ queue # <<>> /\\ \\A job \\in jobs : job.node # n
            /\\ jobs' = jobs \\cup {[id |-> Head(queue), node |-> n]} /\\ queue' = Tail(queue)
Finish(n) == \\E job \\in jobs : job.node = n /\\ jobs' = jobs \\ {job} /\\ UNCHANGED queue
Next == (\\E j \\in {"a", "b"} : Submit(j)) \\/ \\E n \\in 1..2 : Start(n) \\/ Finish(n)
Inv == Cardinality(jobs) <= 2
"""
BASE = """
from schedcheck import Refused

class Base:
    def __init__(self, constants):
        self.queue, self.running = [], {}
    def submit(self, job):
        self.queue.append(job)
    def start(self, node):
        self.running[node] = self.queue.pop(0)
    def finish(self, node):
        del self.running[node]
    def free(self):
        return max({1, 2} - self.running.keys())
    def observe(self):
        jobs = [{"id": job, "node": node} for node, job in self.running.items()]
        return {"queue": self.queue, "jobs": jobs}

class Driver(Base):
"""
EAGER = """
def submit(self, job):
    super().submit(job)
    super().start(self.free())
"""
REPORTS = """
def enabled(self, action): return action != "Start"
def submit(self, job):
    node = self.free()
    super().submit(job)
    super().start(node)
    return [{"action": "Submit"}, {"action": "Start", "args": [%s]}]
"""
GUARD = """
def finish(self, node):
    if node not in self.running: raise Refused
    super().finish(node)
"""


@pytest.fixture
def fuzz(spec, ask, tmp_path):
    def run(methods, settings="", *more):
        spec(POOL)
        (tmp_path / "pool.py").write_text(BASE + textwrap.indent(methods, "    "))
        manifest = f'format = 1\nmodule = "M.tla"\n[driver]\nclass = "pool:Driver"\n{settings}'
        (tmp_path / "schedcheck.toml").write_text(manifest)
        return ask("fuzz", ".", "--examples", 30, "--steps", 15, *more)

    return run


@pytest.mark.parametrize(
    ("methods", "settings"),
    [
        ("pass", ""),
        ("async def submit(self, job): super().submit(job)", ""),
        ("def observe(self): return {'queue': tuple(self.queue)}", ""),
        (EAGER, 'internal = ["Start"]'),
        (REPORTS % "node", ""),
        ("def start(self): super().start(self.free())", 'chosen = ["Start"]'),
        (GUARD, 'guarded = ["Finish"]'),
        ("finish = lambda *_: 1 / 0\ndef enabled(self, action): return action != 'Finish'", ""),
    ],
    ids=["plain", "async", "partial", "internal", "steps", "chosen", "guarded", "enabled"],
)
def test_code_that_conforms(fuzz, methods, settings):
    ran = fuzz(methods, settings)
    assert (ran.status, ran.only["verdict"]) == (0, "bounded")


@pytest.mark.parametrize(
    ("methods", "settings", "steps", "said"),
    [
        ("def submit(self, job): self.queue.insert(0, job)", "", 2, "expected <<"),
        ("def finish(self, node): raise KeyError(node)", "", 3, "raised KeyError"),
        ("def finish(self, node): raise Refused", 'guarded = ["Finish"]', 3, "raised Refused"),
        ("def observe(self): return {'queue': ['x']}", "", 0, "initial state"),
        (EAGER, "", 1, "does not allow"),
        (REPORTS % 7, "", 2, "reports the step Start(7)"),
        ("def start(self): super().start(1)", 'chosen = ["Start"]', 4, "does not allow"),
        ("pass", 'guarded = ["Submit"]', 3, "forbids Submit"),
        ("def close(self): raise OSError('leak')", "", 0, "close() raised OSError: leak"),
    ],
    ids=["state", "raise", "refuse", "start", "internal", "steps", "chosen", "guard", "close"],
)
def test_code_that_does_not(fuzz, methods, settings, steps, said):
    ran = fuzz(methods, settings)
    assert (ran.status, *summary(ran.only)) == (1, "violated", "Conformance", steps)
    assert said in ran.only["message"]


@pytest.mark.parametrize(
    ("methods", "settings", "said"),
    [
        ("finish = None", "", "no method finish()"),
        ("def observe(self): return {}", "", "at least one variable"),
        ("def observe(self): return {'queu': []}", "", "Did you mean queue?"),
        ("pass", 'guarded = ["Finnish"]', "schedcheck.toml:5"),
        ("def broken(", "", "pool.py:"),
    ],
)
def test_a_driver_that_breaks_the_contract_is_an_error(fuzz, methods, settings, said):
    ran = fuzz(methods, settings)
    assert (ran.status, ran.only["verdict"]) == (2, "error")
    assert said in ran.only["message"]


def test_a_property_is_reported_only_when_every_candidate_breaks_it(fuzz):
    hidden = "def observe(self): return {'queue': self.queue}\n"
    hidden += "def start(self): super().start(self.free())\n"
    hidden += "def enabled(self, action): return action != 'Finish' and not self.running"
    on_node_one = "--invariant", "\\A job \\in jobs : job.node = 1"
    assert fuzz(hidden, 'chosen = ["Start"]', *on_node_one).only["verdict"] == "bounded"
    assert fuzz(hidden, 'chosen = ["Start"]', "--invariant", "jobs = {}").only["steps"] == 2


def test_a_saved_failure_replays_until_the_code_is_mended(fuzz, ask):
    trace = fuzz("def submit(self, job): self.queue.insert(0, job)").only["trace"]
    assert ask("replay", ".", trace).only["property"] == "Conformance"
    mended = ask("replay", ".", trace, "--driver", "pool:Base")
    assert (mended.status, mended.only["verdict"]) == (0, "bounded")


def test_with_implements_other_designs_are_regression_tests(spec, ask, tmp_path):
    body = "CONSTANT Most\nVARIABLE n\nInit == n = 0\nAdd == n < Most /\\ n' = n + 1\n"
    spec(
        body + "Next == Add\nInv == n <= 2",
        "INIT Init NEXT Next INVARIANT Inv CHECK_DEADLOCK FALSE",
    )
    (tmp_path / "schedcheck.toml").write_text(
        'format = 1\nmodule = "M.tla"\nengines = ["z3"]\n'
        '[driver]\nclass = "counter:Mended"\nimplements = "fix"\nguarded = ["Add"]\n'
        '[designs.bug]\nconstants = { Most = "3" }\nviolates = ["Inv"]\n'
        '[designs.fix]\nconstants = { Most = "2" }\n'
    )
    (tmp_path / "counter.py").write_text(
        "class Mended:\n    most = 2\n    def __init__(self, _): self.n = 0\n"
        "    def add(self): self.n = min(self.n + 1, self.most)\n"
        "    def observe(self): return {'n': self.n}\nclass Regressed(Mended):\n    most = 3\n"
    )
    assert ask("check").status == 0
    regressed = ask("check", "--driver", "counter:Regressed")
    assert (regressed.status, regressed.results[0]["property"]) == (1, "Conformance")


@pytest.mark.parametrize("command", [["fuzz"], ["check", "--engine", "fuzz"]])
def test_a_driver_fails_if_each_run_that_fits_breaks_a_property_of_its_own(
    spec, ask, tmp_path, command
):
    body = """
        VARIABLES way, gone
        Init == way = 0 /\\ gone = FALSE
        Go == way' \\in {1, 2} /\\ gone' = TRUE
        Next == Go
        NotOne == way # 1
        NotTwo == way # 2
    """
    (tmp_path / "driver.py").write_text(
        "class Driver:\n"
        "    def __init__(self, constants): self.gone = False\n"
        "    def go(self): self.gone = True\n"
        "    def observe(self): return {'gone': self.gone}\n"
    )
    target = spec(body, "INIT Init NEXT Next INVARIANTS NotOne NotTwo")
    result = ask(*command, target, "--driver", "driver:Driver").only
    assert summary(result) in {("violated", "NotOne", 1), ("violated", "NotTwo", 1)}
