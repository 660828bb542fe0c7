"""The truth of an object whose __len__ makes a frame object, so that its return is an escape."""

import sys


class Sized:
    def __len__(self):
        sys._getframe()
        return 1


def main(sized):
    total = 0
    for _ in range(3000):
        if sized:
            total += len(sized)
    return total


print(main(Sized()))
