"""States with too many steps to list."""

import pytest

from support import summary

POOL = """
    VARIABLES up, turns
    Nodes == 1..40
    Init == up = {} /\\ turns = 0
    Join(some) == turns < 4 /\\ some \\cap up = {} /\\ up' = up \\cup some /\\ turns' = turns + 1
    Leave(some) == turns < 4 /\\ some \\subseteq up /\\ up' = up \\ some /\\ turns' = turns + 1
    Again == turns = 4 /\\ turns' = 0 /\\ UNCHANGED up
    Next == Again \\/ \\E some \\in (SUBSET Nodes) \\ {{}} : Join(some) \\/ Leave(some)
    Inv == up \\subseteq Nodes
"""
DRIVER = """
class Driver:
    def __init__(self, constants): self.up, self.turns = set(), 0
    def join(self, some):
        if self.turns < 4 and not some & self.up:
            self.up, self.turns = self.up | some, self.turns + 1
    def leave(self, some):
        if self.turns < 4 and some <= self.up: self.up, self.turns = self.up - some, self.turns + 1
    def again(self): self.turns = 0
    def observe(self): return {"up": self.up, "turns": self.turns}
"""
# One of 20,000 choices is enabled, which is more than a draw tries.
NEEDLE = """
    VARIABLE x
    Init == x = 0
    Hit(n) == n = 12345 /\\ x < LAST /\\ x' = x + 1
    Next == \\E n \\in 1..20000 : Hit(n)
    Inv == TRUE
"""
NEEDLE_DRIVER = """
class Driver:
    def __init__(self, constants): self.x = 0
    def hit(self, n): self.x += n == 12345
    def observe(self): return {"x": self.x}
"""


@pytest.fixture
def fuzz(ask, spec, tmp_path):
    def run(body=POOL, driver=DRIVER, guarded='"Join", "Leave"', examples=10):
        spec(body)
        (tmp_path / "code_.py").write_text(driver)
        settings = f'class = "code_:Driver"\nguarded = [{guarded}]'
        (tmp_path / "schedcheck.toml").write_text(
            f'format = 1\nmodule = "M.tla"\n[driver]\n{settings}'
        )
        return ask("check", "--engine", "fuzz", "--examples", examples).only

    return run


def test_code_that_conforms_takes_every_action(fuzz):
    result = fuzz()
    assert result["verdict"] == "bounded" and all(result["coverage"]["actions"].values())


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("self.up - some", "self.up - {min(some)}", "does not allow"),
        (" and some <= self.up", "", "forbids Leave"),
    ],
    ids=["state", "guard"],
)
def test_a_fault_is_found_and_its_trace_replays(fuzz, ask, old, new, said):
    result = fuzz(driver=DRIVER.replace(old, new))
    assert result["property"] == "Conformance" and said in result["message"]
    assert summary(ask("replay", ".", result["trace"]).only) == summary(result)


def test_a_property_is_broken(fuzz):
    result = fuzz(POOL.replace("up \\subseteq Nodes", "Cardinality(up) < 20"))
    assert (result["property"], result["confirmed_by"]) == ("Inv", ["evaluator", "driver"])


def test_a_missing_method_is_found(fuzz):
    result = fuzz(driver=DRIVER.replace("def leave", "def other"), guarded="")
    assert "action Leave can happen" in result["message"]


@pytest.mark.parametrize(("last", "broken"), [("99", None), ("0", "Deadlock")])
def test_only_a_state_with_no_step_is_a_deadlock(fuzz, last, broken):
    result = fuzz(NEEDLE.replace("LAST", last), NEEDLE_DRIVER, '"Hit"', examples=1)
    assert (result["property"], result["verdict"]) == (broken, "violated" if broken else "bounded")
