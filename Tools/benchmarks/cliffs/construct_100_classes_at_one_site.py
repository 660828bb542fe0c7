"""One site constructs 100 classes in turn, and calls a method of each."""

TEMPLATE = "class Event{0}:\n    def __init__(self, key): self.key = key\n    def get_size(self): return self.key + {0}\nTYPES.append(Event{0})"
TYPES: list[type] = []
for index in range(100):
    exec(TEMPLATE.format(index))


def run() -> int:
    total = 0
    for key in range(8000):
        for event_type in TYPES:
            total += event_type(key).get_size()
    return total
