"""A run that is built by hand, a step at a time."""

from collections.abc import Iterator
from pathlib import Path

from schedcheck.backends.python.step import Step
from schedcheck.drafting.draft import Draft
from schedcheck.drafting.enabled import Listing, StepMenu, goes_through
from schedcheck.drafting.formulas import Formulas
from schedcheck.drafting.saved_runs import write_run
from schedcheck.limits import LIMITS
from schedcheck.search.reference import DEADLOCK, broken_by
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.values import State, Value


class ManualRun:
    """A run and a position in it. After going back, the run still holds the later steps."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self.setup = draft.setup
        self.run = [*draft.run] or [draft.first_state()]
        self.position = draft.position
        self.most = LIMITS.steps.shown
        self._listing: Listing | None = None
        self._compile()

    def _compile(self) -> None:
        self.actions = StepMenu(self.setup.evaluator)
        self._formulas = Formulas(self.setup)

    def recover(self) -> None:
        """Compiles the spec again, since an interruption may have left it half compiled."""
        self.setup.forget()
        self._compile()

    @property
    def state(self) -> State:
        return self.run[self.position].state

    def before(self, position: int) -> State | None:
        return self.run[position - 1].state if position else None

    def go_to(self, position: int) -> None:
        self.position, self._listing, self.most = position, None, LIMITS.steps.shown

    def take(self, step: Step) -> None:
        self.run[self.position + 1 :] = [step]
        self.go_to(self.position + 1)

    def start_in(self, state: State) -> None:
        self.run = [Step(state, ())]
        self.go_to(0)

    def list_more(self) -> None:
        self._listing, self.most = None, self.most * 10

    def initial_states(self, most: int) -> tuple[list[State], bool]:
        """Returns up to `most` initial states, and whether there may be more."""
        with self.setup.evaluator.at_level(0):
            starts, has_more = self.actions.first_steps(None, most)
        return [start.state for start in starts], has_more

    @property
    def listed(self) -> list[Step]:
        """The steps that have been listed here so far."""
        return self._listing.steps if self._listing else []

    def listing(self) -> Listing:
        if self._listing is None:
            with self.setup.evaluator.at_level(self.position + 1):
                self._listing = self.actions.listing(self.state, self.most)
        return self._listing

    def steps_of(self, name: str, args: tuple[Value, ...] | None) -> list[Step]:
        """Returns the action's steps. Several are added to the listing, so each has a number."""
        found = [step for step in self.listed if goes_through(step, name, args)]
        is_known = len(found) > 1 or (self._listing and self._listing.is_whole)
        if args is None or is_known:
            return [step for step in self.listing().steps if goes_through(step, name, args)]
        with self.setup.evaluator.at_level(self.position + 1):
            found = self.actions.steps_of(self.state, name, args, self.most)
        if len(found) > 1:
            self.listing().add(found)
        return found

    def value(self, text: str) -> Value:
        after = next((step.state for step in self.run[self.position + 1 :]), None)
        return self._formulas.read(text).value(self.state, after, self.position + 1)

    def failures(self, position: int) -> Iterator[tuple[str, CheckerError | None]]:
        """Yields each property that fails at the position, with the error if it has no value."""
        evaluator, step = self.setup.evaluator, (self.before(position), self.run[position].state)
        for claim in self._draft.goal.claims:
            try:
                with evaluator.at_level(position + 1):
                    is_broken = broken_by(evaluator, [self.setup.property(claim)], *step)
                if is_broken:
                    yield claim.label, None
            except CheckerError as error:
                yield claim.label, error

    def is_within_constraints(self) -> bool:
        with self.setup.evaluator.at_level(self.position + 1):
            return self.setup.evaluator.allows(self.before(self.position), self.state)

    def save(self, path: Path) -> None:
        run = self.run[: self.position + 1]
        broken = [name for i in range(len(run)) for name, error in self.failures(i) if not error]
        is_stuck = self._listing and self._listing.is_whole and not self.listed
        broken += [DEADLOCK] if is_stuck and self._draft.goal.deadlock else []
        write_run(path, self.setup, self._draft.options, run, next(iter(broken), ""))
