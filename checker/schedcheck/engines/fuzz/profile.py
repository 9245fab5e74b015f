"""What the caller's Hypothesis profile asks of the fuzzer."""

import sys
from typing import TYPE_CHECKING, NamedTuple

from schedcheck.limits.fuzzing import FuzzBudget
from schedcheck.plan.options import Options

if TYPE_CHECKING:
    from hypothesis.database import ExampleDatabase

# These are Hypothesis's documented defaults. The profile named `default` cannot stand for them,
# since a user may replace it.
_DEFAULT_EXAMPLES, _DEFAULT_STEPS = 100, 50


class Profile(NamedTuple):
    """The settings that apply to the fuzzer, in a form that can be sent to a worker."""

    examples: int = _DEFAULT_EXAMPLES
    steps: int = _DEFAULT_STEPS
    phases: frozenset[str] = frozenset({"explicit", "reuse", "generate", "shrink"})
    has_a_database: bool = True
    database: "ExampleDatabase | None" = None  # if the profile names its own
    is_built_in: bool = True

    def budget(self, usual: FuzzBudget, options: Options) -> FuzzBudget:
        """Returns the usual budget as the profile changes it. The options come before both."""
        return usual._replace(
            examples=options.examples
            or self._number(self.examples, _DEFAULT_EXAMPLES, usual.examples),
            steps=options.steps or self._number(self.steps, _DEFAULT_STEPS, usual.steps),
        )

    def _number(self, given: int, default: int, usual: int) -> int:
        if given != default:
            return given
        # A user's profile may have set the default value on purpose, so it gets at least that.
        return usual if self.is_built_in else max(given, usual)


def current_profile() -> Profile | None:
    """Returns None if Hypothesis is not loaded, since no profile can have been chosen then."""
    if "hypothesis" not in sys.modules:
        return None
    from hypothesis import settings
    from hypothesis.database import ExampleDatabase

    chosen = settings()
    database = chosen._database  # The public attribute would put a default in its place.
    return Profile(
        chosen.max_examples,
        chosen.stateful_step_count,
        frozenset(phase.name for phase in chosen.phases),
        # `derandomize` drops the database, and CI turns it on. The fuzzer has a seed in any case.
        has_a_database=database is not None or chosen.derandomize,
        database=database if isinstance(database, ExampleDatabase) else None,
        is_built_in=settings.get_current_profile_name() in ("default", "ci"),
    )
