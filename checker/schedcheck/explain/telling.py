"""The two entries to this package: shortening a counterexample, and telling its story."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from itertools import islice
from weakref import WeakKeyDictionary

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.explain import dependence
from schedcheck.explain.blame import blame, variables_read
from schedcheck.explain.contrast import contrast
from schedcheck.explain.evidence import Evidence
from schedcheck.explain.narration import Narrator
from schedcheck.explain.nearest import nearest_passing_run
from schedcheck.explain.orders import safe_order
from schedcheck.explain.plain import marked
from schedcheck.explain.races import Candidate, OnTheDriver, RaceSearch
from schedcheck.explain.rerun import Rerun, steps_with_closing, with_hash_kept
from schedcheck.explain.story import Blame, Excerpt, Race, SafeOrder, Story
from schedcheck.explain.waiting import Waiting, awaited_in
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.search.reference import DEADLOCK
from schedcheck.steps.words import meaning_of
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.tree import RANDOM, RUN
from schedcheck.trace.trace import Trace

_TOLD: dict[Hashable, Story] = {}
# Different runs often suggest the same order, and checking one is a search of the whole model.
_ORDERS: WeakKeyDictionary[Evaluator, dict[Hashable, SafeOrder | None]] = WeakKeyDictionary()


def _rerun(check: Check, trace: Trace) -> Rerun | None:
    """Returns None where running the actions again would not show whether they fail."""
    broken = [item for item in check.properties if item.name == trace.property]
    formulas = [check.setup.spec.behaviour.next, *(part for p in broken for part in p.safety)]
    if any(formula.reads & (RUN | RANDOM) for formula in formulas):
        return None
    is_deadlock = trace.property == DEADLOCK
    if not broken and not is_deadlock:
        return None
    return Rerun(check.setup.evaluator, broken, is_deadlock, _may_list(check))


def _may_list(check: Check) -> bool:
    return check.is_settled or check.engine.is_exhaustive or check.engine.calls_the_driver


def shortened(check: Check, trace: Trace) -> Trace:
    rerun = _rerun(check, trace)
    with check.setup.evaluator.work_limit(LIMITS.explaining.work):
        return rerun.shortened(trace) if rerun else trace


def explain(check: Check, trace: Trace, on_the_driver: OnTheDriver | None = None) -> Story:
    """Returns the trace's story. The same run is told once, however many engines find it."""
    trace = replace(trace, steps=tuple(map(with_hash_kept, trace.steps)))
    with check.setup.evaluator.at_level(len(trace.steps)):
        return _remembered_story(check, trace, on_the_driver)


def _remembered_story(check: Check, trace: Trace, on_the_driver: OnTheDriver | None) -> Story:
    has_guesses = trace.calls is not None and check.setup.model.manifest.driver.internal
    if trace.departure or trace.lines or trace.is_flaky or has_guesses:
        return _Teller(check, trace).story(on_the_driver)
    claims = tuple(claim for claim in check.goal.claims if claim.label == trace.property)
    key: tuple[Hashable, ...]
    key = check.setup.evaluator, claims, trace.property, trace.steps, trace.loop
    key += len(check.others), _may_list(check)
    if key not in _TOLD:
        if len(_TOLD) >= LIMITS.explaining.remembered_stories:
            _TOLD.clear()
        _TOLD[key] = _Teller(check, trace).story(None)
    return _TOLD[key]


class _Teller:
    """Adds the claims to a story one by one. Each has its own budget, and may be left out."""

    def __init__(self, check: Check, trace: Trace) -> None:
        self._check, self._trace, self._evaluator = check, trace, check.setup.evaluator
        self._steps = steps = steps_with_closing(self._evaluator, trace)
        self._narrator, self._rerun = Narrator(check.setup), _rerun(check, trace)
        self._broken = next((p for p in check.properties if p.name == trace.property), None)
        rerun = self._rerun or Rerun(self._evaluator, (), False, _may_list(check))
        self._evidence = Evidence(self._evaluator, rerun, steps, trace.loop)
        manifest = check.setup.model.manifest
        scenes = marked(self._narrator.scenes(steps), trace, manifest.driver.internal)
        self._story = Story(
            scenes=scenes[: len(trace.steps)],
            meaning=manifest.properties.get(trace.property)
            or meaning_of(check.setup.spec, trace.property),
            loop=trace.loop,
            closing=scenes[-1] if len(steps) > len(trace.steps) else None,
            departure=trace.departure,
            excerpts=self._narrator.excerpts(steps),
            is_deadlock=trace.property == DEADLOCK,
        )

    @contextmanager
    def _claim(self, work: int) -> Iterator[None]:
        """Limits the work for one claim. The story records that a claim was left unfinished."""
        try:
            with self._evaluator.work_limit(work):
                yield
        except CheckerError:
            self._story = replace(self._story, is_cut_short=True)

    def story(self, on_the_driver: OnTheDriver | None) -> Story:
        check, trace, limits = self._check, self._trace, LIMITS.explaining
        graph: dependence.Edges = set()
        self._add_the_rule()
        with self._claim(limits.work):
            graph = dependence.happens_before(self._evidence.footprints)
            self._story = replace(self._story, edges=dependence.reduced(graph))
        is_repeatable = not trace.is_flaky and not self._story.is_cut_short
        if is_repeatable and on_the_driver:
            with self._claim(limits.work):
                self._add_the_race(RaceSearch(self._evidence, graph).on_the_driver(on_the_driver))
        if self._rerun is None:
            return self._story
        with self._claim(limits.lesser_work):
            self._add_the_chain()
        if is_repeatable and (trace.loop is None or self._evidence.fairness.conditions):
            self._add_the_best_race(RaceSearch(self._evidence, graph))
        if not self._story.race and check.goal.expects != "reached":
            with self._claim(limits.lesser_work):
                if run := nearest_passing_run(self._evidence):
                    nearest = self._evidence.witness(run, self._narrator)
                    self._story = replace(self._story, nearest=nearest)
        if trace.loop is not None or self._story.is_deadlock:
            self._add_the_wait()
        may_list = self._rerun.may_list
        others = (contrast(check, other, trace, self._steps, may_list) for other in check.others)
        return replace(self._story, contrasts=tuple(others))

    def _add_the_rule(self) -> None:
        if broken := self._broken:
            text = self._check.setup.parsed.sources.quote(broken.at)
            found: Blame | None = Blame(broken.at, text or broken.name, False, ())
            if self._trace.loop is None:
                found = blame(self._evaluator, self._evidence.states, broken)
            rule = Excerpt(broken.at, text) if text else None
            self._story = replace(self._story, rule=rule, blame=found)

    def _add_the_chain(self) -> None:
        evidence, variables = self._evidence, [*self._evidence.watched]
        if self._story.is_deadlock:
            variables = [*range(len(evidence.states[0]))]
        elif self._broken and self._trace.loop is None:
            variables = [*variables_read(self._evaluator, evidence.states, self._broken)]
        self._story = replace(self._story, chain=dependence.chain(evidence, variables))

    def _add_the_best_race(self, search: RaceSearch) -> None:
        found: list[Candidate] = []
        with self._claim(LIMITS.explaining.work):
            for candidate in islice(search.on_the_spec(), LIMITS.explaining.candidate_races):
                found.append(candidate)
        if not found:
            return
        best = min(found, key=Candidate.rank)
        order = self._safe_order(best)
        if order or not best.is_doubtful:
            self._story = replace(self._story, order=order)
            self._add_the_race(best)

    def _safe_order(self, race: Candidate) -> SafeOrder | None:
        check, evidence = self._check, self._evidence
        rivals = race.rival, *race.moved
        if evidence.is_fair(race.first) and not all(map(evidence.is_fair, rivals)):
            return None  # A step that had to happen could then be held back forever.
        claim = next((c for c in check.goal.claims if c.label == self._trace.property), None)
        if claim is None and not self._story.is_deadlock:
            return None
        # Only the step that breaks a rule may vanish. An order that stops any other stops the work.
        edges = evidence.edges[: -1 if evidence.loop is None and claim else None]
        kept = {evidence.label(edge).name for edge in (*edges, race.first)}
        waiter, *awaited = (evidence.label(edge).name for edge in (race.first, *rivals))
        if waiter == awaited[0]:
            return None
        order = SafeOrder(waiter, tuple(name for name in dict.fromkeys(awaited) if name != waiter))
        known, key = _ORDERS.setdefault(self._evaluator, {}), (claim, order, frozenset(kept))
        if key not in known:
            known[key] = safe_order(check.setup, claim, order, kept)
        return known[key]

    def _add_the_race(self, found: Candidate | None) -> None:
        if found is None:
            return
        evidence, narrator, rival = self._evidence, self._narrator, found.rival
        due = None if rival.origin else narrator.scene_beside(self._steps, rival.before, rival.step)
        origins = [edge.origin for edge in found.run.edges]
        is_taken = found.run.start in origins
        ahead = found.run.edges[: origins.index(found.run.start)] if is_taken else found.moved
        moved = tuple(evidence.move(edge, narrator) for edge in ahead if edge != rival)
        race = Race(found.run.start, rival.origin, due, moved, found.stale)
        self._story = replace(self._story, race=race, nearest=evidence.witness(found.run, narrator))

    def _add_the_wait(self) -> None:
        with self._claim(LIMITS.explaining.work):
            broken = self._broken
            awaited = awaited_in(self._evaluator, self._trace, broken) if broken else []
            waiting = Waiting(self._evidence, awaited, self._narrator)
            wait = waiting.wait([scene.actor for scene in self._story.steps()])
            self._story = replace(self._story, wait=wait)
            for way_out in islice(waiting.ways_out(), LIMITS.explaining.ways_out):
                wait = replace(wait, ways_out=(*wait.ways_out, way_out))
                self._story = replace(self._story, wait=wait)
