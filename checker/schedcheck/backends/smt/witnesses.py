"""What an action chose to get from one state to another, where the choices are too many to list."""

from collections import defaultdict

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.backends.smt.encoding.actions import Translator
from schedcheck.backends.smt.encoding.symbolic import Symbolic, concrete
from schedcheck.backends.smt.solver import Solver
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.tree import Binder, Node
from schedcheck.tla.values import State, Value


def witnesses(
    evaluator: Evaluator, action: Node, before: State, after: State
) -> dict[Binder, list[Value]]:
    """Values to try for each `\\E` of the action, or none if Z3 finds none. They prove nothing."""
    translator, budget = (
        Translator(evaluator, LIMITS.encoding.witness_recursion_factor),
        SolverBudget(LIMITS.encoding.witness_work),
    )
    offered = defaultdict[Binder, list[Symbolic]](list)
    translator.on_choice = lambda binder, options: offered[binder].extend(v for _, v in options)
    circuit, found = translator.circuit, {}
    try:
        arrives = circuit.any(
            [
                circuit.all([guard, *map(translator.values.equal, state, after)])
                for guard, state in translator.steps(action, before)
            ]
        )
        # Another branch may be beyond the encoding, whatever is chosen.
        is_clean = [-lit for _, lit in translator.problems.take()]
        solver = Solver(circuit, budget)
        if example := solver.example(arrives, *is_clean) or solver.example(arrives):
            found = {
                binder: [*dict.fromkeys(concrete(value, example) for value in values)]
                for binder, values in offered.items()
            }
    except CheckerError:
        found = {}  # The caller then lists the choices itself.
    evaluator.run.meter.spend(budget.spent)
    return found
