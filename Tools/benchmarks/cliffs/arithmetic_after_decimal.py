"""Float arithmetic in a loop whose first 1,000 iterations used Decimal."""

import decimal
from typing import TypeVar

Number = TypeVar("Number", float, decimal.Decimal)


def evaluate(values: list[Number], a: Number, b: Number) -> Number:
    total = values[0]
    for value in values:
        total = total + (value * a - b) * value + a * b
    return total


evaluate([decimal.Decimal(1)] * 1000, decimal.Decimal(2), decimal.Decimal(3))
VALUES = [index * 0.5 for index in range(100000)]


def run() -> float:
    return sum(evaluate(VALUES, 2.0, 3.0) for _ in range(20))
