"""Two variables that carry separate new objects across iterations sometimes carry the same one."""


class Point:
    def __init__(self, x):
        self.x = x


def main():
    left, right = Point(0), Point(0)
    same = total = 0
    for i in range(20_000):
        same += left is right
        left.x += 1
        total += right.x
        left = Point(i)
        right = left if i > 3000 and i % 7 == 0 else Point(-i)
    return same, total


for i in range(50):
    Point(i)
print(main())
