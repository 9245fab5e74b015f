"""The operators through which a spec asks about its surroundings: options, variables and files."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from schedcheck.tla.config import Config
from schedcheck.tla.errors import Location
from schedcheck.tla.forms import failure, unaliased, unsupported
from schedcheck.tla.operators import Operator
from schedcheck.tla.parsed import Symbol
from schedcheck.tla.sources import Sources
from schedcheck.tla.tree import Const, Node, Op, is_op
from schedcheck.tla.values import Value, boolean, function


@dataclass
class Surroundings:
    sources: Sources
    config: Config
    newer: tuple[Location, str] | None = None  # the first operator met that an old jar lacks

    def application(
        self, at: Location, operator: Operator, symbol: Symbol, operands: tuple[Node, ...]
    ) -> Node:
        """Of an operator that is computed natively."""
        name = symbol.name.rpartition("!")[2]
        first = unaliased(operands[0]) if operands else None
        match operator:
            case Operator.UNSUPPORTED:
                return unsupported(at, f"{name}, of module {symbol.module},")
            case Operator.FAIL:
                return failure(at, f"{name} would start a process, which a spec may not do")
            case Operator.PRINT | Operator.PRINT_T if first and is_op(first, Operator.UNSUPPORTED):
                return Op(at, operator, (Const(at, ""), *operands[1:]))  # nothing is printed
            case Operator.TLC_GET if isinstance(first, Const) and first.value in self._options():
                self.newer = self.newer or (at, f'TLCGet("{first.value}")')
                return Const(at, self._options()[first.value])
            case Operator.LIBRARY:
                self.newer = self.newer or (at, name)
                if name == "IOEnv":
                    return Const(at, self._environment())
                folder = Path(at.file).parent
                head = Const(at, name), Const(at, str(folder))
                return Op(at, operator, (Op(at, Operator.TUPLE, (*head, *operands)),))
        return Op(at, operator, operands)

    def _options(self) -> dict[Value, Value]:
        """On any number of threads, the search is that of one worker."""
        deadlock = boolean(self.config.check_deadlock)
        config = {"mode": "bfs", "worker": 1, "depth": -1, "traces": -1, "deadlock": deadlock}
        return {"config": function(config), "-Dtlc2.tool.impl.Tool.cdot": "true"}

    def _environment(self) -> Value:
        """Only the variables that the spec names, so that no report can show a secret."""
        texts = (module.text for module in self.sources.modules.values())
        named = {word for text in texts for word in re.findall(r"\w+", text)}
        return function({name: os.environ[name] for name in sorted(named & os.environ.keys())})
