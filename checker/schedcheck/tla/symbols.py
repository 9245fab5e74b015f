"""This module gives ASCII spellings to TLA+'s Unicode symbols, and to the characters of strings."""

import re
from typing import Final

_PAIRS = r"""
    ≜ ==   ← <-   → ->   ↦ |->   ∷ ::   ⟨ <<   ⟩ >>   ⟩_ >>_
    ∀ \A   ∃ \E   ∀∀ \AA   ∃∃ \EE   ℕ Nat   ℤ Int   ℝ Real
    ∧ /\   ∨ \/   ¬ ~   ⇒ =>   ⇔ <=>   ≡ \equiv   □ []   ◇ <>   ↝ ~>   ⇸ -+->
    ≠ #   ≤ <=   ≥ >=   ≪ \ll   ≫ \gg   ≺ \prec   ⪯ \preceq   ≻ \succ   ⪰ \succeq
    ∈ \in   ∉ \notin   ∩ \cap   ∪ \cup   ⊎ \uplus   × \X   ‥ ..   … ...
    ⊂ \subset   ⊆ \subseteq   ⊃ \supset   ⊇ \supseteq   ⊓ \sqcap   ⊔ \sqcup
    ⊏ \sqsubset   ⊑ \sqsubseteq   ⊐ \sqsupset   ⊒ \sqsupseteq
    ⊕ \oplus   ⊖ \ominus   ⊙ \odot   ⊘ \oslash   ⊗ \otimes   ÷ \div
    ∘ \o   ⋅ \cdot   ● \bullet   ◯ \bigcirc   ⋆ \star   ≀ \wr   ⁺ ^+
    ≈ \approx   ≍ \asymp   ≅ \cong   ≐ \doteq   ∼ \sim   ≃ \simeq   ∝ \propto
    ⊢ |-   ⊣ -|   ⊨ |=   ⫤ =|   ≔ :=   ⩴ ::=   ‼ !!   ⁇ ??   ‖ ||
""".split()  # noqa: RUF001, SIM905
SPELLINGS: Final = dict(zip(_PAIRS[::2], _PAIRS[1::2], strict=True))
SYMBOL: Final = re.compile("|".join(sorted(SPELLINGS, key=len, reverse=True)))

# An escape is a valid name too, since TLC prints the string keys of a function without quotes.
_ESCAPE = re.compile(r"Schedcheck_u([0-9A-F]{6})")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


def escaped(text: str) -> str:
    """Returns the text with an escape in place of each character outside ASCII."""
    return _NOT_ASCII.sub(lambda found: f"Schedcheck_u{ord(found[0]):06X}", text)


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)


def respelt(code: str) -> str:
    """Returns the code with its symbols in ASCII, for reading its tokens. Columns are not kept."""
    return SYMBOL.sub(lambda found: f" {SPELLINGS[found[0]]} ", code)
