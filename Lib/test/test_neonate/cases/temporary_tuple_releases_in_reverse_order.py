"""A tuple that is dropped at once releases its items last to first, as every tuple does."""

finalized = []


class FinalizerLogger:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        finalized.append(self.name)


def main():
    supply = [FinalizerLogger("c"), FinalizerLogger("b"), FinalizerLogger("a"), *([i] for i in range(15_000))]
    while supply:
        items = supply.pop(), supply.pop(), supply.pop()
        items = None


main()
print(finalized)
