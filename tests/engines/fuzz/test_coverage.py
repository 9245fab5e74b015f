from support import edit

DEEP = """
    VARIABLE x
    Init == x = 0
    Up == x < 25 /\\ x' = x + 1
    Reset(n) == x' = IF x = 24 /\\ n = 9 THEN 1 ELSE IF x > 99 THEN 2 ELSE 0
    Never == x < 0 /\\ x' = 0
    Next == Up \\/ Never \\/ \\E n \\in 1..9 : Reset(n)
    Inv == TRUE
"""
DRIVER = """
class Driver:
    def __init__(self, constants): self.x = 0
    def up(self): self.x += 1
    def reset(self, n): self.x = int(self.x == 24 and n == 9)
    def never(self): pass
    def observe(self): return {"x": self.x}
"""


def test_a_run_is_steered_to_a_deep_branch_and_names_what_it_missed(ask, spec, tmp_path):
    (tmp_path / "deep.py").write_text(DRIVER)
    question = "fuzz", spec(DEEP), "--driver", "deep:Driver", "--examples", 1
    ran = ask(*question)
    coverage = ran.only["coverage"]
    assert coverage["actions"] == {"Up": True, "Never": False, "Reset": True}
    assert [*coverage["branches"].values()] == [True, True, False, True]
    assert "Never fired: Never. Branches not taken: M.tla:6." in ran.only["message"]
    assert (ran.status, ask(*question, "--require-actions").status) == (0, 1)


def test_each_seed_has_a_result_and_a_small_graph_is_covered(ask, starter):
    results = ask("fuzz", ".", "--seed", 4, "--seeds", 2, "--examples", 10).results[-2:]
    for seed, result in zip((4, 5), results, strict=True):
        assert f"(seed {seed}), or in test paths that take every step" in result["message"]
        assert result["coverage"]["reaches"] == {"Full": True}


def test_edges_that_the_driver_declines_are_not_called_covered(ask, starter):
    declines = "    def enabled(self, action):\n        return action != 'Finish'\n\n"
    edit(starter / "driver.py", "    def observe", declines + "    def observe")
    message = ask("fuzz", ".", "--examples", 10).results[-1]["message"]
    assert "take some of the steps" in message
    assert "Never fired: Finish" in message


def test_a_path_reaches_a_rare_value_in_a_graph_too_large_to_cover(ask, spec, tmp_path):
    body = """
        VARIABLES a, b, mode
        Init == a = 0 /\\ b = 0 /\\ mode = "usual"
        A == a < 12 /\\ a' = a + 1 /\\ UNCHANGED <<b, mode>>
        B == b < 12 /\\ b' = b + 1 /\\ UNCHANGED <<a, mode>>
        Mode(n) == CHOOSE m \\in {"rare", "usual"} : (m = "rare") = (<<a, b, n>> = <<11, 2, 7>>)
        Set(n) == mode' = Mode(n) /\\ UNCHANGED <<a, b>>
        Next == A \\/ B \\/ \\E n \\in 1..20 : Set(n)
        Inv == TRUE
    """
    (tmp_path / "rare.py").write_text(
        "class Driver:\n    def __init__(self, _): self.s = {'a': 0, 'b': 0, 'mode': 'usual'}\n"
        "    def a(self): self.s['a'] += 1\n    def b(self): self.s['b'] += 1\n"
        "    def set(self, n): pass\n    def observe(self): return self.s\n"
    )
    result = ask("fuzz", spec(body), "--driver", "rare:Driver", "--examples", 12).only
    assert (result["property"], result["steps"]) == ("Conformance", 14)
