"""An attribute's first store determines its index in vars(), even if that value is never read."""


class Record:
    def __init__(self, i):
        self.first = None
        self.second = 0
        self.first = i


def main():
    ring = [None] * 4
    for i in range(5000):
        ring[i % 4] = Record(i)
    for record in ring:
        print(vars(record))


main()
