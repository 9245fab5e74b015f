"""A mistake in a manifest is named with its line, its whole key, and what was expected."""

import pytest

from schedcheck.plan.manifest import Manifest
from schedcheck.tla.errors import InputError

HEAD = 'format = 1\nmodule = "M.tla"\n'


def load(folder, text):
    (folder / "schedcheck.toml").write_text(HEAD + text)
    return Manifest.load(folder / "schedcheck.toml")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("depth = true", ":3: depth: expected an integer of at least 0, but it is True"),
        ("engines = []", ":3: engines: expected a list that is not empty"),
        ('engines = ["smt"]', "expected 'explore' or 'tlc' or 'z3' or 'fuzz', but it is 'smt'"),
        ("designs = 3", ":3: designs: expected a table, but it is 3"),
        ('[designs.a]\nviolates = "Inv"', ":4: designs.a.violates: expected a list"),
        ("[designs.a.sizes.b]\ndepth = -1", ":4: designs.a.sizes.b.depth: expected an integer"),
        ("[sizes.a]\nconstants.N = 1.5", ":4: sizes.a.constants.N: expected a string, an integer"),
        ("[driver]\ntimeout = 0", ":4: driver.timeout: expected a number greater than 0"),
        ('[driver]\nclas = "a:B"', ":4: unknown key driver.clas. Did you mean class?"),
        ("[[survivors]]\nchanges = []", ":3: the key survivors.why is missing"),
    ],
)
def test_a_mistake(tmp_path, text, said):
    with pytest.raises(InputError) as raised:
        load(tmp_path, text)
    assert said in str(raised.value)


def test_a_constant_may_be_an_integer_or_a_boolean(tmp_path):
    manifest = load(tmp_path, '[sizes.a]\nconstants = { N = 3, On = true, S = "{a}" }')
    assert manifest.sizes["a"].constants == {"N": "3", "On": "TRUE", "S": "{a}"}
