"""Bad input gets its file, line and cause, and exit status 2."""

import pytest

GOOD = "VARIABLE x\nInit == x = 0\nNext == x' = 1 - x\nInv == x < 2"
CONFIG = "INIT Init\nNEXT Next\nINVARIANT Inv"
MANIFEST = 'format = 1\nmodule = "M.tla"\n'


@pytest.mark.parametrize(
    ("body", "config", "said"),
    [
        (GOOD.replace("1 - x", "(1 - x"), CONFIG, ["M.tla:6", "syntax error"]),
        (GOOD.replace("1 - x", "y"), CONFIG, ["M.tla:5", "y"]),
        (GOOD + "\nINSTANCE Nowhere", CONFIG, ["M.tla:7", "Nowhere", "--lib"]),
        ("CONSTANT Size\n" + GOOD, CONFIG, ["M.tla:3", "Size has no value"]),
        ("ASSUME 1 > 2\n" + GOOD, CONFIG, ["M.tla:3", "ASSUME"]),
        (GOOD.replace("x' = 1 - x", "TRUE"), CONFIG, ["M.tla:5", "gives x no value"]),
        (GOOD.replace("1 - x", 'x + "a"'), CONFIG, ["M.tla:5", "expected an integer"]),
        (GOOD, CONFIG.replace("Inv", "Inw"), ["M.cfg:3", "Did you mean Inv?"]),
        (GOOD, CONFIG.replace("INVARIANT", "INVARIENT"), ["M.cfg:3", "Did you mean INVARIANT?"]),
        (GOOD, "", ["M.cfg:1", "SPECIFICATION"]),
    ],
)
@pytest.mark.parametrize("command", ["check", "search"])
def test_specs(cli, spec, command, body, config, said):
    ran = cli(command, spec(body, config).name)
    assert ran.status == 2
    assert all(words in ran.err for words in said), ran.err
    assert "java." not in ran.err


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("\u201ca\u201d", "the character U+201C LEFT DOUBLE QUOTATION MARK is not expected here"),
        ("\u00a00", "the character U+00A0 NO-BREAK SPACE is not expected here"),
        ("0\x1b", "the character U+001B is not expected here"),
        ("0 \U0001f600", "an emoji"),
        ('"abc', "a string is not closed on its line"),
        ('"a\\q"', '`"a\\q` is not expected here'),
        ("1 ? 2", "`?` is not expected here"),
    ],
)
def test_a_stray_character_is_named(cli, spec, value, cause):
    ran = cli("check", spec(GOOD.replace("x = 0", f"x = {value}"), CONFIG).name)
    assert ran.status == 2
    assert f"M.tla:4: syntax error: {cause}" in ran.err


@pytest.mark.parametrize(
    ("manifest", "said"),
    [
        (MANIFEST + "depth = ", "schedcheck.toml:3: not valid TOML"),
        (MANIFEST + "dept = 3", "schedcheck.toml:3: unknown key dept. Did you mean depth?"),
        (MANIFEST + 'depth = "3"', "schedcheck.toml:3: depth"),
        ("format = 1", "the key module is missing"),
        (MANIFEST.replace("1", "2"), "schedcheck.toml:1: format"),
        (MANIFEST.replace("M.", "N."), "schedcheck.toml:2: there is no file"),
        (MANIFEST + '[designs.a]\nviolates = ["Inw"]', "schedcheck.toml:4: Inw is not defined"),
        (MANIFEST + '[sizes.a]\nconstants = { N = "1" }', "schedcheck.toml:4: N is not a constant"),
        (MANIFEST + '[designs.a]\nreaches = ["x +"]', "schedcheck.toml:4: syntax error"),
    ],
)
def test_manifests(cli, spec, tmp_path, manifest, said):
    spec(GOOD)
    (tmp_path / "schedcheck.toml").write_text(manifest)
    ran = cli("check")
    assert ran.status == 2
    assert said in ran.err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["check"], "no schedcheck.toml"),
        (["check", "pim"], "Did you mean pin?"),
        (["check", "pin", "--design", "snapshop"], "Did you mean snapshot?"),
        (["check", "pin", "--size", "huge"], "It has small, incident, exhaustive, large"),
        (["check", "pin", "--jar", "none.jar"], "none.jar: cannot be read"),
        (["check", "pin", "--const", "Slots"], "NAME=VALUE"),
        (["replay", "pin", "none.json"], "none.json: cannot be read"),
    ],
)
def test_options(cli, arguments, said):
    ran = cli(*arguments)
    assert ran.status == 2
    assert said in ran.err
