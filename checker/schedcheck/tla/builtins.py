"""These tables map SANY's names for TLA+'s own and standard operators to the syntax tree's."""

from typing import Final

from schedcheck.tla import sets
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.parsed import Symbol
from schedcheck.tla.values import FALSE, TRUE, LazySet, Value, function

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
    "=": Operator.EQ,
    "\\in": Operator.IN,
    "\\lnot": Operator.NOT,
    "\\equiv": Operator.IFF,
    "\\subseteq": Operator.SUBSETEQ,
    "\\union": Operator.UNION,
    "\\intersect": Operator.INTERSECTION,
    "\\": Operator.DIFFERENCE,
    "SUBSET": Operator.POWERSET,
    "UNION": Operator.BIG_UNION,
    "DOMAIN": Operator.DOMAIN,
    "$SetEnumerate": Operator.SET,
    "$Tuple": Operator.TUPLE,
    "$FcnApply": Operator.APPLY,
    "$RcdSelect": Operator.APPLY,
    "$SetOfFcns": Operator.FUNCTION_SET,
    "$CartesianProd": Operator.PRODUCT,
}
NEGATED: Final = {"/=": Operator.EQ, "\\notin": Operator.IN}
JUNCTIONS: Final = {
    "\\land": Operator.AND,
    "$ConjList": Operator.AND,
    "\\lor": Operator.OR,
    "$DisjList": Operator.OR,
}
RECORDS: Final = {"$RcdConstructor": Operator.RECORD, "$SetOfRcds": Operator.RECORD_SET}
BINDERS: Final = {
    "$BoundedForall": Quantifier.FORALL,
    "$BoundedExists": Quantifier.EXISTS,
    "$BoundedChoose": Quantifier.CHOOSE,
    "$SubsetOf": Quantifier.FILTER,
    "$SetOfAll": Quantifier.MAP,
    "$FcnConstructor": Quantifier.FUNCTION,
    "$NonRecursiveFcnSpec": Quantifier.FUNCTION,
    "$RecursiveFcnSpec": Quantifier.FUNCTION,
}
UNBOUNDED: Final = {
    "$UnboundedForall": "\\A",
    "$UnboundedExists": "\\E",
    "$UnboundedChoose": "CHOOSE",
}
UNSUPPORTED: Final = {"$TemporalExists": "\\EE", "$TemporalForall": "\\AA"}


def _same(names: str) -> dict[str, Operator]:
    return {name: Operator(name) for name in names.split()}


# TLC computes these in Java, and ignores the module's text. The rest of Bags runs as written.
_NATIVE: Final = {
    "Naturals": {
        "+": Operator.ADD,
        "-": Operator.SUBTRACT,
        "*": Operator.MULTIPLY,
        "^": Operator.POWER,
        "..": Operator.INTERVAL,
        "<": Operator.LT,
        ">": Operator.GT,
        "\\leq": Operator.LE,
        "\\geq": Operator.GE,
        "%": Operator.MODULO,
        "\\div": Operator.DIVIDE,
    },
    "Integers": {"-.": Operator.NEGATE},
    "FiniteSets": _same("Cardinality IsFiniteSet"),
    "Sequences": {
        **_same("Seq Len Append Head Tail SubSeq SelectSeq"),
        "\\o": Operator.CONCATENATE,
    },
    "Bags": _same("SubBag"),
    "Randomization": _same("RandomSubset RandomSetOfSubsets"),
    "TLC": {
        **_same("Print PrintT Assert JavaTime TLCGet TLCSet Permutations SortSeq"),
        **_same("RandomElement ToString TLCEval"),
        ":>": Operator.MAPLET,
        "@@": Operator.MERGE,
    },
}
_NATIVE_SETS: Final = {("Naturals", "Nat"), ("Integers", "Int"), ("TLC", "Any")}
_WRITTEN: Final = function({"exitValue": 0, "stdout": "", "stderr": ""})


def _all(names: str, meaning: Operator | Value) -> dict[str, Operator | Value]:
    return dict.fromkeys(names.split(), meaning)


# In any copy of these modules, the text of these operators is a placeholder for Java code. An
# operator that would write a file succeeds without writing, and its arguments are never computed.
_IN_JAVA: Final = {
    "Json": _all(
        "ToJson ToJsonArray ToJsonObject JsonDeserialize ndJsonDeserialize", Operator.LIBRARY
    )
    | _all("JsonSerialize ndJsonSerialize", TRUE),
    "CSV": _all("CSVRead CSVRecords", Operator.LIBRARY) | _all("CSVWrite CSVWriteRecord", TRUE),
    "IOUtils": _all("atoi IOEnv", Operator.LIBRARY)
    | {"IOSerialize": TRUE, "Serialize": _WRITTEN}
    | _all("Deserialize IODeserialize", Operator.UNSUPPORTED)
    | _all("IOExec IOEnvExec IOExecTemplate IOEnvExecTemplate", Operator.FAIL),
    "TLCExt": _all("TLCModelValue", Operator.LIBRARY)
    | _all(
        "AssertError TLCGetOrDefault Trace CounterExample ToTrace TLCDefer", Operator.UNSUPPORTED
    )
    | _all("PickSuccessor TLCFP TLCEvalDefinition", Operator.UNSUPPORTED),
    "SVG": _all("SVGElemToString NodeOfRingNetwork NodesOfDirectedMultiGraph", Operator.UNSUPPORTED)
    | _all("PointOnLine", Operator.UNSUPPORTED),
    "GraphViz": _all("DotDiGraph", Operator.UNSUPPORTED),
    "Statistics": _all("ChiSquare", Operator.UNSUPPORTED),
}
_OPAQUE_MODULES: Final = frozenset({"Reals", "Toolbox"})


def native_meaning(symbol: Symbol) -> Operator | Value | None:
    """Returns the operator or value that replaces a standard module's definition, if any does."""
    body = symbol.body
    while body is not None and body.op == "substitute":
        body = body.body
    if body is None:
        return None
    name = symbol.name.rpartition("!")[2]
    if body.module in _OPAQUE_MODULES:
        return Operator.UNSUPPORTED
    if body.module in _IN_JAVA:
        return _IN_JAVA[body.module].get(name)
    if (body.module, name) in _NATIVE_SETS:
        members: LazySet = CONSTANTS[name]
        return members
    return _NATIVE.get(body.module, {}).get(name)
