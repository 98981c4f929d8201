"""Which statements of a notebook an answer depends on. The rest (training, figures, experiments) need not run."""

import __future__

import ast
import dis
import linecache
from collections.abc import Iterator, Sequence
from types import CodeType


class Statement:
    """One top-level statement, with the global names that it reads, binds and alters in place."""

    def __init__(self, node: ast.stmt, filename: str) -> None:
        self.node, self.text = node, ast.unparse(node)
        self.code = compile(ast.Module([node], []), filename, "exec", __future__.annotations.compiler_flag)
        self.is_import = isinstance(node, ast.Import | ast.ImportFrom)
        self.is_definition = isinstance(node, ast.FunctionDef | ast.ClassDef)
        self.is_stub = self.is_definition and any(map(_ends_unwritten, ast.walk(node)))
        self.reads = {step.argval for step in _steps(self.code) if step.opname in ("LOAD_NAME", "LOAD_GLOBAL")}
        stores = ("STORE_NAME", "STORE_GLOBAL")
        self.binds = {step.argval for step in dis.get_instructions(self.code) if step.opname in stores}
        self.alters = set(_altered(node))

    def as_written(self) -> str:
        """With its comments and layout, which `text` has lost."""
        first = min(part.lineno for part in [self.node, *getattr(self.node, "decorator_list", [])])
        return "".join(linecache.getlines(self.code.co_filename)[first - 1 : self.node.end_lineno])


def _ends_unwritten(node: ast.AST) -> bool:
    """Is this a function that still has its `raise NotImplementedError`, with no `return` to get in first?"""
    if not isinstance(node, ast.FunctionDef) or any(isinstance(inner, ast.Return) for inner in node.body):
        return False
    return ast.unparse(node.body[-1]).startswith("raise NotImplementedError")


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)


def _altered(node: ast.AST) -> Iterator[str]:
    """The `table` of `table[0] = 1`, `table.size = 1` or `table.append(1)`, outside any definition."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return
    target: ast.expr | None = None
    if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
        target = node
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and isinstance(node.value.func, ast.Attribute):
        target = node.value.func
    while isinstance(target, ast.Attribute | ast.Subscript):
        target = target.value
    if isinstance(target, ast.Name):
        yield target.id
    for child in ast.iter_child_nodes(node):
        yield from _altered(child)


def needed_for(name: str, statements: Sequence[Statement]) -> list[Statement]:
    """In their order: the statements that bind or alter `name`, those that these read from, and so on."""
    modules = {each for statement in statements if statement.is_import for each in statement.binds}
    chosen = {each for each in statements if isinstance(each.node, ast.ImportFrom) and not each.binds}  # import *
    names = {name}
    while more := {each for each in statements if names & (each.binds | each.alters - modules)} - chosen:
        chosen |= more
        names = names.union(*(statement.reads for statement in more))
    return [statement for statement in statements if statement in chosen]
