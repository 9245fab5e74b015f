"""Expressions that are typed after the spec was parsed, and their values."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from schedcheck.plan.checks import Setup
from schedcheck.plan.expressions import module_head, with_model_values, with_module
from schedcheck.records import replace
from schedcheck.tla.config import Name
from schedcheck.tla.errors import CheckerError, InputError, Location, suggestion
from schedcheck.tla.parse import parse
from schedcheck.tla.sources import Module
from schedcheck.tla.tree import CURRENT, NEXT, RUN, TEMPORAL, Node
from schedcheck.tla.values import State, Value

_FILE, _MODULE, _NAME = "<expression>", "SchedcheckTyped", "Schedcheck_typed"
_FIRST_LINE = 2  # The typed text starts on this line of its module.
_START = Location(_FILE, _FIRST_LINE, 1)


class Formula(NamedTuple):
    """A typed expression, with the setup whose spec defines it."""

    setup: Setup
    node: Node

    @property
    def needs_a_state(self) -> bool:
        return bool(self.node.reads & (CURRENT | NEXT | RUN))

    def value(self, state: State = (), after: State | None = None, level: int = 0) -> Value:
        if self.node.reads & TEMPORAL:
            raise InputError("a temporal formula has no value in one state", _START)
        if self.node.reads & NEXT and after is None:
            cause = "it has primes, and no step follows this state."
            raise InputError(f"{cause} ENABLED asks whether an action can be taken.", _START)
        with self.setup.evaluator.at_level(level):
            return self.setup.evaluator.value(self.node, state, after or ())


class Formulas:
    """Parses typed expressions in the scope of a spec, each only once."""

    def __init__(self, setup: Setup, parses: Path | None = None) -> None:
        self._setup, self._parses = setup, parses
        self.read = cache(self._read)

    def _read(self, text: str) -> Formula:
        setup, scope = self._setup, self._setup.parsed.root_scope
        if not text.strip():
            raise InputError("the expression is empty")
        if text.strip() in scope:  # A plain name needs no parser.
            return Formula(setup, setup.spec.formula(Name(text.strip(), _START)))
        sources = setup.parsed.sources
        head, declared = module_head(_MODULE, sources, text, scope, setup.config.model_values())
        module = Module(_FILE, f"{' '.join(head)} {_NAME} ==\n{text}\n====\n")
        try:
            parsed = parse(with_module(sources, _MODULE, module), setup.jar, self._parses)
        except InputError as error:
            unknown = re.fullmatch(r"Unknown operator: `(.*)'\.", error.cause)
            if unknown is None:
                raise
            cause = f"{unknown[1]} is not defined.{suggestion(unknown[1], scope)}"
            raise InputError(cause, error.at) from None
        setup = replace(setup, parsed=parsed, config=with_model_values(setup.config, declared))
        return Formula(setup, setup.spec.formula(Name(_NAME, _START)))


def pointing_into(text: str, error: CheckerError) -> str:
    """Returns the error's message. If the typed text is at fault, it marks the column."""
    if error.at is None or error.at.file != _FILE:
        return str(error)
    lines = text.expandtabs().split("\n")  # SANY counts columns in this way.
    row, column = max(error.at.line - _FIRST_LINE, 0), max(error.at.column, 1)
    cause = re.sub(rf" ?at col(umn)? \d+( to)?| of module {_MODULE}", "", error.cause)
    is_past_the_end = (row, column) > (len(lines) - 1, len(lines[-1]))
    if is_past_the_end or re.search(r'Encountered:? "[^"]*====', cause):  # The module ended.
        row, column = len(lines) - 1, len(lines[-1]) + 1
        cause = re.sub(r"(syntax error: ).*", r"\1the expression is not finished", cause)
    elif "Beginning of definition" in cause and "==" in lines[row]:
        column, cause = lines[row].index("==") + 1, "syntax error: `==` defines, and `=` compares"
    elif met := re.search(r'Encountered:? "(.+?)"(?= |\.|$)', cause):
        cause = f"syntax error: `{met[1]}` is not expected here"
    place = f"line {row + 1}, column {column}" if len(lines) > 1 else f"column {column}"
    return f"{place}: {cause}\n  {lines[row]}\n  {'^':>{column}}"
