"""The names that the syntax tree gives to TLA+'s own operators and the standard modules'."""

from typing import Final

from schedcheck.tla import sets
from schedcheck.tla.parsed import Symbol
from schedcheck.tla.values import FALSE, TRUE, Value

CONSTANTS: Final[dict[str, Value]] = {
    "TRUE": TRUE,
    "FALSE": FALSE,
    "BOOLEAN": frozenset({FALSE, TRUE}),
    "STRING": sets.STRING,
    "Nat": sets.NAT,
    "Int": sets.INT,
    "Any": sets.ANY,
}

OPERATORS: Final = {
    "=": "eq",
    "\\in": "in",
    "\\lnot": "not",
    "\\equiv": "iff",
    "\\subseteq": "subseteq",
    "\\union": "union",
    "\\intersect": "intersection",
    "\\": "difference",
    "SUBSET": "powerset",
    "UNION": "big_union",
    "DOMAIN": "domain",
    "$SetEnumerate": "set",
    "$Tuple": "tuple",
    "$FcnApply": "apply",
    "$RcdSelect": "apply",
    "$SetOfFcns": "function_set",
    "$CartesianProd": "product",
}
NEGATED: Final = {"/=": "eq", "\\notin": "in"}
JUNCTIONS: Final = {"\\land": "and", "$ConjList": "and", "\\lor": "or", "$DisjList": "or"}
RECORDS: Final = {"$RcdConstructor": "record", "$SetOfRcds": "record_set"}
BINDERS: Final = {
    "$BoundedForall": "forall",
    "$BoundedExists": "exists",
    "$BoundedChoose": "choose",
    "$SubsetOf": "filter",
    "$SetOfAll": "map",
    "$FcnConstructor": "function",
    "$NonRecursiveFcnSpec": "function",
    "$RecursiveFcnSpec": "function",
}
UNBOUNDED: Final = {
    "$UnboundedForall": "\\A",
    "$UnboundedExists": "\\E",
    "$UnboundedChoose": "CHOOSE",
}
UNSUPPORTED: Final = {"$TemporalExists": "\\EE", "$TemporalForall": "\\AA"}


def _same(names: str) -> dict[str, str]:
    return {name: name for name in names.split()}


# What TLC computes in Java in place of the module's text. The rest of Bags runs as written.
_NATIVE: Final = {
    "Naturals": {
        **_same("Nat"),
        "+": "add",
        "-": "subtract",
        "*": "multiply",
        "^": "power",
        "..": "interval",
        "<": "lt",
        ">": "gt",
        "\\leq": "le",
        "\\geq": "ge",
        "%": "modulo",
        "\\div": "divide",
    },
    "Integers": {**_same("Int"), "-.": "negate"},
    "FiniteSets": _same("Cardinality IsFiniteSet"),
    "Sequences": {**_same("Seq Len Append Head Tail SubSeq SelectSeq"), "\\o": "concatenate"},
    "Bags": _same("SubBag"),
    "Randomization": _same("RandomSubset RandomSetOfSubsets"),
    "TLC": {
        **_same("Print PrintT Assert JavaTime TLCGet TLCSet Permutations SortSeq"),
        **_same("RandomElement Any ToString TLCEval"),
        ":>": "maplet",
        "@@": "merge",
    },
}
# Their text is a placeholder for Java code, so running it would give wrong answers.
_OPAQUE_MODULES: Final = frozenset({"Reals", "Json", "IOUtils", "CSV", "TLCExt", "Toolbox"})
_FAITHFUL: Final = frozenset({"AssertEq", "TLCNoOp", "TLCCache"})


def native_name(symbol: Symbol) -> str | None:
    """The operator that stands for a standard module's definition, or `unsupported`."""
    body = symbol.body
    while body is not None and body.op == "substitute":
        body = body.body
    if body is None:
        return None
    name = symbol.name.rpartition("!")[2]
    if body.module in _OPAQUE_MODULES and name not in _FAITHFUL:
        return "unsupported"
    return _NATIVE.get(body.module, {}).get(name)
