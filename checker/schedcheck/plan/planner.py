"""Turning a model and the options into checks."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from schedcheck.plan import config_lint, engines
from schedcheck.plan.checks import Check, Claim, Goal, Setup
from schedcheck.plan.engines import Engine
from schedcheck.plan.expressions import Expressions
from schedcheck.plan.manifest import Design, Expectations
from schedcheck.plan.options import Options
from schedcheck.plan.readers import Log, read_constants
from schedcheck.plan.targets import Model
from schedcheck.records import replace
from schedcheck.search.reference import DEADLOCK
from schedcheck.tla.config import Config, Name, read_config
from schedcheck.tla.errors import InputError, Location, suggestion
from schedcheck.tla.files import read_text, shown
from schedcheck.tla.gathering import gather
from schedcheck.tla.jvm.jar import find_jar
from schedcheck.tla.scanning import config_section
from schedcheck.tla.tree import NEXT, TEMPORAL


class Planner:
    """Parses the model once for all its designs and sizes, so that one cached tree serves."""

    def __init__(
        self,
        model: Model,
        options: Options,
        log: Path | None = None,
        default_config: Config | None = None,
    ) -> None:
        self._default_config = default_config  # It serves a module that has no `.cfg` file.
        self._model = model
        self._manifest = manifest = model.manifest
        self._options = options
        self.designs: list[str | None] = [*(options.designs or manifest.designs)] or [None]
        self._size = options.size or next(iter(manifest.sizes), None)
        if not options.size and "small" in manifest.sizes:
            self._size = "small"
        self._every_size: list[str | None] = [*manifest.sizes] or [None]
        self._check_selection()
        self._place = cache(manifest.place)  # Each call searches the text.
        self._read: dict[str, tuple[Name, str]] = {}
        if file := options.constants_from:
            draws_steps = bool(options.engine and options.engine.takes_single_runs)
            self._add_constants(file, read_constants(model, file, draws_steps))
        if log:
            self._add_constants(log, Log(model, log).constants())
        for library in options.libraries:
            if not library.is_dir():
                raise InputError("--lib needs a folder of .tla files", Location(shown(library)))
        self._jar = find_jar(options.jar)
        module = model.file(manifest.module, "module")
        sources = gather(module, options.libraries, self._jar.modules)
        every_design: list[str | None] = [*manifest.designs] or [None]
        self._configs = {name: self._read_config(module, name) for name in every_design}
        constants = {
            (name.text, text): name.at
            for design in every_design
            for size in self._every_size
            for name, text in self._constants(design, size).items()
        }
        model_values = {name for config in self._configs.values() for name in config.model_values()}
        self._expressions = Expressions(sources, constants, self._predicates(), model_values)
        self._parsed = self._expressions.parse(self._jar, options.cache)
        self.setup = cache(self._setup)
        self._elaborated: set[Hashable] = set()

    def _add_constants(self, file: Path, constants: dict[str, str]) -> None:
        at = Location(shown(file))
        self._read |= {name: (Name(name, at), text) for name, text in constants.items()}

    def _check_selection(self) -> None:
        manifest = self._manifest
        at = Location(shown(self._model.folder / manifest.module))
        chosen = [("design", name, [*manifest.designs]) for name in self._options.designs]
        for kind, name, known in [*chosen, ("size", self._options.size, [*manifest.sizes])]:
            if name is not None and name not in known:
                listed = f"It has {', '.join(known)}." if known else "It has none."
                cause = (
                    f"{self._model.name} has no {kind} {name}.{suggestion(name, known)} {listed}"
                )
                raise InputError(cause, at if self._model.is_bare else manifest.place(f"{kind}s"))

    def _design(self, name: str | None) -> Design:
        return self._manifest.designs[name] if name else Design()

    def _read_config(self, module: Path, design: str | None) -> Config:
        own = self._design(design).config
        if self._options.config:
            path = self._options.config
        elif own and design:
            path = self._model.file(own, "designs", design, "config")
        elif self._manifest.config:
            path = self._model.file(self._manifest.config, "config")
        elif not (path := module.with_suffix(".cfg")).is_file():
            if config_section(read_text(module), module.stem) is not None:
                return read_config(module)
            if self._default_config:
                return self._default_config
            cause = f"there is no {path.name} beside it. Write one, or name one with --config."
            raise InputError(cause, Location(shown(module)))
        return read_config(path)

    def _constants(self, design: str | None, size: str | None) -> dict[Name, str]:
        layers: list[tuple[tuple[str, ...], dict[str, str]]] = []
        if size:
            layers.append((("sizes", size), self._manifest.sizes[size].constants))
        if design:
            layers.append((("designs", design), self._design(design).constants))
        if design and size and (both := self._design(design).sizes.get(size)):
            layers.append((("designs", design, "sizes", size), both.constants))
        found = {
            name: (Name(name, self._place(*table, "constants", name)), text)
            for table, constants in layers
            for name, text in constants.items()
        }
        found |= self._read
        for name, text in self._options.constants.items():
            found[name] = Name(name, Location(f"--const {name}")), text
        return dict(found.values())

    def _expectations(self, design: str | None, size: str | None) -> Iterator[tuple[str, Name]]:
        whole = self._design(design)
        table = ("designs", design or "")
        at_size = whole.sizes.get(size or "", Expectations())
        for keys, expected in ((table, whole), ((*table, "sizes", size or ""), at_size)):
            for key, names in (("violates", expected.violates), ("reaches", expected.reaches)):
                yield from ((key, Name(name, self._place(*keys, key))) for name in names)

    def _predicates(self) -> dict[str, Location]:
        predicates = {
            _never(name): name.at
            for design in self._manifest.designs
            for size in self._every_size
            for key, name in self._expectations(design, size)
            if key == "reaches"
        }
        options = self._options
        given: list[tuple[str, str | None]] = [("--using", text) for text in options.lemmas]
        given += [("--maximize", options.maximize)]
        given += [("--invariant", text) for text in options.invariants]
        return predicates | {text: Location(flag) for flag, text in given if text is not None}

    def _setup(self, design: str | None) -> Setup:
        constants = self._constants(design, self._size)
        config = self._expressions.configure(self._parsed, self._configs[design], constants)
        config_lint.refuse_misspelt_constants(self._parsed, config)
        setup = Setup(self._model, design, self._size, self._parsed, config, self._jar)
        asked = (setup.spec.formula(self._expressions.name(t)) for t in self._options.invariants)
        if self._options.invariants and (
            hidden := config_lint.hidden_by_the_view(setup.spec, asked)
        ):
            return replace(setup.without("VIEW"), unviewed=hidden)
        return setup

    def goals(self, setup: Setup) -> list[Goal]:
        """Makes a goal of each expected violation, of each predicate to reach, and of the rest."""
        if self._options.maximize is not None:
            return [Goal("holds")]
        claims = {claim.label: claim for claim in setup.claims}
        goals = []
        for key, name in self._expectations(setup.design, setup.size):
            if key == "reaches":
                claim = Claim(name.text, "INVARIANT", self._expressions.name(_never(name)))
                goals.append(Goal("reached", (claim,)))
            elif name.text == DEADLOCK:
                goals.append(Goal("violated", deadlock=True))
            else:
                claim = claims.get(name.text) or _claim(setup, name.text, name)
                goals.append(Goal("violated", (claim,)))
        goals += [
            Goal("reached", (Claim(name.text, "_POSSIBLE", name),))
            for name in setup.config.all("_POSSIBLE")
        ]
        goals = list({(goal.expects, goal.label): goal for goal in goals}.values())
        violated = {goal.label for goal in goals if goal.expects == "violated" and goal.claims}
        if texts := {text.strip(): text for text in self._options.invariants}:
            asked = [_claim(setup, key, self._expressions.name(texts[key])) for key in texts]
            others = tuple(claim for claim in asked if claim.label not in violated)
            expected = [Goal("violated", (claim,)) for claim in asked if claim.label in violated]
            return [*expected, Goal("holds", others)] if others else expected
        rest = tuple(claim for label, claim in claims.items() if label not in violated)
        if self._options.allows_deadlock:
            return [*(goal for goal in goals if not goal.deadlock), Goal("holds", rest)]
        deadlock = setup.config.check_deadlock and not any(goal.deadlock for goal in goals)
        return [*goals, Goal("holds", rest, deadlock)]

    def _implemented(self, design: str | None, engine: Engine) -> str | None:
        """The design that the driver is held against while this one is checked."""
        options = self._options
        is_asked_for = options.designs and (engine == engines.HYPOTHESIS or options.names_a_driver)
        return design if is_asked_for else self._manifest.driver.implements or design

    def check(self, setup: Setup, engine: Engine, goal: Goal) -> Check:
        implemented = self._implemented(setup.design, engine)
        other = self.setup(implemented) if implemented != setup.design else None
        options, name = self._options, self._expressions.name
        measure = None if options.maximize is None else name(options.maximize)
        lemmas = tuple(Claim(text.strip(), "INVARIANT", name(text)) for text in options.lemmas)
        goals = self.goals(setup)
        aims = [g.claims[0] for g in goals if g.expects == "reached"]
        return Check(
            setup,
            engine,
            goal,
            options,
            other,
            measure=measure,
            lemmas=lemmas,
            others=tuple(self._others(setup.design)),
            reaches=tuple(aims),
            claimed=tuple(c for g in goals if g.expects != "reached" for c in g.claims),
        )

    def _others(self, design: str | None) -> Iterator[Setup]:
        for name in self._manifest.designs:
            if name != design:
                with suppress(InputError):  # That design's own check reports the error.
                    yield self.setup(name)

    def form(self, design: str | None) -> Hashable:
        """Designs of one form differ only in their constants' values, so they share any mistake.

        Only the first is elaborated to find one, since no worker runs until planning ends.
        """
        config = self.setup(design).config
        return config.file, frozenset(item.name.text for item in config.assignments)

    def checks(self, design: str | None) -> list[Check]:
        setup = self.setup(design)
        spec = setup.spec
        has_states = spec.has_behaviour or setup.claims or spec.variables
        if has_states and self.form(design) not in self._elaborated:
            _ = spec.behaviour, spec.constraints  # A wrong .cfg file fails here, once.
            self._elaborated.add(self.form(design))
        checks = [
            replace(check, options=replace(self._options, seed=self._options.seed + offset))
            for engine in self._engines()
            for goal in self.goals(setup)
            for check in [self.check(setup, engine, goal)]
            for offset in range(self._options.seeds if engine.method == "random" else 1)
        ]
        for check in checks:
            self._refuse_what_no_engine_checks(check)
        return self._with_required_proof([check for check in checks if _can_take(check)], setup)

    def _with_required_proof(self, checks: list[Check], setup: Setup) -> list[Check]:
        """Puts the proof that a design's `for_all` asks for in the place of Z3's search."""
        design, options = self._manifest.designs.get(setup.design or ""), self._options
        if not design or not design.for_all or options.invariants:
            return checks
        if options.engine not in (None, engines.Z3, engines.PROVE):
            return checks
        proof = self.check(setup, engines.PROVE, self.goals(setup)[-1])
        for name in design.for_all:
            if name not in (known := [constant.name for constant in self._parsed.constants]):
                cause = f"{name} is not a constant of the spec.{suggestion(name, known)}"
                raise InputError(
                    cause, self._manifest.place("designs", setup.design or "", "for_all")
                )
        options = replace(options, for_all=options.for_all or tuple(design.for_all))
        others = (c for c in checks if (c.engine.method, c.goal.expects) != ("symbolic", "holds"))
        return [*others, replace(proof, options=options)]

    def _refuse_what_no_engine_checks(self, check: Check) -> None:
        if check.is_never_explored and check.goal.expects == "violated" and not check.has_safety:
            expected = self._expectations(check.setup.design, check.setup.size)
            cause = (
                f"{check.goal.label} is a liveness property, which none of the listed engines "
                'can check. Add "explore" to `engines`.'
            )
            raise InputError(cause, next(n.at for _, n in expected if n.text == check.goal.label))

    def only_setup(self, subject: str) -> Setup:
        """Of the design that was picked, or else of the one that is implemented."""
        implemented = None if self._options.designs else self._manifest.driver.implements
        designs = [implemented] if implemented else self.designs
        if len(designs) > 1:
            names = ", ".join(self._manifest.designs)
            cause = f"{subject} is held against one design. Pick one with --design: {names}."
            raise InputError(cause, self._manifest.place("designs"))
        return self.setup(designs[0])

    def check_of_log(self, log: Path, *merged: Path) -> Check:
        setup = self.only_setup("a log")
        goals = (goal for goal in self.goals(setup) if goal.expects != "reached")
        claims = tuple(claim for goal in goals for claim in goal.claims)
        goal = Goal("holds", claims)
        return Check(setup, engines.LOG, goal, self._options, log=log, merged=merged)

    def _engines(self) -> list[Engine]:
        if self._options.engine:
            return [self._options.engine]
        settings = self._manifest.driver
        has_driver = self._options.names_a_driver or settings.class_ or settings.command
        usual = [engines.EXPLORE, engines.Z3]
        if has_driver:
            usual.append(engines.FUZZ)
        named = [engines.BY_NAME[name] for name in self._manifest.engines or ()]
        chosen = named or (usual[:1] if self._model.is_bare else usual)
        return list(dict.fromkeys(chosen))


def _never(predicate: Name) -> str:
    return f"~({predicate.text})"


def _claim(setup: Setup, label: str, name: Name) -> Claim:
    is_temporal = setup.spec.formula(name).reads & (TEMPORAL | NEXT)
    return Claim(label, "PROPERTY" if is_temporal else "INVARIANT", name)


def _can_take(check: Check) -> bool:
    engine = check.engine
    if engine.calls_the_driver and check.implemented:
        return False
    is_asked_for = check.goal.expects == "holds" or bool(check.options.invariants)
    return engine.is_exhaustive or engine == engines.SEARCH or check.has_safety or is_asked_for
