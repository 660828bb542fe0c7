"""Makes a failing program smaller by editing its syntax tree."""

import ast
import time
from collections.abc import Callable
from typing import Any

# The items of a longer list are padding, which is removed whole or not at all.
MAX_LIST_LENGTH = 100


class Shrinker:
    def __init__(self, source: str, still_fails: Callable[[str], bool], deadline: float) -> None:
        self.tree = ast.parse(source)
        self.still_fails = still_fails
        self.deadline = deadline
        self.rejected_sources: set[str] = set()

    def try_field(self, node: ast.AST, name: str, value: Any) -> bool:
        """Give a node's field a new value, and keep it if the program still fails."""
        if time.monotonic() > self.deadline:
            return False
        previous = getattr(node, name)
        setattr(node, name, value)
        try:
            source = ast.unparse(self.tree)
        except ValueError:
            # Two parallel lists, such as the keys and patterns of a case, now differ in length.
            setattr(node, name, previous)
            return False
        if source not in self.rejected_sources and self.still_fails(source):
            return True
        self.rejected_sources.add(source)
        setattr(node, name, previous)
        return False

    def try_splice(self, node: ast.AST, name: str, start: int, stop: int, items: list[Any]) -> bool:
        old = getattr(node, name)
        new = old[:start] + items + old[stop:]
        if name == "body" and not new:
            return not isinstance(old[0], ast.Pass) and self.try_field(node, name, [ast.Pass()])
        return self.try_field(node, name, new)

    def shrink_statements(self, node: ast.AST) -> None:
        """Later statements go first, since they use what the earlier ones define."""
        for name in ("finalbody", "orelse", "body"):
            if not isinstance(getattr(node, name, None), list):
                continue
            index = len(getattr(node, name)) - 1
            while index >= 0:
                statement = getattr(node, name)[index]
                inner = getattr(statement, "body", [])
                if self.try_splice(node, name, index, index + 1, []):
                    index -= 1
                elif is_compound_statement(statement) and self.try_splice(
                    node, name, index, index + 1, inner
                ):
                    index += len(inner) - 1
                else:
                    self.shrink_statements(statement)
                    index -= 1
        for handler in getattr(node, "handlers", []):
            self.shrink_statements(handler)

    def shrink_expressions(self, node: ast.AST) -> None:
        if sum(1 for _ in ast.iter_child_nodes(node)) > MAX_LIST_LENGTH and node is not self.tree:
            return
        for name, value in ast.iter_fields(node):
            if name in ("annotation", "returns"):
                if value and not isinstance(node, ast.AnnAssign):
                    self.try_field(node, name, None)
            elif isinstance(value, list):
                for index in reversed(range(len(value))):
                    if is_value(value[index]) and not self.try_splice(
                        node, name, index, index + 1, []
                    ):
                        for each in list_simplifications(value[index]):
                            if self.try_splice(node, name, index, index + 1, [each]):
                                break
            elif is_value(value):
                any(self.try_field(node, name, each) for each in list_simplifications(value))
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.JoinedStr):
                self.shrink_expressions(child)


def is_compound_statement(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If | ast.For | ast.While | ast.Try | ast.With)


def is_value(node: object) -> bool:
    return isinstance(node, ast.expr) and not isinstance(getattr(node, "ctx", None), ast.Store)


def list_simplifications(node: ast.expr) -> list[ast.AST]:
    if isinstance(node, ast.Constant | ast.Name):
        return []
    return [ast.Constant(1), *filter(is_value, ast.iter_child_nodes(node))]


def shrink_source(source: str, still_fails: Callable[[str], bool], deadline: float) -> str:
    """deadline is a value of time.monotonic()."""
    shrinker = Shrinker(source, still_fails, deadline)
    previous = None
    while source != previous:
        previous = source
        shrinker.shrink_statements(shrinker.tree)
        if ast.unparse(shrinker.tree) == source:
            shrinker.shrink_expressions(shrinker.tree)
        source = ast.unparse(shrinker.tree)
    return source + "\n"
