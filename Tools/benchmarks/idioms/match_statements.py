"""Differentiate and simplify expression trees with class patterns."""

from __future__ import annotations

from dataclasses import dataclass

ROUNDS = 40


@dataclass(frozen=True, slots=True)
class Number:
    value: int


@dataclass(frozen=True, slots=True)
class Variable:
    name: str


@dataclass(frozen=True, slots=True)
class Negate:
    operand: Expression


@dataclass(frozen=True, slots=True)
class Binary:
    operator: str
    left: Expression
    right: Expression


Expression = Number | Variable | Negate | Binary


def differentiate_expression(node: Expression, name: str) -> Expression:
    match node:
        case Variable(other) if other == name:
            return Number(1)
        case Number() | Variable():
            return Number(0)
        case Negate(operand):
            return Negate(differentiate_expression(operand, name))
        case Binary("+", left, right):
            return Binary(
                "+", differentiate_expression(left, name), differentiate_expression(right, name)
            )
        case Binary("*", left, right):
            first = Binary("*", differentiate_expression(left, name), right)
            return Binary("+", first, Binary("*", left, differentiate_expression(right, name)))
    raise TypeError(f"unsupported node: {node!r}")


def simplify_expression(node: Expression) -> Expression:
    match node:
        case Negate(Negate(operand)):
            return simplify_expression(operand)
        case Negate(operand):
            return Negate(simplify_expression(operand))
        case Binary(operator, left, right):
            match operator, simplify_expression(left), simplify_expression(right):
                case "+", Number(first), Number(second):
                    return Number(first + second)
                case ("*", Number(0), _) | ("*", _, Number(0)):
                    return Number(0)
                case ("+", Number(0), other) | ("+", other, Number(0)) | ("*", Number(1), other):
                    return other
                case _, new_left, new_right:
                    return Binary(operator, new_left, new_right)
    return node


def build_expression(seed: int, depth: int) -> Expression:
    if depth == 0:
        return Variable("xy"[seed % 2]) if seed % 3 else Number(seed % 4)
    if seed % 7 == 0:
        return Negate(build_expression(seed * 5 + 1, depth - 1))
    children = [build_expression((seed * 29 + offset) % 1013, depth - 1) for offset in (3, 58)]
    return Binary("+*"[seed % 2], *children)


EXPRESSIONS = [build_expression(seed, 5) for seed in range(30)]


def run() -> int:
    results: list[Expression] = []
    for round_index in range(ROUNDS):
        name = "xy"[round_index % 2]
        results = [
            simplify_expression(differentiate_expression(tree, name)) for tree in EXPRESSIONS
        ]
    return len(repr(results))
