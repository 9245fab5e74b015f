"""This module runs in the JVM's process, and exports SANY's graph as JSON for `tla.exported`."""

from typing import Any

import jpype

from schedcheck.limits import LIMITS
from schedcheck.tla.symbols import unescaped

Json = dict[str, Any]
JavaNode = Any

# These are the node kinds of tla2sany.semantic.ASTConstants.
_DECLARATIONS = {2: "constant", 3: "variable", 11: "parameter"}
_USER_OPERATOR, _BUILT_IN, _OPERATOR_ARGUMENT, _APPLICATION, _LET = 5, 7, 8, 9, 10
_SUBSTITUTIONS = (13, 30)
_NUMERAL, _DECIMAL, _STRING, _AT, _NAMED_FACT, _LABEL = 16, 17, 18, 19, 23, 29


def export(root: str) -> Json:
    """Returns the tree of the module in the working folder, or SANY's complaints about it."""
    java = jpype.JClass
    log = java("java.io.ByteArrayOutputStream")()
    stream = java("java.io.PrintStream")(log, True, "UTF-8")
    java("util.ToolIO").out = java("util.ToolIO").err = stream
    spec = java("tla2sany.modanalyzer.SpecObj")(root, java("util.SimpleFilenameToStream")())
    try:
        status = java("tla2sany.drivers.SANY").frontEndMain(spec, root, stream)
    except jpype.JException as error:
        if isinstance(error, java("java.lang.StackOverflowError")):
            return {"too_deep": [root, 1]}
        status = 1
    # The status is 0 after a semantic error.
    if status or spec.parseErrors.isFailure() or spec.semanticErrors.isFailure():
        return {"failure": unescaped(log.toString("UTF-8"))}
    try:
        return _Walk().spec(spec.getExternalModuleTable())
    except _TooDeep as error:
        return {"too_deep": error.args[0]}


class _TooDeep(Exception):
    """An expression is nested too deeply. The argument is its span."""


class _Walk:
    def __init__(self) -> None:
        self._symbols: dict[int, Json] = {}
        self._pending: list[JavaNode] = []
        self._literals: dict[int, tuple[Any, ...]] = {}  # Module, line and text, by SANY's number.
        self._bodies: dict[int, Json] = {}
        self._depth = 0

    def spec(self, table: JavaNode) -> Json:
        root = table.getRootModule()
        tree = {
            "variables": self._each(root.getVariableDecls()),
            "constants": self._each(root.getConstantDecls()),
            "scopes": {
                str(module.getName()): {
                    unescaped(str(item.getName())): self._symbol(item)
                    for item in [*module.getOpDefs(), *module.getThmOrAssDefs()]
                }
                for module in table.getModuleNodes()
            },
            "assumptions": [self._expression(item.getAssume()) for item in root.getAssumptions()],
        }
        for module in table.getModuleNodes():  # Their strings count in TLC's order of strings.
            for item in module.getAssumptions():
                self._body(item.getAssume())
            for item in module.getTheorems():
                self._body(item.getTheorem())
        while self._pending:
            self._define(self._pending.pop())
        literals = [*dict.fromkeys(self._literals[uid] for uid in sorted(self._literals))]
        return {**tree, "symbols": self._symbols, "bodies": self._bodies, "literals": literals}

    def _each(self, nodes: JavaNode) -> list[int]:
        return [self._symbol(node) for node in nodes]

    def _symbol(self, node: JavaNode) -> int:
        uid = int(node.getUid())
        if uid not in self._symbols:
            kind = node.getKind()
            self._symbols[uid] = {
                "kind": "builtin" if kind == _BUILT_IN else _DECLARATIONS.get(kind, "definition"),
                "name": unescaped(str(node.getName())),
                "arity": int(node.getArity()),
                "at": _span(node),
            }
            if kind in (_USER_OPERATOR, _NAMED_FACT):
                self._pending.append(node)
        return uid

    def _define(self, node: JavaNode) -> None:
        body = node.getBody()
        if body is None:
            return
        self._symbols[int(node.getUid())].update(
            parameters=self._each(node.getParams() or []),
            body=self._body(body),
            recursive=node.getKind() == _USER_OPERATOR and bool(node.getInRecursive()),
        )

    def _expression(self, node: JavaNode) -> Json:
        kind = node.getKind()
        if kind == _LABEL:
            return self._expression(node.getBody())
        self._depth += 1
        if self._depth > LIMITS.language.expression_depth:
            raise _TooDeep(_span(node))
        content = self._content(kind, node)
        self._depth -= 1
        return {"at": _span(node), **content}

    def _content(self, kind: int, node: JavaNode) -> Json:
        if kind == _APPLICATION:
            return self._application(node)
        if kind == _NUMERAL:
            number = node.val() if node.useVal() else str(node.bigVal())
            return {"op": "literal", "value": int(number)}
        if kind == _STRING:
            text = unescaped(str(node.getRep()))
            self._literals[int(node.getUid())] = *_span(node)[:2], text
            return {"op": "literal", "value": text}
        if kind == _AT:
            return {"op": "@"}
        if kind == _OPERATOR_ARGUMENT:
            return {"op": "operator", "symbol": self._symbol(node.getOp())}
        if kind == _LET:
            lets = [item for item in node.getLets() if item.getKind() == _USER_OPERATOR]
            body = self._expression(node.getBody())
            return {"op": "let", "symbols": self._each(lets), "args": [body]}
        if kind in _SUBSTITUTIONS:
            substitutions, body = list(node.getSubsts()), node.getBody()
            return {
                "op": "substitute",
                "symbols": [self._symbol(item.getOp()) for item in substitutions],
                "args": [self._expression(item.getExpr()) for item in substitutions],
                "body": self._body(body),
            }
        what = "a real number" if kind == _DECIMAL else "ASSUME ... PROVE"
        return {"op": "unsupported", "value": what}

    def _body(self, node: JavaNode) -> int:
        uid = int(node.getUid())
        if uid not in self._bodies:
            self._bodies[uid] = self._expression(node)
        return uid

    def _application(self, node: JavaNode) -> Json:
        content: Json = {
            "op": "apply",
            "symbol": self._symbol(node.getOperator()),
            # The guard of OTHER is null.
            "args": [self._expression(arg) for arg in node.getArgs() if arg is not None],
        }
        if unbounded := node.getUnbdedQuantSymbols():
            content["symbols"] = self._each(unbounded)
        if groups := node.getBdedQuantSymbolLists():
            parts = zip(groups, node.isBdedQuantATuple(), node.getBdedQuantBounds(), strict=True)
            content["bounds"] = [
                [self._each(group), bool(is_tuple), self._expression(domain)]
                for group, is_tuple, domain in parts
            ]
        return content


def _span(node: JavaNode) -> list[Any]:
    at = node.getLocation()
    if at is None:
        return ["", 0, 0, 0, 0]
    span = (at.beginLine(), at.beginColumn(), at.endLine(), at.endColumn())
    return [str(at.source()), *map(int, span)]
