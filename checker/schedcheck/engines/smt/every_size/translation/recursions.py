"""Telling which kind of fold a recursive call is, if any."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from schedcheck.engines.smt.every_size.logic import terms as t
from schedcheck.engines.smt.every_size.logic.terms import INT
from schedcheck.engines.smt.every_size.translation import values as v
from schedcheck.engines.smt.every_size.translation.folds import OverASet, OverIndexes, Recursion
from schedcheck.engines.smt.every_size.translation.gathering import Gathering
from schedcheck.engines.smt.every_size.translation.scans import Scan, ScanToSequence
from schedcheck.engines.smt.every_size.translation.values import Value
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import Bind, Call, Ref, is_op, walk

if TYPE_CHECKING:
    from schedcheck.engines.smt.every_size.translation.expressions import FirstOrderTranslator

_KINDS: tuple[type[OverASet] | type[OverIndexes], ...] = (
    OverASet,
    Gathering,
    OverIndexes,
    Scan,
    ScanToSequence,
)


def as_a_fold(
    translator: "FirstOrderTranslator",
    call: Recursion,
    args: Sequence[Value],
    may_take_subsets: bool,
) -> Value | None:
    """Returns the value of a call that is a fold, and None for any other."""
    changed = sorted(set(_changed_arguments(call)))
    ways = list(itertools.product(_KINDS, changed if len(changed) <= 2 else ()))
    # What fitted an earlier call most likely fits this one too.
    ways.sort(key=lambda way: way != translator.fitted.get(call.definition))
    for kind, place in ways:
        carried = next((index for index in changed if index != place), None)
        match args[place]:
            case ((_, v.Set()),):
                suits = issubclass(kind, OverASet) and may_take_subsets and _picks(call)
            case ((_, v.Seq()),):
                suits = issubclass(kind, OverIndexes)
            case ((_, v.Scalar(term)),):
                suits = issubclass(kind, OverIndexes) and term.sort == INT
            case _:
                suits = False
        if not suits or (kind is Scan and carried is None):
            continue
        try:
            with translator.errors.apart() as errors:
                whole = kind(translator, call, args, place, carried).whole()
        except Unsupported:
            continue  # The recursion is unrolled instead, which refuses it if that never ends.
        for error in errors:
            translator.errors.note(*error)
        translator.fitted[call.definition] = kind, place
        return whole
    return None


def picks_among_unknowns(call: Recursion, args: Sequence[Value]) -> bool:
    """Says whether the call recurses on a set that may never be plainly empty."""
    forms = [form for index in _changed_arguments(call) for _, form in args[index]]
    listings = [v.listing(form.entries) for form in forms if isinstance(form, v.Set)]
    return (
        bool(listings)
        and _picks(call)
        and all(rows is None or any(g is not t.TRUE for _, g, _ in rows) for rows in listings)
    )


def walks_a_queue(call: Recursion, args: Sequence[Value]) -> bool:
    """Says whether the call recurses on a sequence whose length is not known."""
    forms = [form for index in _changed_arguments(call) for _, form in args[index]]
    return any(isinstance(form, v.Seq) and not form.length.is_literal for form in forms)


def _picks(call: Recursion) -> bool:
    return any(isinstance(x, Bind) and x.name is Quantifier.CHOOSE for x in walk(call.body))


def _changed_arguments(call: Recursion) -> Iterator[int]:
    """Guesses which arguments a recursive call changes. The fold checks the others."""
    if len(call.parameters) == 1:
        yield 0
    pending = [call.body]
    while pending:
        pending += (node := pending.pop()).children()
        if isinstance(node, Call) and node.body.at == call.definition.at:
            for index, (arg, bound) in enumerate(zip(node.args, call.parameters, strict=False)):
                if not isinstance(arg, Ref) or arg.bound is not bound:
                    yield index


def has_every_subset(function: Bind) -> bool:
    """Says whether a recursive function's domain has each set that a fold passes on."""
    return is_op(function.binders[0].domain, Operator.POWERSET) and len(function.binders) == 1
