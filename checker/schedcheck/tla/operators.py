"""These are the syntax tree's operators. Each engine matches on all, so mypy finds a gap."""

from enum import Enum


class Operator(Enum):
    """An `Op` applies one of these. One from a standard module has its TLA+ name as its value."""

    __hash__ = object.__hash__  # Enum's own hash is written in Python, and is slow.

    # Connectives, which may leave an argument unevaluated
    AND = "and"
    OR = "or"
    NOT = "not"
    IMPLIES = "implies"
    IFF = "iff"
    IF = "if"
    SQUARE = "square"

    # Temporal
    ALWAYS = "always"
    EVENTUALLY = "eventually"
    FAIR = "fair"

    # Tests
    EQ = "eq"
    IN = "in"
    SUBSETEQ = "subseteq"
    LT = "lt"
    GT = "gt"
    LE = "le"
    GE = "ge"

    # Integers
    ADD = "add"
    SUBTRACT = "subtract"
    MULTIPLY = "multiply"
    DIVIDE = "divide"
    MODULO = "modulo"
    POWER = "power"
    NEGATE = "negate"

    # Sets
    SET = "set"
    INTERVAL = "interval"
    UNION = "union"
    INTERSECTION = "intersection"
    DIFFERENCE = "difference"
    POWERSET = "powerset"
    BIG_UNION = "big_union"
    FUNCTION_SET = "function_set"
    RECORD_SET = "record_set"
    PRODUCT = "product"
    CARDINALITY = "Cardinality"
    IS_FINITE_SET = "IsFiniteSet"

    # Functions
    TUPLE = "tuple"
    RECORD = "record"
    APPLY = "apply"
    DOMAIN = "domain"
    MAPLET = "maplet"
    MERGE = "merge"

    # Sequences
    SEQ = "Seq"
    LEN = "Len"
    APPEND = "Append"
    HEAD = "Head"
    TAIL = "Tail"
    CONCATENATE = "concatenate"
    SUB_SEQ = "SubSeq"
    SELECT_SEQ = "SelectSeq"
    SORT_SEQ = "SortSeq"

    # The rest of TLC and Bags
    PERMUTATIONS = "Permutations"
    SUB_BAG = "SubBag"
    TO_STRING = "ToString"
    ASSERT = "Assert"
    PRINT = "Print"
    PRINT_T = "PrintT"
    TLC_EVAL = "TLCEval"

    LIBRARY = "library"  # Its argument names an operator of `backends.python.library`.

    # These depend on the run, and not only on their arguments.
    TLC_GET = "TLCGet"
    TLC_SET = "TLCSet"
    JAVA_TIME = "JavaTime"
    RANDOM_ELEMENT = "RandomElement"
    RANDOM_SUBSET = "RandomSubset"
    RANDOM_SET_OF_SUBSETS = "RandomSetOfSubsets"

    # These replace an expression that has no value, or that no engine supports.
    FAIL = "fail"
    UNSUPPORTED = "unsupported"


class Quantifier(Enum):
    """A `Bind` is one of these constructs, which bind names to the members of sets."""

    FORALL = "forall"
    EXISTS = "exists"
    CHOOSE = "choose"
    FILTER = "filter"
    MAP = "map"
    FUNCTION = "function"


# These operators evaluate every argument, and give a Boolean.
PREDICATES = frozenset(
    {
        Operator.EQ,
        Operator.IN,
        Operator.SUBSETEQ,
        Operator.LT,
        Operator.GT,
        Operator.LE,
        Operator.GE,
        Operator.IS_FINITE_SET,
        Operator.ASSERT,
        Operator.PRINT_T,
    }
)
