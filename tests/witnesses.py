"""Replaying the claims of a story from their witnesses, with none of the code that made them."""

import re
from functools import lru_cache, partial
from itertools import combinations

from schedcheck.backends.native.system import Kernel
from schedcheck.explain.changes import changes
from schedcheck.explain.effects import apart_from, effect, with_effect
from schedcheck.explain.labels import labelled
from schedcheck.explain.telling import explain, shortened
from schedcheck.plan.smaller import constants_of, smaller_setups
from schedcheck.records import replace
from schedcheck.search.exhaustive import Question, Search
from schedcheck.search.reference import DEADLOCK, FailingRun, broken_by
from schedcheck.steps.pattern import ANY_STEP, StepPattern
from schedcheck.steps.stepper import Stepper
from schedcheck.tla.errors import EvalError
from schedcheck.tla.printing import brief, show
from schedcheck.tla.tree import walk
from schedcheck.trace.confirm import NotConfirmed, confirm
from schedcheck.trace.lasso import Lasso


@lru_cache(2_000)
def _steps(evaluator, state):
    return [*evaluator.steps(state)]


def counterexamples(checks):
    """Yields the check, trace and story of each of one setup's checks that has a counterexample."""
    evaluator = checks[0].setup.evaluator
    questions = [Question(check.properties, check.goal.deadlock) for check in checks]
    with Kernel(evaluator.spec) as kernel:
        answers = [*Search(kernel, evaluator, questions).answers()]
    for index, run in answers:
        if isinstance(run, FailingRun):
            trace = confirm(evaluator, run.states, *questions[index], run.loop)
            trace = trace if trace.loop is None else shortened(checks[index], trace)
            yield checks[index], trace, explain(checks[index], trace)


def race_of(story):
    """The names of the race's two actions, sorted."""
    if race := story.race:
        return sorted([story.scene(race.first).name, (race.due or story.scene(race.second)).name])
    return None


class Replay:
    """Asserts each claim of a story, and notes which kinds there were."""

    def __init__(self, check, trace, story):
        self.check, self.trace, self.story = check, trace, story
        self.evaluator, self.names = check.setup.evaluator, check.setup.spec.variables
        self.states = trace.states() + ([trace.states()[trace.loop]] if story.closing else [])
        self.properties = [item for item in check.properties if item.name == trace.property]
        self.steps = partial(_steps, self.evaluator)

    def claims(self):
        story, wait = self.story, self.story.wait
        found = {
            self.rule: [story.loop is None and story.blame],
            self.link: story.chain,
            self.race: [story.race],
            self.stale_read: [story.race and story.race.stale],
            self.order: [story.order],
            self.passing_run: [story.nearest],
            self.waiter: wait.waiters if wait else (),
            self.way_out: wait.ways_out if wait else (),
            self.contrast: story.contrasts,
        }
        for replay, claims in found.items():
            for claim in filter(None, claims):
                replay(claim)
        return {replay.__name__ for replay, claims in found.items() if any(claims)}

    def label(self, state, step):
        return str(labelled(self.check.setup.spec, state, step))

    def possible(self, state):
        return {self.label(state, step) for step in self.steps(state) if step.state != state}

    def rule(self, blame):
        before = self.states[-2] if self.states[1:] else None
        assert broken_by(self.evaluator, self.properties, before, self.states[-1])
        quote = self.check.setup.parsed.sources.quote
        closed = {
            " ".join((quote(node.at) or "").split()): node
            for node in walk(*self.properties[0].always)
            if node.reads and not node.free
        }
        for fact in blame.facts:
            if fact.text in closed and fact.since is not None and "as before" not in fact.value:
                later = self.states[max(fact.since - 1, 0) :]
                values = [self.evaluator.value(closed[fact.text], state) for state in later]
                assert brief(values[-1]) == fact.value
                assert all(value == values[-1] for value in values[bool(fact.since) :])
                assert not fact.since or values[0] != values[-1]

    def acts_otherwise(self, number, made, ignored=()):
        """Whether no step of that action does what this one did, once the effect is made."""
        before, after = self.states[number - 1 : number + 1]
        label = self.story.scene(number).action
        own = next(
            s for s in self.steps(before) if (s.state, self.label(before, s)) == (after, label)
        )
        altered, pattern = with_effect(before, made), StepPattern.of(own.action)
        stepper = Stepper(self.evaluator, use_kernel=False)
        try:
            steps = stepper.steps(altered, pattern if own.path else ANY_STEP, most=10_000).all()
        except EvalError:  # The spec has no such state, so this is no witness.
            return False
        effects = [effect(altered, step.state) for step in steps if step.action == own.action]
        did = apart_from(effect(before, after), ignored)
        return all(apart_from(each, ignored) != did for each in effects)

    def link(self, link):
        before, after = self.states[link.step - 1 : link.step + 1]
        assert link.wrote and set(link.wrote) <= set(changes(self.names, before, after))
        undone = effect(after, before)
        written = {re.split(r"\W", change.name)[0] for change in link.wrote}
        parts = [{p: v for p, v in undone.items() if self.names[p[0]] == name} for name in written]
        for reader in link.readers:
            assert link.step < reader < len(self.states)
            assert any(self.acts_otherwise(reader, part) for part in parts)

    def passing_run(self, run):
        """Takes the run's steps, sees that it passes, and returns its states."""
        states = self.states[: run.start]
        for move in run.moves:
            (after,) = {
                step.state
                for step in self.steps(states[-1])
                if self.label(states[-1], step) == move.action
                and changes(self.names, states[-1], step.state) == move.changes
            }
            assert not broken_by(self.evaluator, self.properties, states[-1], after)
            states.append(after)
        assert not set(run.lost) & {move.origin for move in run.moves}
        assert (run.loop is not None) == (self.trace.loop is not None or self.story.is_deadlock)
        if run.loop is not None:
            assert states[-1] == states[run.loop]
            assert not self.story.is_deadlock or self.steps(states[-1])
        if self.trace.loop is not None:
            lasso = Lasso(self.evaluator, states[: max(len(states) - 1, run.loop + 1)], run.loop)
            formulas = *self.check.setup.spec.behaviour.fairness, *self.properties[0].liveness
            assert all(map(lasso.satisfies, formulas))
        return states

    def race(self, race):
        run = self.story.nearest
        states, origins = self.passing_run(run)[run.start - 1 :], [m.origin for m in run.moves]
        place = origins.index(race.second)
        assert run.start == race.first and race.first not in origins[:place]
        if race.due:
            assert run.moves[place].action == race.due.action
        # Both were possible at once.
        first = self.story.scene(race.first).action
        assert first in {self.label(states[place], step) for step in self.steps(states[place])}
        assert {*run.moves[:place]} <= {*race.moved} <= {*run.moves}

    def stale_read(self, stale):
        """Finds the changes in the run that makes them, and takes the reader's step after them."""
        if stale.writer:
            assert stale.reader < stale.writer < (stale.user or len(self.states))
            states = self.states[stale.writer - 1 : stale.writer + 1]
        else:
            assert (stale.missed or 0) < stale.reader
            states = self.passing_run(self.story.nearest)[stale.reader - 1 :]
        before = self.states[stale.reader - 1]
        for change in stale.values if not stale.writer else ():
            if change.before:  # The other order really has this value.
                index = self.names.index(re.split(r"\W", change.name)[0])
                assert change.after == "gone" or any(change.after in show(s[index]) for s in states)
        named = {re.split(r"\W", change.name)[0] for change in stale.values}
        effects = (
            [item for item in effect(one, other).items() if self.names[item[0][0]] in named]
            for one, other in combinations(states, 2)
        )
        parts = (
            dict(part)
            for items in effects
            for size in range(1, len(items) + 1)
            for part in combinations(items, size)
        )
        assert any(
            changes(self.names, before, with_effect(before, part)) == stale.values
            and self.acts_otherwise(stale.reader, part, ignored=part)
            for part in parts
        )

    def order(self, order):
        """Searches again, holding steps back by their labels and not by a guard in the spec."""
        setup = self.check.setup.without("SYMMETRY").without("VIEW")
        if order.constants:
            setup = next(
                size
                for size in smaller_setups(setup)
                if all(brief(constants_of(size)[name]) == value for name, value in order.constants)
            )
        evaluator, stepper = setup.evaluator, Stepper(setup.evaluator)
        claims = [claim for claim in self.check.goal.claims if claim.label == self.trace.property]
        properties = [*map(setup.property, claims)]

        def waits(step, state, steps):
            rivals = {name for rival in steps if rival.state != state for name, _, _ in rival.path}
            return order.waiter in {name for name, _, _ in step.path} and rivals & {*order.awaited}

        queue, taken = [*dict.fromkeys(evaluator.initial_states())], set()
        seen = {state: [state] for state in queue}
        for state in queue:
            steps = stepper.steps(state, most=10_000).all()
            assert steps or properties
            if all(step.state == state for step in steps):  # A run that must end here is fair.
                lasso = Lasso(evaluator, seen[state], len(seen[state]) - 1)
                assert all(lasso.satisfies(part) for p in properties for part in p.liveness)
            for step in (step for step in steps if not waits(step, state, steps)):
                assert not broken_by(evaluator, properties, state, step.state)
                taken.update(name for name, _, _ in step.path)
                if step.state not in seen and evaluator.allows(state, step.state):
                    seen[step.state] = [*seen[state], step.state]
                    queue.append(step.state)
        assert len(seen) == order.states
        assert taken >= {order.waiter, *(scene.name for scene in self.story.scenes[1:-1])}

    def waiter(self, waiter):
        for state in self.states[-1 if self.trace.loop is None else self.trace.loop :]:
            assert waiter.action not in self.possible(state)
        if waiter.guard and waiter.guard.step:
            self.since(waiter.guard)
        for fact in waiter.holds:
            name = fact.text.partition("[")[0]
            assert any(c.name.startswith(name) for c in self.story.scene(fact.since).changes)

    def since(self, guard):
        """A guard with no bound name has had its truth value since that step, and not before."""
        nodes = walk(self.check.setup.spec.behaviour.next)
        if node := next((n for n in nodes if n.at == guard.at and not n.free), None):
            truths = [self.evaluator.holds(node, state) for state in self.states[guard.step - 1 :]]
            assert truths[0] not in truths[1:]

    def way_out(self, way_out):
        self.passing_run(way_out.run)
        taken = {scene.action for scene in self.story.steps()[self.trace.loop + 1 :]}
        assert way_out.run.start > self.trace.loop and way_out.run.moves[0].action not in taken

    def contrast(self, contrast):
        """Follows every run of the other design that has the same actions."""
        if contrast.broken is None:
            return
        other = next(setup for setup in self.check.others if setup.design == contrast.design)
        evaluator, start = other.evaluator, self.states[0]
        claims = {c.label: c for c in (*other.claims, *self.check.claimed, *self.check.goal.claims)}
        properties = [other.property(claim) for claim in claims.values()]
        runs = [[start if evaluator.is_initial(start) else next(evaluator.initial_states())]]
        broken, skipped = set(), []
        for number, scene in enumerate(self.story.steps()[1:], 1):
            longer = [
                [*run, step.state]
                for run in runs
                for step in _steps(evaluator, run[-1])
                if step.action.name == scene.name and str(step.action) == scene.action
            ]
            skipped += [] if longer else [number]
            runs = longer or [[*run, run[-1]] for run in runs]
            broken |= {
                p.name for p in properties for r in longer if broken_by(evaluator, [p], *r[-2:])
            }
        if other.config.check_deadlock and any(not _steps(evaluator, run[-1]) for run in runs):
            broken.add(DEADLOCK)
        loop = self.trace.loop
        for run in (run for run in runs if loop is not None and run[-1] == run[loop]):
            broken |= {p.name for p in properties if p.liveness and _loops(evaluator, run, p, loop)}
        said = {*contrast.broken, *([self.trace.property] if contrast.is_reached else [])}
        assert (said & {*claims, DEADLOCK}, contrast.skipped) == (broken, tuple(skipped))


def _loops(evaluator, run, item, loop):
    kept = [n for n, state in enumerate(run) if n == 0 or state != run[n - 1]]
    states, start = [run[n] for n in kept], sum(n <= loop for n in kept) - 1
    only = replace(item, always=(), each_step=(), initially=())
    try:
        return bool(
            confirm(evaluator, states[: max(len(states) - 1, start + 1)], [only], False, start)
        )
    except NotConfirmed:
        return False
