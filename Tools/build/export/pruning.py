"""Removes test methods from the source of a test module."""

import ast
import re
from collections.abc import Callable


def _get_line_indices(node: ast.ClassDef | ast.FunctionDef, lines: list[bytes]) -> range:
    """Return the lines of a definition, with its decorators and the blank lines before it."""
    start = min(each.lineno for each in (node, *node.decorator_list)) - 1
    while start > 0 and not lines[start - 1].strip():
        start -= 1
    return range(start, node.end_lineno or start)


def remove_tests(source: bytes, is_selected: Callable[[str, bytes], bool]) -> bytes:
    """Remove each test for which is_selected("CLASS.METHOD", its source) is true.

    A class that loses all its tests is removed too, unless other code names it.
    """
    lines = source.splitlines(keepends=True)
    removed_indices: set[int] = set()
    for class_node in ast.parse(source).body:
        if not isinstance(class_node, ast.ClassDef):
            continue
        tests = {
            f"{class_node.name}.{node.name}": _get_line_indices(node, lines)
            for node in class_node.body
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test")
        }
        selected = [
            indices
            for name, indices in tests.items()
            if is_selected(name, b"".join(lines[indices.start : indices.stop]))
        ]
        removed_indices.update(*selected)
        mention_count = len(re.findall(rf"\b{class_node.name}\b".encode(), source))
        if selected and len(selected) == len(tests) and mention_count == 1:
            removed_indices.update(_get_line_indices(class_node, lines))
    return b"".join(line for index, line in enumerate(lines) if index not in removed_indices)
