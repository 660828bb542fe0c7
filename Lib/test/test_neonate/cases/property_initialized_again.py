"""Calling __init__ on a property again replaces the getter that hot code uses."""


class Box:
    @property
    def value(self):
        return 1


def main():
    box, last = Box(), None
    for i in range(30_000):
        if i in (20, 25_000):
            Box.value.__init__(eval(f"lambda self: {i}"))
        if box.value != last:
            last = box.value
            print(i, last)


main()
