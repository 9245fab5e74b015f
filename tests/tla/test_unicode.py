"""Unicode symbols, and strings in any script, with the embedded jar."""

# ruff: noqa: RUF001

import json
import os

import pytest

from schedcheck.tla.symbols import SPELLINGS
from support import checks, edit, summary

QUEUE = """
    CONSTANT Cities
    VARIABLES x, log  \\* 記録 😀
    Init ≜ x = 0 ∧ log = ⟨⟩
    Go(c) ≜ ∧ x∈0‥2 ∧ c ≠ "東京" ⇒ c ∉ {"а"}
            ∧ ∨ x ≤ 0 ∧ x ∈ ℕ
              ∨ ¬(x ≥ 3)
            ∧ x' = x + 1
            ∧ log' = log ∘ ⟨[k ∈ {"ключ дня"} ↦ c]⟩
    Next ≜ ∃ c ∈ Cities : Go(c)
    Spec ≜ Init ∧ □[Next]_⟨x, log⟩ ∧ WF_⟨x, log⟩(Next)
    Moves ≜ ◇⟨Next⟩_x ∧ (x = 0 ↝ x = 3)
    Inv ≜ ∀ i ∈ 1‥Len(log) : i = 2 ⇒ log[i]["ключ дня"] ≠ "😀"
"""
CONFIG = 'CONSTANT Cities = {"東京", "😀"} SPECIFICATION Spec CHECK_DEADLOCK FALSE '
ENGINES = [("check",), ("check", "--engine", "tlc"), ("search",), ("prove",), ("simulate",)]


@pytest.mark.parametrize("command", ENGINES, ids=" ".join)
def test_every_engine_finds_the_same_run(ask, spec, tmp_path, command):
    result = ask(*command, spec(QUEUE, CONFIG + "INVARIANT Inv")).only
    assert summary(result) == ("violated", "Inv", 2)
    last = json.loads((tmp_path / result["trace"]).read_text())["states"][-1]
    assert "😀" in json.dumps(last, ensure_ascii=False)


def test_tlc_tells_apart_strings_whose_low_bytes_agree(ask, spec):
    options = "--engine", "tlc", "--const", 'Cities={"ā"} ∪ {"ȁ"}', "--invariant", "x ∈ ℕ"
    result = ask("check", spec(QUEUE, CONFIG), *options).only
    assert (result["verdict"], result["distinct_states"]) == ("holds", 15)
    assert result["engine"] == "tlc"


def test_temporal_symbols(ask, spec):
    assert ask("check", spec(QUEUE, CONFIG + "PROPERTY Moves")).only["verdict"] == "holds"


@pytest.mark.parametrize(
    ("length", "verdict"), [("= 2", "unknown"), ('> 2 \\/ x # "東京"', "violated")]
)
def test_tlc_is_not_believed_about_the_length_of_an_escaped_string(ask, spec, length, verdict):
    body = f"""
        VARIABLE x
        Init == x = "ab"
        Next == x' \\in {{"cd", "東京"}}
        Inv == Len(x) {length}
    """
    assert ask("check", spec(body), "--engine", "tlc").only["verdict"] == verdict


def test_bullets_keep_their_lists(ask, spec):
    """One column decides whether `OR TRUE` belongs to the last item or follows the list."""
    lines = ["ℕ ≜ 0‥3", "ASSUME 4 ∉ ℕ"]
    for start in ("ASSUME ", 'ASSUME "東京" ∈ {"東京"} ⇒', "ASSUME\t⟨⟩≠⟨1⟩ ⇒\t"):
        for bullet in ("∧", "/\\"):
            for offset, value in [(1, "FALSE"), (-1, "TRUE")]:
                margin = len(f"{start}(".expandtabs())
                lines += [f"{start}(∧ FALSE", " " * margin + f"{bullet} TRUE"]
                lines += [" " * (margin + offset) + "∨ TRUE", " " * (margin - 1) + f") = {value}"]
    result = ask("check", spec("\n".join(lines), "")).only
    assert result["verdict"] == "holds", result["message"]


def test_every_definable_symbol_is_its_ascii_twin(ask, tmp_path):
    symbols = "≪≫≺⪯≻⪰⊎…⊂⊃⊇⊓⊔⊏⊑⊐⊒⊕⊖⊙⊘⊗÷∘●◯⋆≀≈≍≅≐∼≃∝⊢⊣⊨⫤≔⩴‼⁇‖‥≤≥"
    lines = [f"a{s}b ≜ {n}\nASSUME (0 {SPELLINGS[s]} 0) = {n}" for n, s in enumerate(symbols)]
    lines += ["a⁺ ≜ 1\nASSUME 0^+ = 1", "ASSUME ⟨1, 2⟩ ∈ {1} × ({2} ∩ {2}) ⇔ TRUE"]
    (tmp_path / "M.tla").write_text("\n".join(["---- MODULE M ----", *lines, "===="]))
    (tmp_path / "M.cfg").write_text("")
    assert ask("check", "M.tla").only["verdict"] == "holds"


def test_places_and_excerpts_are_the_user_s(spec):
    (check,) = checks(spec(QUEUE, CONFIG + "INVARIANT Inv"))
    at = check.properties[0].always[0].body.body.at
    assert (at.line, at.column) == (14, 26)
    assert check.setup.parsed.sources.quote(at) == 'i = 2 ⇒ log[i]["ключ дня"] ≠ "😀"'


def test_a_syntax_error_keeps_its_line_and_column(cli, spec):
    ran = cli("check", spec('Inv ≜ "東京" ∈ ⟨1⟩ ∧ )').name)
    assert "M.tla:3: syntax error" in ran.err
    assert "column 20" in ran.err


def test_a_terminal_that_lacks_the_characters_gets_escapes(cli, spec):
    path = spec(QUEUE, CONFIG + "INVARIANT Inv")
    ran = cli("check", path, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert ran.status == 1
    assert "\\U0001f600" in ran.out


ALGORITHM = """
    (* --algorithm Trip { \\* 旅
      variables at = "東京", n = 0;
      { go: while (n ∈ 0‥1) { await at ≠ "" ∧ ∨ n ≥ 0
                                              ∨ FALSE;
                              at ≔ "大阪"; n ≔ n + 1 } }
    } *)
    Inv ≜ at = "大阪" ⇒ n ≤ 1
"""


@pytest.mark.parametrize("engine", ["explore", "tlc"])
def test_pluscal_is_translated(ask, spec, engine):
    path = spec(ALGORITHM, "SPECIFICATION Spec INVARIANT Inv")
    assert summary(ask("check", path, "--engine", engine).only) == ("violated", "Inv", 2)


def test_a_translation_in_unicode_is_compared_with_its_algorithm(ask, spec):
    path = spec(ALGORITHM, "SPECIFICATION Spec INVARIANT Inv")
    text = checks(path)[0].setup.parsed.sources.modules["M"].text
    for symbol in "≠∈":
        text = text.replace(f" {SPELLINGS[symbol]} ", f" {symbol.ljust(len(SPELLINGS[symbol]))} ")
    path.write_text(text.replace(" == ", " ≜  "))
    assert ask("check", path).only["verdict"] == "violated"
    edit(path, 'at ≔ "大阪"', 'at ≔ "京都"')
    assert "is not what the PlusCal algorithm translates to" in ask("check", path).only["message"]
