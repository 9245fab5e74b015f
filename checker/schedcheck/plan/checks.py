"""A check: one question about one model, at one design and size, for one engine."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from schedcheck.backends.python.computed_strings import with_computed_strings
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.plan import engines
from schedcheck.plan.engines import Engine
from schedcheck.plan.options import Options
from schedcheck.plan.targets import Model
from schedcheck.records import replace
from schedcheck.tla.config import Assignment, Config, Name
from schedcheck.tla.jvm.jar import Jar
from schedcheck.tla.literals import Reader
from schedcheck.tla.parsed import Parsed
from schedcheck.tla.spec import ElaboratedSpec, Property
from schedcheck.tla.tree import Node, Rewrite

DEFAULT_DEPTH = 20
Expectation = Literal["holds", "violated", "reached"]


class Claim(NamedTuple):
    """A formula to check, as the user calls it and as TLC is told of it."""

    label: str
    keyword: Literal["INVARIANT", "PROPERTY", "_POSSIBLE"]
    name: Name


class Goal(Struct, frozen=True):
    """A goal says which properties a check is about, and what is expected of them."""

    expects: Expectation
    claims: tuple[Claim, ...] = ()
    deadlock: bool = False

    @property
    def label(self) -> str | None:
        """The one property that is expected to fail, or the predicate to reach."""
        if self.expects == "holds":
            return None
        return self.claims[0].label if self.claims else "Deadlock"


class Setup(Struct, frozen=True, dict=True):
    """A setup is a model with every constant given: one design at one size.

    Only its fields are pickled, since compiled code cannot be sent to a worker.
    """

    model: Model
    design: str | None
    size: str | None
    parsed: Parsed
    config: Config
    jar: Jar
    rewrite: Rewrite | None = None  # Mutation puts its mutants in with this.
    unviewed: tuple[str, ...] = ()  # The VIEW was dropped because it hides these variables.

    @cached_property
    def spec(self) -> ElaboratedSpec:
        return with_computed_strings(ElaboratedSpec(self.parsed, self.config, self.rewrite))

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.spec)

    @property
    def claims(self) -> tuple[Claim, ...]:
        """What the `.cfg` file asks, with one claim for each name.

        A name under both keywords is an invariant. As a PROPERTY, a state predicate speaks only
        of the initial states, so the invariant implies it.
        """
        claims: dict[str, Claim] = {}
        for keyword in ("INVARIANT", "PROPERTY"):
            for name in self.config.all(keyword):
                claims.setdefault(name.text, Claim(name.text, keyword, name))
        return tuple(claims.values())

    @cached_property
    def _properties(self) -> dict[Claim, Property]:
        return {}

    def property(self, claim: Claim) -> Property:
        if claim not in self._properties:
            self._properties[claim] = self._property(claim)
        return self._properties[claim]

    def _property(self, claim: Claim) -> Property:
        spec = self.spec
        splits = {"INVARIANT": spec.invariant, "PROPERTY": spec.temporal, "_POSSIBLE": spec.never}
        split = splits[claim.keyword]
        found = replace(split(claim.name), name=claim.label)
        symbol = self.parsed.root_scope.get(claim.label)
        return replace(found, at=symbol.at) if symbol else found

    def without(self, keyword: str) -> "Setup":
        """Returns this setup without a section of its `.cfg` file."""
        sections = {key: names for key, names in self.config.sections.items() if key != keyword}
        return replace(self, config=replace(self.config, sections=sections))

    def with_constants(self, texts: Mapping[str, str]) -> "Setup":
        """Returns this setup with other values, each written as TLC prints it."""

        def changed(item: Assignment) -> Assignment:
            if item.name.text not in texts:
                return item
            value, tokens = Reader(texts[item.name.text], self.config.file).value_with_tokens()
            return Assignment(item.name, item.module, value, tokens=tokens)

        assignments = [*map(changed, self.config.assignments)]
        return replace(self, config=replace(self.config, assignments=assignments))

    def forget(self) -> None:
        """Drops all that has been built from the syntax tree."""
        vars(self).clear()


class Check(Struct, frozen=True):
    """A check puts one goal about one setup to one engine."""

    setup: Setup
    engine: Engine
    goal: Goal
    options: Options
    # The design that the driver implements, where that is not this one.
    implemented: Setup | None = None
    log: Path | None = None
    merged: tuple[Path, ...] = ()  # These further logs are one history with `log`.
    saved: Path | None = None  # This trace is to be replayed.
    measure: Name | None = None  # This expression is to be maximized.
    lemmas: tuple[Claim, ...] = ()
    given: tuple[Property, ...] = ()  # No file names these, and they are checked too.
    others: tuple[Setup, ...] = ()  # A counterexample is tried on these other designs.
    reaches: tuple[Claim, ...] = ()  # The fuzzer aims at these. Each is false once it is reached.
    claimed: tuple[Claim, ...] = ()  # These are all the design's properties, of any check.
    is_settled: bool = False  # An exhaustive search has passed this setup.
    # An exhaustive search has found the expected failure, in a shortest run of this many steps.
    known_steps: int | None = None

    @property
    def may_use_symmetry(self) -> bool:
        """It is unsound for liveness, and for a formula that singles out a model value."""
        is_foreign = any(claim not in self.setup.claims for claim in self.goal.claims)
        return not is_foreign and not any(item.liveness for item in self.properties)

    def with_constants(self, texts: Mapping[str, str]) -> "Check":
        """Returns this check at another size, as if `--const` had given it."""
        return replace(
            self,
            setup=self.setup.with_constants(texts),
            options=replace(self.options, constants={**self.options.constants, **texts}),
            implemented=self.implemented and self.implemented.with_constants(texts),
            others=tuple(other.with_constants(texts) for other in self.others),
        )

    def lemma_formulas(self) -> dict[str, Node]:
        return {claim.label: self.setup.property(claim).always[0] for claim in self.lemmas}

    @property
    def properties(self) -> list[Property]:
        return [*map(self.setup.property, self.goal.claims), *self.given]

    @property
    def has_safety(self) -> bool:
        return self.goal.deadlock or any(item.safety for item in self.properties)

    @property
    def depth(self) -> int:
        manifest = self.setup.model.manifest
        size, design = self.setup.size or "", manifest.designs.get(self.setup.design or "")
        tables = (design and design.sizes.get(size), design, manifest.sizes.get(size), manifest)
        depths = (self.options.depth, *(table.depth for table in tables if table))
        return next((depth for depth in depths if depth is not None), DEFAULT_DEPTH)

    @property
    def has_driver(self) -> bool:
        settings = self.setup.model.manifest.driver
        return bool(self.options.names_a_driver or settings.class_ or settings.command)

    @property
    def is_cacheable(self) -> bool:
        """The answer depends on the spec alone, and not on a driver, a log or a seed."""
        return self.engine.method in ("exhaustive", "symbolic")

    @property
    def shares_a_search(self) -> bool:
        """The engine's `run_together` answers it at once with the design's other checks."""
        if self.engine == engines.Z3:
            return self.goal.expects != "holds"
        return self.engine in (engines.EXPLORE, engines.FUZZ, engines.SIMULATE)

    @property
    def is_never_explored(self) -> bool:
        """The manifest lists no engine that checks liveness."""
        listed = () if self.options.engine else self.setup.model.manifest.engines or ()
        return bool(listed) and not any(engines.BY_NAME[name].is_exhaustive for name in listed)

    def liveness_left(self) -> tuple[str, ...]:
        """Names the properties that an engine which checks safety only cannot settle."""
        claims = (*self.setup.claims, *self.claimed, *self.goal.claims)
        if self.options.invariants or self.engine == engines.SEARCH:
            # Each of the others then has a check of its own.
            claims = self.goal.claims
        return tuple(dict.fromkeys(c.label for c in claims if self.setup.property(c).liveness))

    def liveness_note(self) -> str:
        left = self.liveness_left()
        return f" Liveness is left to the explorer: {', '.join(left)}." if left else ""
