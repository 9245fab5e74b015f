"""A run that is built by hand, a step at a time."""

from collections.abc import Iterator
from pathlib import Path

from schedcheck.backends.python.evaluator import Step
from schedcheck.drafting.draft import Draft
from schedcheck.drafting.enabled import Actions, Listing, first_few, goes_through
from schedcheck.drafting.formulas import Formulas
from schedcheck.drafting.saved_runs import write_run
from schedcheck.search.reference import DEADLOCK, broken_by
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.values import State, Value

_FIRST_LISTED = 50  # of the initial states, and of each action's steps


class Walk:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self.setup = draft.setup
        self.run = [*draft.run] or [draft.first_state()]  # it goes on past `position` after `go_to`
        self.position = draft.position
        self.most = _FIRST_LISTED
        self._listing: Listing | None = None
        self._compile()

    def _compile(self) -> None:
        self.actions = Actions(self.setup.evaluator)
        self._formulas = Formulas(self.setup)

    def recover(self) -> None:
        """An interruption may have left something half compiled."""
        self.setup.forget()
        self._compile()

    @property
    def state(self) -> State:
        return self.run[self.position].state

    def before(self, position: int) -> State | None:
        return self.run[position - 1].state if position else None

    def go_to(self, position: int) -> None:
        self.position, self._listing, self.most = position, None, _FIRST_LISTED

    def take(self, step: Step) -> None:
        self.run[self.position + 1 :] = [step]
        self.go_to(self.position + 1)

    def start_in(self, state: State) -> None:
        self.run = [Step(state, ())]
        self.go_to(0)

    def list_more(self) -> None:
        self._listing, self.most = None, self.most * 10

    def initial_states(self, most: int) -> tuple[list[State], bool]:
        self.setup.evaluator.level = 0
        return first_few(self.setup.evaluator, self.setup.evaluator.initial_states(), most)

    @property
    def listed(self) -> list[Step]:
        """Those that are known without any work."""
        return self._listing.steps if self._listing else []

    def listing(self) -> Listing:
        if self._listing is None:
            self.setup.evaluator.level = self.position + 1
            self._listing = self.actions.listing(self.state, self.most)
        return self._listing

    def steps_of(self, name: str, args: tuple[Value, ...] | None) -> list[Step]:
        """Where there is a choice, each is in the listing, so that it has a number."""
        found = [step for step in self.listed if goes_through(step, name, args)]
        is_known = len(found) > 1 or (self._listing and self._listing.is_whole)
        if args is None or is_known:
            return [step for step in self.listing().steps if goes_through(step, name, args)]
        self.setup.evaluator.level = self.position + 1
        found = self.actions.steps_of(self.state, name, args, self.most)
        if len(found) > 1:
            self.listing().add(found)
        return found

    def value(self, text: str) -> Value:
        after = next((step.state for step in self.run[self.position + 1 :]), None)
        return self._formulas.read(text).value(self.state, after, self.position + 1)

    def failures(self, position: int) -> Iterator[tuple[str, CheckerError | None]]:
        """Each property that fails on arriving there, with the error if it has no value."""
        evaluator, step = self.setup.evaluator, (self.before(position), self.run[position].state)
        for claim in self._draft.goal.claims:
            evaluator.level = position + 1
            try:
                if broken_by(evaluator, [self.setup.property(claim)], *step):
                    yield claim.label, None
            except CheckerError as error:
                yield claim.label, error

    def is_within_constraints(self) -> bool:
        self.setup.evaluator.level = self.position + 1
        return self.setup.evaluator.allows(self.before(self.position), self.state)

    def save(self, path: Path) -> None:
        run = self.run[: self.position + 1]
        broken = [name for i in range(len(run)) for name, error in self.failures(i) if not error]
        is_stuck = self._listing and self._listing.is_whole and not self.listed
        broken += [DEADLOCK] if is_stuck and self._draft.goal.deadlock else []
        write_run(path, self.setup, self._draft.options, run, next(iter(broken), ""))
