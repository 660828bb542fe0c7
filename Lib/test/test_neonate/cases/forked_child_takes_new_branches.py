"""Each forked generation takes branches that its ancestors' hot loops never took."""

import os


class Point:
    def __init__(self, x, y):
        self.x = x
        self.y = y

    def get_weight(self):
        return self.x + self.y


def walk(modulus, scale):
    total, distance, kept = 0, 0.0, None
    for i in range(12_000):
        point = Point(i, i * 0.5)
        scaled = i * scale
        if i % modulus == 1:
            distance += point.y
        elif i % modulus == 2:
            kept = point
        elif i % modulus == 3:
            total -= point.get_weight()
        total += scaled
    return total, distance, kept and kept.x


def run_generation(modulus, scale):
    print(modulus, walk(modulus, scale), flush=True)
    if modulus < 5:
        if os.fork() == 0:
            run_generation(modulus + 1, scale if modulus < 3 else scale * 1.5)
            os._exit(0)
        print("status", os.wait()[1], walk(modulus + 1, scale), flush=True)
    Point.get_weight = lambda self: self.x
    print(modulus, walk(4, scale), flush=True)


run_generation(1, 2)
