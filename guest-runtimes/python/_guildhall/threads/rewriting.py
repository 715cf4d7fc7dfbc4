"""Rewrites each function of a module as a generator that yields where it would block."""

import ast
import builtins
from collections import Counter
from typing import Any

# A constant that `twins` replaces with the module `suspension`. A name would need a namespace.
HELPERS = "<guildhall's helpers>"

_CALL = "(H.finish((yield from V.steps)) if H.type(V := A) is H.Started else V)"
_GUARD = "try: A\nexcept H.StopIteration as V: return H.Stopped(V)"
_NEXT_ITEM = "if H.type(V) is H.Wait:\n    yield V\n    continue"
_NEXT_ROUND = "if H.is_due(): yield H.NOW"
_TEMPORARY = "_guildhall_value"

# Calls by these names are most of a busy loop and hardly ever block, so they are left fast.
_PLAIN_FUNCTIONS = frozenset(vars(builtins))
_PLAIN_METHODS = {*vars(str), "append", "extend", "items", "keys", "setdefault", "values"} - {
    "join"
}

# These run in frames of their own, or later.
_OWN_SCOPE = (ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp, ast.TypeAlias)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class _Filling(ast.NodeTransformer):
    def __init__(self, place: ast.AST, argument: Any) -> None:
        self._place, self._argument = place, argument

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Name("A") | ast.Expr(ast.Name("A")):
                return self._argument
            case ast.Name("H"):
                node = ast.Constant(HELPERS)
            case ast.Name("V"):
                node.id = _TEMPORARY
            case ast.ExceptHandler():
                node.name = _TEMPORARY
        return self.generic_visit(ast.copy_location(node, self._place))


def _statement(template: str, place: ast.AST, argument: Any = None) -> Any:
    return _Filling(place, argument).visit(ast.parse(template).body[0])


def _expression(template: str, argument: ast.expr) -> Any:
    return _Filling(argument, argument).visit(ast.parse(template, mode="eval").body)


def _is_generator(node: ast.AST) -> bool:
    return any(
        isinstance(child, ast.Yield | ast.YieldFrom)
        or (not isinstance(child, _FUNCTIONS) and _is_generator(child))
        for child in ast.iter_child_nodes(node)
    )


class _Body(ast.NodeTransformer):
    """Rewrites what runs in one function's own frame."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, (*_OWN_SCOPE, *_FUNCTIONS, ast.ClassDef)):
            return node
        return super().visit(node)

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        match node.func:
            case ast.Name(name) if name in _PLAIN_FUNCTIONS:
                return node
            case ast.Attribute(_, name) if name in _PLAIN_METHODS:
                return node
        node.func = _expression("H.twin(A)", node.func)
        return _expression(_CALL, node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        node.value = node.value and self.visit(node.value)
        return node

    def visit_withitem(self, node: ast.withitem) -> Any:
        self.generic_visit(node)
        node.context_expr = _expression("(yield from H.enter(A))", node.context_expr)
        return node

    def visit_While(self, node: ast.While) -> Any:
        self.generic_visit(node)
        node.body.insert(0, _statement(_NEXT_ROUND, node))
        return node

    def visit_For(self, node: ast.For) -> Any:
        self.generic_visit(node)
        assignment = _statement("A = V", node.target, node.target)
        node.target = ast.copy_location(ast.Name(_TEMPORARY, ast.Store()), node.target)
        node.iter = _expression("H.items(A)", node.iter)
        node.body[:0] = [_statement(_NEXT_ITEM, node.target), assignment]
        return node


def rewrite(module: ast.Module) -> None:
    functions = [node for node in ast.walk(module) if isinstance(node, _FUNCTIONS)]
    lambdas = Counter(node.lineno for node in functions if isinstance(node, ast.Lambda))
    for function in [node for node in functions if not _is_generator(node)]:
        if isinstance(function, ast.FunctionDef):
            body = [_Body().visit(statement) for statement in function.body]
            function.body = [_statement(_GUARD, function, body)]
        # Lambdas on one line cannot be told apart by their code.
        elif isinstance(function, ast.Lambda) and lambdas[function.lineno] == 1:
            function.body = _Body().visit(function.body)
