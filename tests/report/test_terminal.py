from collections import Counter

from support import edit, run


def test_each_thing_is_said_once_with_short_paths(starter, tmp_path_factory):
    (starter / "schedcheck.toml").write_text(
        'format = 1\nmodule = "Quota.tla"\n[designs.careless]\nabout = "It trusts a pick."\n'
        'constants = { Rechecks = "FALSE" }\nviolates = ["WithinQuota"]\nreaches = ["Full"]\n'
    )
    ran = run(tmp_path_factory.mktemp("elsewhere"), "check", starter, "--engine", "explore")
    assert f" at {starter.name}/Quota.tla:36" in ran.out
    assert str(starter) not in ran.out + ran.err
    assert "violated in 6 steps" in ran.out.splitlines()[1]
    sentences = Counter(line for line in ran.out.splitlines() if line.endswith("."))
    assert sentences["It trusts a pick."] == 1
    assert ran.out.count("picked = {}") == ran.out.count("Found by") == 1


def test_one_warning_is_told_once_for_all_its_lines(spec, cli):
    body = (
        "VARIABLE x\nInit == x = 0\nNext == x' = x\nInv == (x = 1 => x < 0)\n  /\\ (x = 2 => x < 0)"
    )
    (warning,) = (line for line in cli("check", spec(body)).err.splitlines() if "warning" in line)
    assert warning.startswith("warning: M.tla:6, 7: in Inv")


def test_a_gate_prints_a_line_for_each_model(starter, cli, spec):
    other = spec("VARIABLE x\nInit == x = 0\nNext == x' = x\nInv == x = 0")
    ran = cli("check", ".", other, "--engine", "explore")
    mine, bare, _, tally = ran.out.splitlines()
    assert mine.split()[:2] == [starter.name, "ok"] and bare.split()[:2] == ["M", "ok"]
    assert "of 2 designs: 2 passed, 1 violated as expected" in mine and "all as expected" in tally


def test_a_gate_prints_in_full_only_what_was_not_expected(starter, cli):
    edit(starter / "schedcheck.toml", 'violates = ["WithinQuota"]', "")
    ran = cli("check", "--engine", "explore")
    assert ran.status == 1 and ran.out.split()[1] == "FAIL"
    assert "WithinQuota is violated in 6 steps" in ran.out and ran.out.count("Found by") == 1
    assert "Full" not in ran.out


def test_a_gate_says_what_bounds_an_exhaustive_search(starter, cli):
    edit(starter / "Quota.cfg", "INVARIANT", "CONSTRAINT WithinQuota\nINVARIANT")
    assert "within CONSTRAINT WithinQuota" in cli("check", "--engine", "explore").out
