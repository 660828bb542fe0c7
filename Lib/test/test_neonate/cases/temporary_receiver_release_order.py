"""A list that only its method call owns is released before or after the argument, as in stock."""

log = []


class FinalizerLogger:
    def __init__(self, tag):
        self.tag = tag

    def __del__(self):
        log.append(self.tag)


def statement(values):
    [values.pop()].append(values.pop())


def expression(values):
    return [values.pop()].append(values.pop())


def bound_append(values):
    return [[values.pop()].append].pop()(values.pop())


def bound_extend(values):
    return [[values.pop()].extend].pop()([values.pop()])


for call in (statement, expression, bound_append, bound_extend):
    values = [FinalizerLogger("argument"), FinalizerLogger("item")] + [[] for _ in range(9998)]
    for _ in range(5000):
        call(values)
    print(call.__name__, log[-2:])
