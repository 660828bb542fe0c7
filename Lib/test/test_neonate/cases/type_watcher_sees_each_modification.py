"""A lookup in hot code makes a type watcher report the next modification of the class."""

import _testcapi
import itertools


class Base:
    pass


class Watched(Base):
    own = 1


def modify_and_read(targets, instance):
    total = 0
    # C code stores, so that no branch leaves the compiled loop.
    for _ in map(setattr, targets, itertools.repeat("unrelated"), itertools.count()):
        total += instance.own
    return total


def count_events(modified):
    watcher_id = _testcapi.add_type_watcher(0)
    _testcapi.watch_type(watcher_id, Watched)
    modify_and_read([Base()] * 5000 + [modified] * 50, Watched())
    event_count = len(_testcapi.get_type_modified_events())
    _testcapi.unwatch_type(watcher_id, Watched)
    _testcapi.clear_type_watcher(watcher_id)
    return event_count


print(count_events(Watched), count_events(Base))
