"""Cyclic garbage from one call of C code is collected before the next call in a hot loop."""

import gc
import pickle

cycle = [[] for _ in range(2500)]
cycle.append(cycle)
LARGE, SMALL = pickle.dumps(cycle), pickle.dumps(None)
young_counts = []


def record_young_count(phase, details):
    if phase == "start":
        young_counts.append(gc.get_count()[0])


def load_repeatedly():
    for index in range(3000):
        data = LARGE if index > 2950 else SMALL
        pickle.loads(data), pickle.loads(data), pickle.loads(data), pickle.loads(data)


gc.callbacks.append(record_young_count)
load_repeatedly()
print(max(young_counts) < 2 * len(cycle))
