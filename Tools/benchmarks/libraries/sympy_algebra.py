"""SymPy: differentiate, expand, factor, solve and print generated expressions.

Each run clears the expression cache, because a service does not receive the same problems again.
"""

import random
import zlib

import sympy
from sympy.core.cache import clear_cache
from sympy.core.random import seed as seed_sympy

PROBLEM_COUNT = 5
X, Y, Z = sympy.symbols("x y z")


def generate_polynomial(rng: random.Random, term_count: int) -> sympy.Expr:
    return sympy.Add(
        *(
            rng.randint(1, 9) * X ** rng.randrange(3) * rng.choice([Y, Z]) ** rng.randrange(2)
            for _ in range(term_count)
        )
    )


def generate_expression(rng: random.Random, depth: int) -> sympy.Expr:
    if depth == 0:
        return generate_polynomial(rng, 2) + X
    operand = generate_expression(rng, depth - 1)
    function = rng.choice([sympy.sin, sympy.cos, sympy.exp, sympy.log])
    if rng.random() < 0.5:
        return function(operand) * generate_polynomial(rng, 2)
    return function(operand) + operand ** rng.randint(2, 3)


def solve_problem(rng: random.Random) -> list[object]:
    derivative = generate_expression(rng, 2).diff(X)
    product = sympy.expand(generate_polynomial(rng, 3) * generate_polynomial(rng, 3))
    matrix = sympy.Matrix(2, 2, [rng.randint(1, 5) + rng.randrange(2) * X for _ in range(4)])
    equations = [rng.randint(1, 9) * X + Y - rng.randrange(9), X - rng.randint(1, 9) * Y - Z]
    return [
        sympy.latex(derivative),
        derivative.subs({Y: sympy.Rational(1, 2), Z: 2}),
        sympy.factor(product),
        sympy.integrate(product, X),
        sympy.expand(matrix.det()),
        sympy.linsolve(equations, [X, Y]),
    ]


def generate_inputs(seed: int) -> int:
    """Return the seed of the problems, whose expressions run() builds with SymPy."""
    return seed


def run(seed: int) -> int:
    clear_cache()
    seed_sympy(1)
    rng = random.Random(seed)
    checksum = 0
    for _ in range(PROBLEM_COUNT):
        checksum = zlib.crc32(str(solve_problem(rng)).encode(), checksum)
    return checksum
