"""Loop-carried variables alternate between new objects and constants of other layouts."""


class Pair:
    def __init__(self, left, right):
        self.items = [left, right]

    def __iter__(self):
        return iter(self.items)

    def __len__(self):
        return 2

    def __add__(self, other):
        return other


PAIR = Pair(3, 4)
SINGLES = zip(range(10**6), strict=True)
ROWS = list(range(5))


def unpack_alternately(count):
    pair, total = PAIR, 0
    for index in range(count):
        left, right = pair
        total += left * right + len(pair)
        pair = PAIR if index % 2 else (index, 2)
    return total


def add_alternately(count):
    value, total = PAIR, 0
    for index in range(count):
        total += value + 1
        value = PAIR if index % 2 else index * 0.5
    return total


def step_alternately(count):
    rows, total = SINGLES, 0
    for index in range(count):
        try:
            for left, right in rows:
                total += left + right
                break
        except ValueError:
            total += 1
        rows = SINGLES if index % 64 == 63 else zip(ROWS, ROWS[1:], strict=False)
    return total


print(unpack_alternately(3000), add_alternately(3000), step_alternately(3000))
