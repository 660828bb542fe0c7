"""Where stock has no specialized instruction, an operand outlives the callee's locals."""

import abc

log = []


class FinalizerLogger:
    def __init__(self, tag):
        self.tag = tag

    def __del__(self):
        log.append(self.tag)


def simple(self, argument):
    argument = FinalizerLogger("local")
    return argument and None


def with_default(self, argument, unused=None):
    argument = FinalizerLogger("local")
    return argument and None


def with_keyword(self, argument, *, unused=None):
    argument = FinalizerLogger("local")
    return argument and None


CALL, SUBSCRIPT = "target(FinalizerLogger('operand'))", "target[FinalizerLogger('operand')]"
TARGETS = {
    "slots": (CALL, type("Slots", (), {"__init__": simple, "__slots__": ()})),
    "metaclass": (CALL, abc.ABCMeta("Abstract", (), {"__init__": simple})),
    "default": (CALL, type("Default", (), {"__init__": with_default})),
    "keyword": (CALL, type("Keyword", (), {"__init__": with_keyword})),
    "__call__": (CALL, type("Callable", (), {"__call__": simple})()),
    "__getitem__": (SUBSCRIPT, type("Indexed", (), {"__getitem__": with_default})()),
}
LOOP = """
def run(target):
    for _ in range(3000):
        {}
"""

for name, (statement, target) in TARGETS.items():
    namespace = {"FinalizerLogger": FinalizerLogger}
    exec(LOOP.format(statement), namespace)
    log.clear()
    namespace["run"](target)
    print(name, set(zip(log[::2], log[1::2], strict=True)))
