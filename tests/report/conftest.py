import pytest

import support

HOSTILE = "</script><img src=x onerror=document.title=1> | ]]> @me; end %%\\f"


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """The output folder of a failed run, in which every text that can be is markup."""
    folder = tmp_path_factory.mktemp("hostile")
    body = f"""
        VARIABLES x, text
        Init == x = 0 /\\ text = ""
        Say(s) == x < 2 /\\ x' = x + 1 /\\ text' = s
        Next == Say("{HOSTILE}")
        Inv == x < 2 \\/ text # "{HOSTILE}"
        Picture == [label |-> text]
    """
    support.write_spec(folder, body)
    (folder / "schedcheck.toml").write_text(
        'format = 1\nmodule = "M.tla"\npicture = "Picture"\n'
        'actions.Say = { actor = "{s}", says = "`\\u001b[2J\\n# {s}" }\n'
    )
    env = support.with_path(GITHUB_STEP_SUMMARY=str(folder / "summary.md"))
    ran = support.run(folder, "check", "--engine", "z3", env=env)
    assert ran.status == 1
    assert "\x1b" not in ran.out
    return folder / ".schedcheck"


@pytest.fixture(scope="session")
def long(tmp_path_factory):
    """The same, of a counterexample with 1,000 steps."""
    folder = tmp_path_factory.mktemp("long")
    body = """
        VARIABLES x, row
        Init == x = 0 /\\ row = {}
        Step(p) == p = x % 3 /\\ x' = x + 1 /\\ row' = {100 * x + i : i \\in 1..20}
        Next == \\E p \\in 0..2 : Step(p)
        Inv == x < 1000
    """
    assert support.run(folder, "check", support.write_spec(folder, body)).status == 1
    return folder / ".schedcheck"
