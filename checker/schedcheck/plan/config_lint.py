"""What a `.cfg` file may say, and TLC accepts, though it checks less than it seems to."""

import difflib
from collections.abc import Iterable, Iterator

from schedcheck.search.soundness.view import hidden_variables
from schedcheck.tla.config import Config, Name
from schedcheck.tla.errors import InputError
from schedcheck.tla.parsed import Parsed
from schedcheck.tla.spec import ElaboratedSpec
from schedcheck.tla.tree import Node, variables_of

_SHORTEST_MISSPELT = 5  # Shorter names differ by a letter on purpose.


def stray_constants(parsed: Parsed, config: Config) -> Iterator[Name]:
    """Those that are given a value, and that the spec does not have."""
    for item in config.assignments:
        scope = parsed.scopes.get(item.module) if item.module else parsed.root_scope
        is_a_model_value = [token.text for token in item.tokens] == [item.name.text]
        if scope and item.name.text not in scope and not (item.replacement or is_a_model_value):
            yield item.name


def refuse_misspelt_constants(parsed: Parsed, config: Config) -> None:
    """A value is evidently meant for a name one letter away that has none from this file."""
    assigned = {item.name.text for item in config.assignments}
    unassigned = [
        name
        for name, symbol in parsed.root_scope.items()
        if symbol.kind != "variable" and not symbol.arity and name not in assigned
        if symbol.module in parsed.sources.modules
    ]
    named = {name.text for names in config.sections.values() for name in names}
    for stray in stray_constants(parsed, config):
        for name in unassigned:
            if name not in named and _is_a_slip(stray.text, name):
                cause = f"{stray.text} is not a constant of the spec. Did you mean {name}?"
                raise InputError(cause, stray.at)


def _is_a_slip(typed: str, meant: str) -> bool:
    """Of case, of underscores, or of one letter. `Node1` is no slip for `Node2`."""
    typed, meant = (name.lower().replace("_", "") for name in (typed, meant))
    longest = max(len(typed), len(meant))
    if typed == meant or longest < _SHORTEST_MISSPELT:
        return typed == meant and longest > 1
    changed = [line[2] for line in difflib.ndiff(typed, meant) if line[0] in "+-"]
    is_one_edit = len(changed) == 1 or (len(changed) == 2 and len(typed) == len(meant))
    return is_one_edit and not any(map(str.isdigit, changed))


def hidden_by_the_view(spec: ElaboratedSpec, formulas: Iterable[Node]) -> tuple[str, ...]:
    """The variables that they read, in which two states may differ and still count as one."""
    read = {index for formula in formulas for index in variables_of(formula)}
    return tuple(spec.variables[index] for index in sorted(read & hidden_variables(spec)))
