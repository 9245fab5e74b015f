"""The values of a setup's constants, which kept tests and traces record to notice a change."""

from schedcheck.plan.checks import Setup
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.printing import show
from schedcheck.tla.values import Value

_LONGEST_RECORDED = 200  # A longer value is not written out in a generated test.


def constant_names(setup: Setup) -> list[str]:
    """Returns the constants that the user's modules declare, without the operators."""
    symbols = setup.parsed.constants
    return [s.name for s in symbols if not s.arity and not s.module.startswith("Schedcheck")]


def constant_value(setup: Setup, name: str) -> Value:
    """Evaluates the constant of this name."""
    symbol = next(symbol for symbol in setup.parsed.constants if symbol.name == name)
    return setup.evaluator.value(setup.spec.elaborator.symbol(symbol))


def recorded_constants(setup: Setup) -> dict[str, str]:
    """Returns the constants as TLA+ text, except those that are too large to write down."""
    texts = {}
    for name in constant_names(setup):
        try:
            texts[name] = show(constant_value(setup, name))
        except CheckerError:  # No step needed it, or the check would have failed.
            continue
    return {name: text for name, text in texts.items() if len(text) <= _LONGEST_RECORDED}
