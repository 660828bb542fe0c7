"""A value passed to object.__setattr__ outlives a temporary owner and all its other fields."""

finalized = []


class FinalizerLogger:
    def __init__(self, tag):
        self.tag = tag

    def __del__(self):
        finalized.append(self.tag)


class Owner:
    def __init__(self, other):
        self.first = None
        self.second = other


def main():
    last = None
    for i in range(3_000):
        object.__setattr__(
            Owner(FinalizerLogger("other field")), "first", FinalizerLogger("new value")
        )
        if finalized != last:
            last = finalized[:]
            print(i, last)
        finalized.clear()


main()
