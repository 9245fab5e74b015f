"""What a log says outside the documented keys, or says twice, is not dropped in silence."""

import pytest

QUOTA = """
CONSTANTS Limit, Jobs
VARIABLES used, up
Init == used = 0 /\\ up = {"a", "b"}
Admit(j) == used < Limit /\\ j = used + 1 /\\ used' = j /\\ UNCHANGED up
Die(node) == up' = up \\ {node} /\\ UNCHANGED used
Next == (\\E j \\in Jobs : Admit(j)) \\/ \\E node \\in up : Die(node)
"""
DIES = '{"action": "Die", "node": "a"}'


@pytest.fixture
def validate(spec, ask, tmp_path):
    def run(log, *more):
        path = spec(QUOTA, "CONSTANTS Limit = 2 Jobs = {1, 2, 3} INIT Init NEXT Next")
        (tmp_path / "run.jsonl").write_text(log)
        return ask("validate", path, "run.jsonl", *more).only

    return run


@pytest.mark.parametrize(
    ("log", "verdict", "said"),
    [
        ('{"action": "Admit", "j": 1}', "holds", 'outside "args": "j"'),
        ('{"action": "Admit", "j": 3}', "violated", "does not allow Admit(3)"),
        ('{"action": "Admit", "j": 1}\n{"action": "Admit", "j": 99}', "violated", "Admit(99)"),
        (f"{DIES}\n{DIES}", "violated", 'does not allow Die("a")'),
        ('{"action": "Admit", "state": {"used": 7}, "state": {}}', "error", '"state" twice'),
        ('{"action": "Admit", "state": {"used": 7, "used": 1}}', "error", '"state.used" twice'),
        ('{"action": "Admit", "j": 3, "j": 1}', "error", 'run.jsonl:1: this line has the key "j"'),
        ('{"action": "Admit", "action": "Admit"}', "holds", "all of its 1 step"),
        ('{"args": [3], "state": {"used": 1}}', "error", '"args" needs an "action"'),
        ('{"action": "Admit", "constants": {"Limit": "0"}}', "error", "the log has Limit = 0"),
        ('{"action": "Admit"}\n{"constants": {"Jobs": [1]}}', "error", "run.jsonl:2: the log has"),
        ('{"action": "Admit", "constants": {"Limit": 2, "Jobs": "1..3", "z": 1}}', "holds", ""),
        ('{"action": "Admit", "args": [1], "j": 1, "ts": 3, "ctx": {"pid": 4}}', "holds", ""),
    ],
)
def test_a_claim_is_checked_or_refused(validate, log, verdict, said):
    result = validate(log)
    assert (result["verdict"], result["warnings"]) == (verdict, [])
    assert said in result["message"]


@pytest.mark.parametrize(
    ("log", "said"),
    [
        ('{"action": "Admit", "after": {"used": 7, "ts": 3}}', "It has the variable used"),
        ('{"action": "Admit", "data": [{"job": {"j": 3}}]}', "It has the parameter j"),
        ('{"action": "Admit", "args": [1], "j": 3}', "gives Admit another j"),
        ('{"action": "Admit", "used": 7, "state": {"used": 1}}', 'goes under "state"'),
        ('{"action": "Admit"}\n{"event": {"action": "Admit"}}', "goes at the top of the line"),
        ('{"action": "Admit", "Limit": 0}', "The constant of that name has another value"),
        ('{"action": "Admit", "ctx": {"ts": 1, "ts": 2}}', '"ctx.ts" twice'),
        ('{"action": "Die", "node": "the-logger"}', "Die takes no such node"),
        ('{"action": "Admit", "j": 1700000000}', "Admit takes no such j"),
    ],
)
def test_a_key_that_may_be_the_log_s_own_gets_a_warning(validate, log, said):
    result = validate(log)
    assert (result["verdict"], len(result["warnings"])) == ("holds", 1)
    assert said in result["warnings"][0]


def test_const_overrides_what_a_log_says(validate):
    log = '{"action": "Admit", "constants": {"Limit": 0}}'
    assert validate(log, "--const", "Limit=1")["verdict"] == "holds"
