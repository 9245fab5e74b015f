"""These tables give each operator symbol its name and its range of precedence, as SANY has them."""

from typing import Final, NamedTuple


class OperatorSymbol(NamedTuple):
    """One operator binds more tightly than another only if its whole range is higher."""

    name: str  # Its synonyms share this name.
    low: int
    high: int
    is_left_associative: bool


def _table(rows: str) -> dict[str, OperatorSymbol]:
    """Each row has a range, an associativity and symbols. Commas join a name to its synonyms."""
    table = {}
    for row in rows.strip().splitlines():
        low, high, associativity, *symbols = row.split()
        for synonyms in symbols:
            spellings = synonyms.split(",")
            symbol = OperatorSymbol(spellings[0], int(low), int(high), associativity == "left")
            table.update(dict.fromkeys(spellings, symbol))
    return table


PREFIX: Final = _table(r"""
    4   4   none  \lnot,\neg,~
    4   15  none  [] <> ENABLED UNCHANGED
    10  13  none  SUBSET UNION DOMAIN
    12  12  none  -.,-
""")
INFIX: Final = _table(r"""
    1   1   none  =>
    2   2   none  \equiv,<=> ~> -+->
    3   3   left  \land,/\ \lor,\/
    5   5   none  = /=,# < > \leq,<=,=< \geq,>= \in \notin \subset \subseteq \supset \supseteq
    5   5   none  \sqsubset \sqsubseteq \sqsupset \sqsupseteq \prec \preceq \succ \succeq \ll \gg
    5   5   none  \approx \asymp \cong \doteq \propto \sim \simeq |- |= -| =| := ::=
    5   14  left  \cdot
    6   6   left  @@
    7   7   none  :> <:
    8   8   none  \
    8   8   left  \intersect,\cap \union,\cup
    9   9   none  .. ...
    9   13  left  $ $$ ?? ## \uplus \sqcap \sqcup
    9   13  none  !!
    9   14  none  \wr
    10  10  left  + ++ \oplus,(+)
    10  11  left  | || %%
    10  11  none  %
    10  13  left  \times,\X
    11  11  left  - -- \ominus,(-)
    13  13  left  * ** & && \o,\circ \odot,(.) \otimes,(\X) \star \bigcirc \bullet
    13  13  none  / // \div \oslash,(/)
    14  14  none  ^ ^^
""")
POSTFIX: Final = _table("15 15 none ' ^+ ^* ^#")
# An operator that stands alone, as an argument does, is the infix one if it could be either.
ANY_FIXITY: Final = PREFIX | POSTFIX | INFIX
