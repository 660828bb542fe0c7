"""Memory: generated functions that ran once and stay alive keep their traces."""

from collections import deque
from collections.abc import Callable

TEMPLATE = "def score(rows):\n    total = 0\n    for key, name in rows:\n        total = (total + key * {0} + len(name.upper())) & 65535\n    return total"
ROWS = [(index, "ab") for index in range(6500)]
# The limit keeps peak memory independent of the number of calls, which differs between interpreters.
QUERIES: deque[Callable[..., int]] = deque(maxlen=2000)


def run() -> int:
    total = 0
    for factor in range(400):
        namespace = {}
        exec(TEMPLATE.format(factor), namespace)
        QUERIES.append(namespace["score"])
        total += QUERIES[-1](ROWS)
    return total
