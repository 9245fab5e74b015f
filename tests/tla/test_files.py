import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from schedcheck.tla.config import KEYWORDS, parse_config
from schedcheck.tla.errors import InputError
from schedcheck.tla.literals import Reader
from schedcheck.tla.printing import show
from schedcheck.tla.values import FALSE, TRUE, ModelValue, function
from support import summary

VALUES = st.recursive(
    st.integers(-99, 99)
    | st.text('ab "\\\n', max_size=3)
    | st.sampled_from([TRUE, FALSE, ModelValue("n1")]),
    lambda inner: (
        st.frozensets(inner, max_size=3)
        | st.lists(inner, max_size=3).map(tuple)
        | st.dictionaries(inner, inner, max_size=3).map(function)
    ),
    max_leaves=10,
)
SYMBOLS = [*'x={},[]1"\n', "<-", "-1", '"a"', "(*", "*)", "\\*"]
quick = settings(max_examples=200, deadline=None, database=None)


@seed(0)
@quick
@given(VALUES)
def test_a_printed_value_reads_back(value):
    assert Reader(show(value), "test").value() == value


@seed(0)
@quick
@given(st.lists(st.sampled_from([*sorted(KEYWORDS), *SYMBOLS])))
def test_any_cfg_text_is_read_or_refused_with_its_line(tokens):
    try:
        config = parse_config(" ".join(tokens), "M.cfg")
    except InputError as error:
        assert error.at.line >= 1
    else:
        assert parse_config(config.render(), "M.cfg").render() == config.render()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them(spec, ask, tmp_path, encoding):
    spec("\\* café\nVARIABLE x\nInit == x = 0\nNext == x' = x + 1\nInv == x < 2")
    (tmp_path / "schedcheck.toml").write_text('# café\nformat = 1\n\nmodule = "M.tla"\n')
    folder = tmp_path / "my specs"
    folder.mkdir()
    for name in ("M.tla", "M.cfg", "schedcheck.toml"):
        text = (tmp_path / name).read_text().replace("\n", "\r\n")
        (folder / name).write_bytes(text.encode(encoding))
    results = ask("check", folder.name).results
    assert [summary(result) for result in results] == 2 * [("violated", "Inv", 2)]
    assert "M.tla:7" in results[0]["message"]
