"""One site reads a property and the length of instances of 150 classes."""

TYPES: list[type] = []
for index in range(150):
    exec(
        f"class Shape:\n    def __init__(self): self.size = {index}\n    @property\n    def area(self): return self.size\n    def __len__(self): return 1\nTYPES.append(Shape)"
    )
SHAPES = [each() for each in TYPES]


def run() -> int:
    total = 0
    for _ in range(6000):
        for shape in SHAPES:
            total += shape.area + len(shape)
    return total
