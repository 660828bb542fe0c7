"""NumPy overwrites an operand if nothing else refers to it and only Python is on the C stack."""

import operator
from concurrent.futures import ThreadPoolExecutor

import neonate
import numpy
import pytest

ROUNDS = 5000
# NumPy reuses only arrays of 256 KiB or more.
ONES = numpy.ones(32 * 1024, dtype=numpy.int64)


class Container:
    def __init__(self, array):
        self.array = array

    def __add__(self, other):
        return self.array + other


def negate(array):
    return -array


def define_program(expression):
    """Return a function that lists whether `expression` reused the result of temporary()."""
    source = f"""
def temporary():
    global address
    array = ONES.copy()
    address = id(array)
    return array

def program(rounds={ROUNDS}):
    outcomes = []
    for _ in range(rounds):
        result = {expression}
        outcomes.append(id(result) == address)
    return outcomes
"""
    namespace = {"ONES": ONES, "operator": operator}
    exec(source, namespace)
    return namespace["program"]


def run_in_new_thread(function):
    """One address that NumPy cannot classify ends its reuse for the rest of the thread."""
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(function).result()


@pytest.mark.parametrize(
    "expression",
    [
        "temporary() + 1",
        "ONES * temporary()",
        "(temporary() - ONES) // 2 << 1",
        "temporary() ** 2",
        "-temporary()",
        "+temporary()",
        "~temporary()",
        "abs(temporary())",
        "operator.neg(temporary())",
        "operator.add(temporary(), 1)",
        "(lambda: temporary() | 1)()",
    ],
)
def test_temporary_is_reused_in_hot_code_and_in_cold_code_after_it(run_hot, expression):
    def run_programs():
        hot_outcomes = run_hot(define_program(expression))
        return hot_outcomes, neonate.exclude(define_program(expression))(3)

    hot_outcomes, cold_outcomes = run_in_new_thread(run_programs)
    # In a debug build, the interpreter's first, unspecialized call can be too deep.
    assert hot_outcomes[1:] == [True] * (ROUNDS - 1)
    assert cold_outcomes[1:] == [True] * 2


def test_referenced_array_is_never_overwritten(run_hot):
    def program():
        seen = set()
        for _ in range(ROUNDS):
            local = ONES + ONES
            container, items = Container(ONES * 3), [ONES * 4]
            pair = ONES * 5, ONES * 6
            results = (
                *(local + 1, 1 + local, abs(local), negate(local), container + 1, -container.array),
                *(items[0] + 1, pair[0] + pair[1], Container(ONES * 7).array + 1),
                (bound := ONES * 8) + 1,
            )
            operands = ONES, local, container.array, *items, *pair, bound
            seen.add((tuple(a[0] for a in operands), tuple(a[0] for a in results)))
        return seen

    expected = (1, 2, 3, 4, 5, 6, 8), (3, 3, 2, -2, 4, -3, 5, 11, 8, 9)
    assert run_in_new_thread(lambda: run_hot(program)) == {expected}
